// Time. A set has one clock, so that a stride or a time shift means the same span in every video whatever its
// frame rate, and a long recording is cut into instances on that clock. The clock stops during a video's pauses.

package loader

import (
	"cmp"
	"math"
	"slices"

	"cate/internal/augment"
	"cate/internal/config"
	"cate/internal/dataset"
	"cate/internal/video"
)

const (
	instanceSeconds = 10 // as long as a Kinetics clip

	// nominalFPS is the rate that the presets' strides were chosen for. It is the clock of faster footage, and turns
	// seconds into ticks where nothing has a clock.
	nominalFPS = 30
	fastFPS    = 31 // above which footage is faster; cameras that aim at 30 can give a little more

	// lapseTicks is the longest that a frame of a time-lapse may last before the video leaves the set's clock.
	lapseTicks = 4
)

// DefaultFPS is the clock for a set: the rate of its middle video, but 30 if that is faster. Time-lapses count only
// if there is nothing else. It is 0 if nothing has a clock.
func DefaultFPS(items []dataset.Item) float64 {
	fps := cmp.Or(medianFPS(items, false), medianFPS(items, true))
	if fps > fastFPS {
		return nominalFPS
	}
	return fps
}

func medianFPS(items []dataset.Item, ofLapses bool) float64 {
	var rates []float64
	for _, it := range items {
		if it.Info.FPS > 0 && it.Info.Pace.Lapse == ofLapses {
			rates = append(rates, it.Info.FPS)
		}
	}
	if len(rates) == 0 {
		return 0
	}
	slices.Sort(rates)
	return rates[(len(rates)-1)/2]
}

func ticksPerSecond(clip config.Clip) float64 { return cmp.Or(clip.FPS, nominalFPS) }

// clipTicks is how long a clip lasts.
func clipTicks(clip config.Clip) int { return (clip.Frames-1)*clip.Stride + 1 }

// ClipSeconds is how long a window lasts.
func ClipSeconds(clip config.Clip) float64 { return float64(clipTicks(clip)) / ticksPerSecond(clip) }

// A clock ties one video's ticks to its frames and its times.
type clock struct {
	info      video.Info
	perSecond float64 // ticks in a second of the video's running time
	byFrame   bool    // tick k shows frame k, not the frame of its time

	times  video.Times // nil until follow
	pauses video.Pauses
}

// clockOf puts a video on the set's clock, if both have one. A time-lapse that would stand still on that clock goes a
// frame a tick, and fast footage goes at 30 ticks a second if the set has no clock. literal turns both of those off.
func clockOf(info video.Info, clip config.Clip, literal bool) clock {
	switch {
	case info.FPS == 0:
		return clock{info: info, perSecond: ticksPerSecond(clip), byFrame: true}
	case clip.FPS == 0 && info.FPS > fastFPS && !literal:
		return clock{info: info, perSecond: nominalFPS}
	case clip.FPS == 0, info.Pace.Lapse && clip.FPS > lapseTicks*info.FPS && !literal:
		return clock{info: info, perSecond: info.FPS, byFrame: true}
	}
	return clock{info: info, perSecond: clip.FPS}
}

// whole is all of the video, as a source of views.
func (c clock) whole() augment.Source {
	ticks := c.info.Frames
	if !c.byFrame {
		ticks = int(math.Round((c.info.Seconds - c.info.Pace.Paused) * c.perSecond))
	}
	return augment.Source{Width: c.info.Width, Height: c.info.Height, Ticks: max(1, ticks)}
}

// isSteady reports whether tick k is k / perSecond seconds into the video. If not, only follow makes its times true.
func (c clock) isSteady() bool {
	evenFrames := c.info.FPS == 0 || math.Abs(c.info.Seconds*c.info.FPS-float64(c.info.Frames)) < 0.01
	return c.info.Pace.Paused == 0 && (evenFrames || !c.byFrame)
}

// follow gives the clock the times of the video's frames.
func (c *clock) follow(times video.Times) {
	c.times = times
	if c.info.Pace.Paused > 0 && !c.byFrame {
		c.pauses = times.Pauses(c.info.FPS)
	}
}

// frameAt is the frame that a tick shows. It needs follow.
func (c clock) frameAt(tick int) int {
	if c.byFrame {
		return tick
	}
	return c.times.FrameAt(c.secondsAt(tick))
}

// secondsAt is the true time at which a tick starts.
func (c clock) secondsAt(tick int) float64 {
	if c.byFrame && tick < len(c.times) {
		return c.times[tick]
	}
	return c.pauses.TrueTime(float64(tick) / c.perSecond)
}

// secondsAfter is the true time at which a tick ends, which is before any pause that comes next.
func (c clock) secondsAfter(tick int) float64 {
	if c.times == nil {
		return c.secondsAt(tick + 1)
	}
	return c.secondsAt(tick) + 1/c.perSecond
}

// tickAt is the place of a true time among the ticks.
func (c clock) tickAt(seconds float64) float64 {
	if c.byFrame && c.times != nil {
		frame := c.times.FrameAt(seconds)
		return float64(frame) + min(1, (seconds-c.times[frame])*c.perSecond)
	}
	return c.pauses.RunningTime(seconds) * c.perSecond
}

// tickOf is the tick that frame i of a view shows.
func tickOf(v augment.View, i int) int {
	return v.Source.First + (v.Start-v.Source.First+i*v.Stride)%v.Source.Ticks
}

// An Instance is what the contrastive loss tells apart: a video, or a stretch of a long one.
type Instance struct {
	Item *dataset.Item
	augment.Source
}

// Instances cuts each item into as many equal stretches as it can, each at least ten seconds and two clips long.
// So a video of under 20 seconds is one instance, and an hour is 360.
func Instances(items []dataset.Item, clip config.Clip) []Instance {
	least := max(int(math.Round(instanceSeconds*ticksPerSecond(clip))), 2*clipTicks(clip))
	instances := make([]Instance, 0, len(items))
	for i := range items {
		all := clockOf(items[i].Info, clip, false).whole()
		parts := max(1, all.Ticks/least)
		for k := range parts {
			part := all
			part.First = k * all.Ticks / parts
			part.Ticks = (k+1)*all.Ticks/parts - part.First
			instances = append(instances, Instance{&items[i], part})
		}
	}
	return instances
}

// FirstFrames is Instances for early classification: each item is its first frame, which loops to fill a clip.
func FirstFrames(items []dataset.Item) []Instance {
	instances := make([]Instance, len(items))
	for i := range items {
		instances[i] = Instance{&items[i], firstFrame(items[i].Info)}
	}
	return instances
}

func firstFrame(info video.Info) augment.Source {
	return augment.Source{Width: info.Width, Height: info.Height, Ticks: 1}
}
