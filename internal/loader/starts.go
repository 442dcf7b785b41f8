// Which windows of a video to take.

package loader

import "math"

// A Timeline is a video on the set's clock.
type Timeline struct {
	Item      int     // its index among the items
	LastStart int     // the last tick at which a window fits; 0 for a short video, which loops
	Ticks     int     // how long the video lasts
	ClipTicks int     // how long a window lasts
	PerSecond float64 // how many ticks make a second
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

// Within is Sliding between two times, in seconds. A span shorter than a window gets the window that is centred on it,
// and a span outside the video gets none.
func Within(from, to, hop float64) Starts {
	return func(t Timeline) (starts []int) {
		begin, end := max(0, from*t.PerSecond), min(to*t.PerSecond, float64(t.Ticks))
		if !(begin < end) {
			return nil
		}
		first, last := int(math.Round(begin)), int(math.Round(end))-t.ClipTicks
		if last <= first {
			return []int{min(max(0, (first+last)/2), t.LastStart)}
		}
		step := float64(t.ClipTicks)
		if hop > 0 {
			step = max(1, hop*t.PerSecond)
		}
		for at := float64(first); math.Round(at) < float64(last); at += step {
			starts = append(starts, int(math.Round(at)))
		}
		return append(starts, last)
	}
}
