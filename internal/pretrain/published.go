// The recipes that start from published weights.

package pretrain

import (
	"cmp"
	"math"

	"cate/internal/config"
	"cate/internal/model"
)

const (
	// adapterFrames is the length of an adapter's clip, which spans about half of a typical video.
	adapterFrames = 8
	// adapterWork is the multiply-adds that a backbone may take on a CPU: a few minutes of two cores.
	adapterWork = 16e12
)

// adapterRecipe leaves the backbone and the clip open.
func adapterRecipe(videos footage, gpu bool) config.Settings {
	s := config.Flow()
	s.Architecture = config.Adapter
	s.Encode, s.CropArea = []string{"crop", "time"}, []float64{0.5, 1}
	s.Steps = stepsFor(20*videos.count, s.Batch, gpu)
	if videos.ticks == 1 {
		s.Temporal, s.TimeShift, s.Encode = false, false, []string{"crop"}
	}
	return s
}

// suitAdapter gives the settings of a new adapter on b.
func suitAdapter(b *model.Backbone, videos footage, gpu bool) (config.Settings, error) {
	s := adapterRecipe(videos, gpu)
	s.Backbone = &b.Backbone
	s.Frames = max(min(adapterFrames, videos.ticks/2)/b.Frames, 1) * b.Frames
	// Frames that are more than half a second apart show different movements.
	longest := max(cmp.Or(videos.fps, 30)/2, 1)
	s.Stride = int(min(max(math.Round(float64(videos.ticks)/float64(2*s.Frames)), 1), longest))

	groups := videos.count * max(videos.ticks/s.Stride/b.Frames, 1)
	var err error
	s.Size, err = b.SizeWithin(0, adapterWork/float64(groups), gpu)
	return s.Clone(), err
}

// suitWhole changes a recipe for a published network, all of which learns. train.Paced slows that beside the head.
func suitWhole(s config.Settings) config.Settings {
	flow := config.Flow()
	s.Optimiser, s.LR, s.WeightDecay = flow.Optimiser, 1/math.Sqrt(float64(s.Batch)), flow.WeightDecay
	s.Views, s.Encode = 2, []string{"crop", "time"}
	if !s.TimeShift {
		s.Encode = []string{"crop"}
	}
	return s
}
