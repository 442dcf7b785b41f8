// Which windows of a video to take.

package loader

import "math"

// A Timeline is a video on the set's clock.
type Timeline struct {
	Item      int // its index among the items
	LastStart int // the last tick at which a window fits; 0 for a short video, which loops
	Ticks     int // how long the video lasts
	ClipTicks int // how long a window lasts

	clock        clock
	setPerSecond float64 // the ticks in a second of ordinary footage
	most         int     // windows; there is no use in listing more than one beyond that
}

// Starts chooses the ticks, from 0 to LastStart, at which a video's windows start. They may repeat, in any order.
type Starts func(Timeline) []int

// DefaultWindows is how many windows the features of a whole video are averaged over.
const DefaultWindows = 8

// Evenly spreads n windows from the video's start to its end. A single window is central.
func Evenly(n int) Starts {
	return func(t Timeline) (starts []int) {
		if n == 1 {
			return []int{t.LastStart / 2}
		}
		for k := range n {
			starts = append(starts, t.LastStart*k/(n-1))
		}
		return starts
	}
}

// Sliding starts a window every hop seconds, and one that ends with the video. A hop of 0 is a window's length.
func Sliding(hop float64) Starts { return Within(0, math.Inf(1), hop) }

// Covering is Sliding for an index. A time-lapse gets its windows no closer together than ordinary footage of as many
// ticks would, up to half a window apart, though a hop may be less than one of its frames.
func Covering(hop float64) Starts {
	return func(t Timeline) []int {
		step := hop * t.clock.perSecond
		if t.clock.info.Pace.Lapse {
			step = max(step, min(hop*t.setPerSecond, float64(t.ClipTicks)/2))
		}
		return t.slide(0, float64(t.Ticks), step)
	}
}

// Within is Sliding between two times, in seconds. A span shorter than a window gets the window that is centred on it,
// and a span outside the video gets none.
func Within(from, to, hop float64) Starts {
	return func(t Timeline) []int {
		begin, end := max(0, t.clock.tickAt(from)), min(t.clock.tickAt(to), float64(t.Ticks))
		if !(from < to && begin < float64(t.Ticks) && end > 0) {
			return nil
		}
		step := float64(t.ClipTicks)
		if hop > 0 {
			step = hop * t.clock.perSecond
		}
		return t.slide(begin, end, step)
	}
}

// slide is Within in ticks.
func (t Timeline) slide(begin, end, step float64) (starts []int) {
	first, last := int(math.Round(begin)), int(math.Round(end))-t.ClipTicks
	if last <= first {
		return []int{min(max(0, (first+last)/2), t.LastStart)}
	}
	for at := float64(first); math.Round(at) < float64(last) && len(starts) < t.most; at += max(1, step) {
		starts = append(starts, int(math.Round(at)))
	}
	return append(starts, last)
}
