// Time reversal. τ is 1 for a view that plays backwards. Its start is still the earliest tick that it shows.

package augment

import (
	"errors"
	"slices"

	"cate/internal/config"
)

func init() { register(22, reverse) }

func reverse(s config.Settings) (operation, error) {
	op := reflection(s, "reverse")
	if op.width > 0 && s.Frames < 2 {
		return op, errors.New("reverse cannot be encoded with clips of one frame")
	}
	op.edit = func(c Clip, tau []float32) {
		if tau[0] == 1 {
			reverseBlocks(c.Pixels, len(c.Pixels)/c.Frames)
		}
	}
	// Played backwards, a clip starts at its latest tick, and later is earlier.
	op.reflect = func(first, second View, delta func(string) []float32) {
		delta("time")[0] = float32(first.Start - second.Start + (s.Frames-1)*(first.Stride-second.Stride))
	}
	return op, nil
}

// reverseBlocks puts blocks of so many bytes in the opposite order.
func reverseBlocks(data []byte, size int) {
	slices.Reverse(data)
	for block := range slices.Chunk(data, size) {
		slices.Reverse(block)
	}
}
