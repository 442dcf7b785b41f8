// Playback speed. τ is log₂ of the view's stride over the settings' own.

package augment

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"cate/internal/config"
)

func init() { register(15, speed) } // before time shift, whose range follows the stride

func speed(s config.Settings) (operation, error) {
	op := operation{name: "speed", encodings: []Encoding{{Name: "speed", Token: linear("speed")}}}
	switch {
	case !slices.Contains(s.Encode, op.name):
		return op, nil
	case s.Frames < 2:
		return op, errors.New("speed cannot be encoded with clips of one frame")
	case !s.TimeShift:
		const reason = "where a view can start depends on its speed"
		return op, errors.New("speed cannot be encoded while time-shift is off: " + reason)
	}
	op.width = 1
	op.draw = func(r *rand.Rand, v *View, tau []float32) {
		strides := slices.Compact([]int{(s.Stride + 1) / 2, s.Stride})
		// Double speed must fit in the source: the jump in a looping clip would give its speed away.
		if (s.Frames-1)*2*s.Stride < v.Source.Ticks {
			strides = append(strides, 2*s.Stride)
		}
		tau[0] = float32(math.Log2(float64(strides[r.IntN(len(strides))]) / float64(s.Stride)))
	}
	op.cut = func(v *View, tau []float32) {
		v.Stride = int(math.Round(float64(s.Stride) * math.Exp2(float64(tau[0]))))
	}
	op.describe = func(_, _, delta []float32) string { return fmt.Sprintf("×%.3g", math.Exp2(float64(delta[0]))) }
	return op, nil
}
