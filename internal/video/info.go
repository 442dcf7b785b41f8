// This file says what is known of a video, and which frame it shows when.

package video

import "sort"

// Info describes a video.
type Info struct {
	Frames        int
	Width, Height int     // as displayed
	FPS           float64 // the nominal rate; 0 for images, which have no clock
	Seconds       float64 // from the first frame's start to the last frame's end; 0 with no clock
	Damage        string  // what is wrong with a usable file, if anything
	Origin        uint64  // the digest of the video that this one was prepared from, or 0
}

// FrameAt returns the frame that is on screen that long after the first one appeared: the first or last
// frame for a time outside the video, and 0 with no clock.
func (r *Reader) FrameAt(seconds float64) int {
	const rounding = 1e-6
	return max(0, sort.SearchFloat64s(r.times, seconds+rounding)-1)
}
