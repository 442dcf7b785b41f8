// Time. A set has one clock, so that a stride or a time shift means the same span in every video whatever its
// frame rate, and a long recording is cut into instances on that clock.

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
	nominalFPS      = 30 // turns seconds into ticks where the set has no clock
)

// MedianFPS is the frame rate of the set's middle video, or 0 if nothing in it has a clock.
func MedianFPS(items []dataset.Item) float64 {
	var rates []float64
	for _, it := range items {
		if it.Info.FPS > 0 {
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

// clocked reports whether a video's ticks are times. Otherwise it advances one frame a tick.
func clocked(info video.Info, clip config.Clip) bool { return info.FPS > 0 && clip.FPS > 0 }

// whole is all of a video, as a source of views.
func whole(info video.Info, clip config.Clip) augment.Source {
	ticks := info.Frames
	if clocked(info, clip) {
		ticks = int(math.Round(info.Seconds * clip.FPS))
	}
	return augment.Source{Width: info.Width, Height: info.Height, Ticks: max(1, ticks)}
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
		all := whole(items[i].Info, clip)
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
