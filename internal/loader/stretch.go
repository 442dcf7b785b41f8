// Parts of a long video that are taken as videos of their own.

package loader

import (
	"cate/internal/augment"
	"cate/internal/config"
	"cate/internal/video"
)

// A Stretch is some consecutive ticks of a video.
type Stretch struct{ First, Ticks int }

// Ticks is how long a video lasts, as its Timeline will say.
func (o WindowOptions) Ticks(info video.Info) int {
	return clockOf(info, o.Clip, o.Reading.Literal).whole().Ticks
}

// Span is where the window at start begins and ends, in fractions of the stretch. It ends past 1 if it loops.
func (s Stretch) Span(start int, clip config.Clip) (from, to float32) {
	return float32(start-s.First) / float32(s.Ticks), float32(start-s.First+clipTicks(clip)) / float32(s.Ticks)
}

// Around gives the stretch of about the wanted length that has the window at start in its middle, as far as a video
// of so many ticks allows, and the starts of n windows spread over it. Those lie on a lattice, so that stretches which
// overlap share them.
func Around(start, wanted, ticks, n int, clip config.Clip) (Stretch, []int) {
	last := augment.LastStart(ticks, clip.Frames, clip.Stride)
	room := max(wanted-clipTicks(clip), 0)
	if room >= last {
		return Stretch{Ticks: ticks}, Evenly(n)(Timeline{LastStart: last})
	}
	first, step := start, 0
	if n > 1 && room >= n-1 {
		step = room / (n - 1)
		first = max(start-step*(n-1)/2+step/2, 0) / step * step
	}
	first = min(first, last-step*(n-1))
	starts := make([]int, n)
	for k := range starts {
		starts[k] = first + k*step
	}
	return Stretch{first, step*(n-1) + clipTicks(clip)}, starts
}
