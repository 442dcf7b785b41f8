// This file says what is known of a video, and which frame it shows when.

package video

import "sort"

// Info describes a video.
type Info struct {
	Frames        int
	Width, Height int     // as displayed
	FPS           float64 // the nominal rate; 0 for images, which have no clock
	Seconds       float64 // from the first frame's start to the last frame's end; 0 with no clock
	Pace          Pace    // how much of that time is worth sampling
	Damage        string  // what is wrong with a usable file, if anything
	Origin        uint64  // the digest of the video that this one was prepared from, or 0
}

// Times say when each frame appears, in seconds from the first.
type Times []float64

// timeRounding is the error, in seconds, that is allowed for when two times are compared.
const timeRounding = 1e-6

// FrameAt returns the frame that is on screen that long after the first one appeared: the first or last
// frame for a time outside the video, and 0 with no clock.
func (t Times) FrameAt(seconds float64) int {
	return max(0, sort.SearchFloat64s(t, seconds+timeRounding)-1)
}

// Times are nil with no clock. They outlast the Reader, and must not be changed.
func (r *Reader) Times() Times { return r.times }

// FrameAt is [Times.FrameAt] for this video.
func (r *Reader) FrameAt(seconds float64) int { return r.Times().FrameAt(seconds) }
