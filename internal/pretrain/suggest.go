// The recipe for a set when no preset is named.

package pretrain

import (
	"fmt"
	"slices"

	"cate/internal/config"
	"cate/internal/dataset"
	"cate/internal/loader"
)

const paperScale = 20000 // videos, from which on a GPU gets the paper's recipes

// Suggest picks settings for pretraining on items, and says why. init has those of a model to start from, or is nil.
func Suggest(items []dataset.Item, gpu bool, init *config.Settings) (s config.Settings, reason string) {
	clip := config.Fast().Clip
	clip.FPS = loader.DefaultFPS(items)
	instances := loader.Instances(items, clip)
	slices.SortFunc(instances, func(a, b loader.Instance) int { return a.Ticks - b.Ticks })
	n, ticks := len(instances), instances[len(instances)/2].Ticks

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
	if init != nil && init.Architecture != config.TwoStream { // whose weights the rate of flow would wipe out
		s = config.Fast()
		s.Steps = stepsFor(45*n, s.Batch, gpu)
		return s, fmt.Sprintf(adjusted, "fast", n, ticks)
	}
	s = config.Flow()
	s.Steps = stepsFor(20*n, s.Batch, gpu)
	// Flow is best measured over about a twelfth of a second. A clip leaves room for two views to differ in time.
	room := ticks * 4 / 5
	if clip.FPS > 0 && clip.FPS < 18 || room < (s.Frames-1)*s.Stride {
		s.Stride = 1
	}
	s.Frames = min(s.Frames, max(room|1, 2))
	return s, fmt.Sprintf(adjusted, "flow", n, ticks)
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
