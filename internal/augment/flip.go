// Horizontal flip. τ is 1 for a mirrored view. Its box is still the region of the frame before mirroring.

package augment

import (
	"slices"

	"cate/internal/config"
)

func init() { register(24, flip) }

func flip(s config.Settings) (operation, error) {
	op := reflection(s, "flip")
	op.edit = func(c Clip, tau []float32) {
		if tau[0] == 1 {
			for row := range slices.Chunk(c.Pixels, 3*c.Size) {
				reverseBlocks(row, 3)
			}
		}
	}
	// In a mirror, a box's left edge is at 1 − x − w.
	op.reflect = func(first, second View, delta func(string) []float32) {
		delta("crop")[0] = float32(first.Box.X + first.Box.W - (second.Box.X + second.Box.W))
	}
	return op, nil
}
