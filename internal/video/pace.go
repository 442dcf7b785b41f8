// This file finds the time in a video that has no pictures to match: pauses in recording, and time-lapse.

package video

import "sort"

const (
	// A step between frames is a pause if it is longer than both of these. A shorter one is time that passed.
	pauseSeconds = 5
	pauseFrames  = 4

	// lapseFPS is the rate under which a video is a time-lapse. It leaves room for a slow camera that aims at 1.
	lapseFPS = 0.9
)

// Pace is zero for a video that was recorded in one go, at an ordinary rate.
type Pace struct {
	Paused float64 `json:"paused,omitempty"` // the seconds that its Pauses leave out
	Lapse  bool    `json:"lapse,omitempty"`  // its frames are over a second apart
}

func paceOf(times Times, fps float64) Pace {
	return Pace{Paused: times.Pauses(fps).leftOut(), Lapse: fps < lapseFPS}
}

// Pauses convert between a video's true time and its running time, in which each pause lasts one frame.
type Pauses []pause

type pause struct {
	end     float64 // the running time of the frame that ends it
	leftOut float64 // true time less running time, from then on
}

// Pauses lists those of a video with the given nominal rate.
func (t Times) Pauses(fps float64) (pauses Pauses) {
	longest := max(pauseSeconds, pauseFrames/fps) + timeRounding
	for i := 1; i < len(t); i++ {
		if t[i]-t[i-1] > longest {
			end := t[i-1] - pauses.leftOut() + 1/fps
			pauses = append(pauses, pause{end: end, leftOut: t[i] - end})
		}
	}
	return pauses
}

func (p Pauses) leftOut() float64 {
	if len(p) == 0 {
		return 0
	}
	return p[len(p)-1].leftOut
}

// TrueTime converts a running time.
func (p Pauses) TrueTime(running float64) float64 {
	over := sort.Search(len(p), func(i int) bool { return p[i].end > running+timeRounding })
	return running + p[:over].leftOut()
}

// RunningTime converts a true time. One within a pause gives the pause's end.
func (p Pauses) RunningTime(seconds float64) float64 {
	over := sort.Search(len(p), func(i int) bool { return p[i].end+p[i].leftOut > seconds })
	running := seconds - p[:over].leftOut()
	if over < len(p) {
		return min(running, p[over].end)
	}
	return running
}
