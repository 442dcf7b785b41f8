// This file turns a container's rounded timestamps into seconds and a nominal frame rate.

package video

import (
	"math"
	"slices"
)

// setClock gives the frames their times, and the video its rate and length.
func (x *index) setClock(ticks []int64, tick, claimed float64) {
	x.times, x.info.FPS = clock(ticks, tick, claimed)
	x.info.Seconds = x.times[len(x.times)-1] + 1/x.info.FPS
	x.info.Pace = paceOf(x.times, x.info.FPS)
}

// clock returns when each frame appears, counted from the first, and the nominal rate, which is that of the median
// step between frames. A tick lasts tick seconds. claimed is the header's rate, used if the steps agree with it.
// A time that misses a whole number of steps only through rounding is moved onto that number.
func clock(ticks []int64, tick, claimed float64) (times []float64, fps float64) {
	times = make([]float64, len(ticks))
	if len(ticks) == 1 {
		return times, claimed
	}
	steps := make([]float64, len(ticks)-1)
	for i := range steps {
		times[i+1] = (float64(ticks[i+1]) - float64(ticks[0])) * tick
		steps[i] = times[i+1] - times[i]
	}
	slices.Sort(steps)
	usual := steps[(len(steps)-1)/2]
	// Files that were once Matroska keep its millisecond rounding under a finer tick.
	slack := min(2*max(tick, 0.001), usual/3)

	var count, span float64
	for _, step := range steps {
		if math.Abs(step-usual) <= slack {
			count++
			span += step
		}
	}
	if span <= 0 {
		return times, claimed
	}
	fps = count / span
	for _, rate := range []float64{claimed, math.Round(fps), math.Round(fps*1.001) / 1.001} {
		if math.Abs(count/rate-span) <= slack/2 {
			fps = rate
			break
		}
	}
	for i := 1; i < len(times); i++ {
		whole := math.Round(times[i]*fps) / fps
		if math.Abs(whole-times[i]) <= slack && whole > times[i-1] && (i+1 == len(times) || whole < times[i+1]) {
			times[i] = whole
		}
	}
	return times, fps
}
