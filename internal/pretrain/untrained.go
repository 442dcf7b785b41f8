// The control against which pretraining is judged.

package pretrain

import (
	"cmp"

	"cate/internal/config"
)

const untrainedSteps = 60

// Untrained gives the settings of a run that keeps its random weights. It takes a few steps at a rate of zero, so that
// batch norm has statistics of the videos.
func Untrained(s config.Settings) config.Settings {
	s.Steps = min(cmp.Or(s.Steps, untrainedSteps), untrainedSteps)
	s.Epochs, s.WarmupEpochs, s.LR = 0, 0, 0
	return s
}
