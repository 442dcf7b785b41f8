// The recipe for a set when no preset is named.

package pretrain

import (
	"fmt"
	"math"
	"slices"

	"cate/internal/config"
	"cate/internal/dataset"
	"cate/internal/loader"
	"cate/internal/model"
)

const paperScale = 20000 // videos, from which on a GPU gets the paper's recipes

// footage is what the recipes need to know of a set.
type footage struct {
	count, ticks int // of its videos or parts of long ones, and their median length
	fps          float64
}

func footageOf(items []dataset.Item) footage {
	clip := config.Fast().Clip
	clip.FPS = loader.DefaultFPS(items)
	instances := loader.Instances(items, clip)
	slices.SortFunc(instances, func(a, b loader.Instance) int { return a.Ticks - b.Ticks })
	return footage{len(instances), instances[len(instances)/2].Ticks, clip.FPS}
}

// Suggest picks settings for pretraining on items, and says why. They are the Default of r, which names no preset, and
// suit the encoder, the optimiser and the encodings that it asks for.
func Suggest(items []dataset.Item, gpu bool, r config.Request) (config.Settings, string) {
	videos := footageOf(items)
	if r.Init != nil && r.Init.Adapts() {
		return adapterRecipe(videos, gpu), "the recipe for an adapter"
	}
	s, reason := suggest(videos, gpu, r)
	if r.Init != nil && model.PaceOf(*r.Init) > 0 {
		return suitWhole(s), reason + ", with AdamW for published weights"
	}
	return s, reason
}

func suggest(videos footage, gpu bool, r config.Request) (s config.Settings, reason string) {
	n, ticks := videos.count, videos.ticks
	switch {
	case gpu && n >= paperScale:
		name := "kinetics"
		if ticks == 1 {
			name = "clevr"
		} else if ticks < 100 {
			name = "ssv2"
		}
		s, _ = config.Preset(name)
		return s, fmt.Sprintf("the preset %s, for %d videos of about %d frames on a GPU", name, n, ticks)
	case ticks == 1:
		s = config.Small()
		s.Frames, s.Stride = 1, 1
		s.Temporal, s.TimeShift = false, false
		s.Encode, s.CropArea = []string{"crop"}, []float64{0.3, 1}
		s.Steps = stepsFor(150*n, s.Batch, gpu)
		return s, fmt.Sprintf("the preset small in 2D, for %d images", n)
	}
	const adjusted = "the preset %s, adjusted to suit %d videos or parts of long ones, of about %d frames"
	if !wantsTwoStreams(r) {
		return suitFast(n, ticks, gpu), fmt.Sprintf(adjusted, "fast", n, ticks)
	}
	s = suitFlow(n, ticks, videos.fps, gpu)
	own, fast := asked(r, s), config.Fast()
	if own.Optimiser != s.Optimiser { // the rate of flow is for its own optimiser
		s.LR, s.WeightDecay = fast.LR, fast.WeightDecay
	}
	if slices.Contains(own.Encode, "colour") { // which the views must then differ in
		s.Jitter = fast.Jitter
	}
	return s, fmt.Sprintf(adjusted, "flow", n, ticks)
}

// wantsTwoStreams reports whether the request names that encoder, or leaves the choice open. A motion above 0 asks for
// a ResNet, since optical flow is measured on the frames as they are.
func wantsTwoStreams(r config.Request) bool {
	if asked(r, config.Fast()).Architecture == config.TwoStream {
		return true
	}
	s := asked(r, config.Flow())
	return s.Architecture == config.TwoStream && s.Motion == 0
}

// asked gives what the request makes of a recipe. Its mistakes are reported later, when it is resolved.
func asked(r config.Request, recipe config.Settings) config.Settings {
	r.Default = recipe
	s, _ := r.Start()
	if r.Configure != nil {
		_ = r.Configure(&s)
	}
	return s
}

func suitFast(videos, ticks int, gpu bool) config.Settings {
	s, epochs := config.Fast(), 45
	if gpu { // which has time for more pixels and more passes
		s.Size, epochs = 64, 150
	}
	s.Steps = stepsFor(epochs*videos, s.Batch, gpu)
	// A clip spans about half of a typical video, so that two views can differ in time.
	s.Stride = min(max(int(math.Round(float64(ticks)/float64(2*s.Frames))), 1), s.Stride)
	return s
}

func suitFlow(videos, ticks int, fps float64, gpu bool) config.Settings {
	s := config.Flow()
	s.Steps = stepsFor(20*videos, s.Batch, gpu)
	// Flow is best measured over about a twelfth of a second. A clip leaves room for two views to differ in time.
	room := min(ticks*4/5, ticks-2)
	if fps > 0 && fps < 18 || room < (s.Frames-1)*s.Stride {
		s.Stride = 1
	}
	s.Frames = min(s.Frames, max(room|1, 2)) // an odd number, since the flows between frames are taken in pairs
	return s
}

// stepsFor gives a round number of steps in which to draw so many videos: enough to learn from a handful, and no more
// than the device gets through in a sitting.
func stepsFor(videos, batch int, gpu bool) int {
	most := 128_000
	if gpu {
		most *= 10
	}
	return max(min(videos, most)/batch/100*100, 300)
}
