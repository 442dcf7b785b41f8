package loader

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// The expected value in each comparison is read from the pixels.
func TestEveryOrderedPairsDeltaDescribesThePixelsUnderSpeedReversalAndFlip(t *testing.T) {
	s := settings()
	s.Encode = []string{"crop", "time", "speed", "reverse", "flip"}
	o := options(t, s)
	o.Views, o.MicroBatches = 3, 2
	instances := Instances(tellingSet(t, 5), s.Clip)
	steps := collect(t, instances, o, 0, 8)
	part := func(name string, tau []float32) []float32 {
		from, to := o.Pipeline.Span(name)
		return tau[from:to]
	}
	bit := func(set bool) float32 {
		if set {
			return 1
		}
		return 0
	}
	octave := map[int]float32{1: -1, 2: 0, 4: 1}

	type shown struct {
		earliest, latest  int
		speed             float32
		left, right       float64
		reversed, flipped bool
	}
	read := func(c drawn) shown {
		frames, box := framesShown(c.Pixels, s.Clip), boxShown(c.Pixels, s.Size)
		v := shown{
			earliest: slices.Min(frames),
			latest:   slices.Max(frames),
			reversed: frames[0] > frames[1],
			flipped:  box[3] < 0,
		}
		v.left, v.right = min(box[0], box[0]+box[3]), max(box[0], box[0]+box[3])
		step := frames[1] - frames[0]
		require.Equal(t, []int{frames[0], frames[0] + step, frames[0] + 2*step, frames[0] + 3*step}, frames)
		v.speed = octave[max(step, -step)]
		require.Equal(t, []float32{float32(v.earliest), v.speed, bit(v.reversed), bit(v.flipped)},
			slices.Concat(part("time", c.Tau), part("speed", c.Tau), part("reverse", c.Tau), part("flip", c.Tau)))
		require.InDeltaSlice(t, []float64{v.left, box[1], box[2], v.right - v.left}, part("crop", c.Tau), 0.03)
		return v
	}
	kinds := map[[3]float32]bool{}
	for _, clips := range steps {
		for row, c := range clips {
			b := read(c)
			kinds[[3]float32{b.speed, bit(b.reversed), bit(b.flipped)}] = true
			for i, delta := range slices.Collect(slices.Chunk(c.Delta, o.Pipeline.Width())) {
				a := read(clips[i*s.Batch+row%s.Batch])
				shift, across := b.earliest-a.earliest, b.left-a.left
				if a.reversed {
					shift = a.latest - b.latest
				}
				if a.flipped {
					across = a.right - b.right
				}
				reversed, flipped := bit(a.reversed != b.reversed), bit(a.flipped != b.flipped)
				got := slices.Concat(
					part("time", delta), part("speed", delta), part("reverse", delta), part("flip", delta))
				require.Equal(t, []float32{float32(shift), b.speed - a.speed, reversed, flipped}, got)
				require.InDelta(t, across, part("crop", delta)[0], 0.04)
			}
			require.Len(t, c.Delta, 3*o.Pipeline.Width())
		}
	}
	require.Len(t, kinds, 3*2*2)

	o.Ranks = 2
	require.Equal(t, steps, collect(t, instances, o, 0, 8))
}
