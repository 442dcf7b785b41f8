// The departures from the usual windows that stored classifiers, stored indexes and the paper's protocol need.

package loader

import (
	"cate/internal/augment"
	"cate/internal/config"
	"cate/internal/video"
)

// A Reading says how a video becomes windows. The zero value is the usual way. Features can be compared only if they
// come from one reading.
type Reading struct {
	// Central gives a model whose aspect is in pixels the paper's central square, in place of the whole frame.
	Central bool `json:"central,omitempty"`
	// Literal keeps a time-lapse on the model's clock, and gives a model with no clock every frame of fast footage.
	Literal bool `json:"literal,omitempty"`
	// AsFrames shows a still image as a video's frame is shown, even to a model that has its publisher's view.
	AsFrames bool `json:"-"`
}

// FirstReading is that of the classifiers in model files of versions 1 and 2.
var FirstReading = Reading{Central: true, Literal: true}

// publishesStills reports whether a still image gets its publisher's view. A video never does: the view would lose
// what happens at the frame's sides.
func (r Reading) publishesStills(clip config.Clip) bool {
	return clip.Centre > 0 && !r.Central && !r.AsFrames
}

func (r Reading) box(clip config.Clip, source augment.Source) augment.Box {
	aspect := config.AspectFrame
	if r.Central {
		aspect = clip.Aspect
	}
	return augment.TestBox(aspect, source.Width, source.Height)
}

// IsOffClock reports whether a video's windows lie at other times than the clip's own clock would give them.
func IsOffClock(info video.Info, clip config.Clip) bool {
	c := clockOf(info, clip, false)
	return !c.isSteady() || c.perSecond != ticksPerSecond(clip) || clip.FPS == 0 && info.FPS > fastFPS
}
