package train

import (
	"testing"

	"github.com/stretchr/testify/require"

	"cate/internal/config"
	"cate/internal/model"
	"cate/internal/work"
)

// A curve is the mean loss and accuracy in each tenth of a run with a batch of 16.
type curve struct{ loss, accuracy [10]float64 }

// These were measured on UTD-MHAD.
var (
	learning = curve{ // the default settings, for 100 steps
		loss:     [10]float64{15.4, 10.7, 8.5, 7.2, 6.7, 5.9, 5.4, 5.4, 4.8, 5},
		accuracy: [10]float64{3, 9.3, 17.2, 22.2, 26.5, 30, 32.6, 34.3, 39.5, 38.8},
	}
	stuck = curve{ // the preset small with the paper's augmentations, for 400 steps
		loss:     [10]float64{14.3, 14.7, 14.8, 14.8, 13.8, 15.1, 13.4, 12.2, 12, 11.5},
		accuracy: [10]float64{2.6, 2.1, 2.9, 2.8, 3.3, 1.6, 1.4, 2.3, 1.9, 2.4},
	}
)

func (c curve) warnings(s config.Settings, videos int, spread float64) (all []string) {
	w := watch{settings: s, videos: videos, warmup: s.Steps / 10}
	for step := range s.Steps {
		tenth := 10 * step / s.Steps
		warning := w.observe(work.Metrics{
			Step: step + 1, Steps: s.Steps, Chance: model.Chance(s.Batch),
			Loss: c.loss[tenth], Accuracy: c.accuracy[tenth], Spread: &spread,
		})
		if warning != "" {
			all = append(all, warning)
		}
	}
	return all
}

func TestOnlyARunThatGuessesIsCalledStuck(t *testing.T) {
	s := config.Fast()
	for _, s.Steps = range []int{40, 100, 1200} {
		require.Empty(t, learning.warnings(s, 431, 0.5))
		require.Len(t, stuck.warnings(s, 431, 0.5), 1)
	}
	slow := learning
	slow.loss = stuck.loss
	require.Empty(t, slow.warnings(s, 431, 0.5), "the loss is above chance, but views find their partners")
	s.Steps = 20
	require.Empty(t, stuck.warnings(s, 431, 0.5), "it is too soon to tell")
	s.Steps, s.LR = 60, 0
	require.Empty(t, stuck.warnings(s, 431, 0.5), "the demo's untrained encoder is not meant to learn")
}

func TestAdviceNamesOnlyWhatWouldChange(t *testing.T) {
	s := config.Small()
	s.Batch = 16
	require.NotContains(t, stuck.warnings(s, 20, 0.5)[0], "--")

	s.Jitter, s.LR, s.Steps = 1, 10, 100
	require.Contains(t, stuck.warnings(s, 431, 0.5)[0],
		"start again with --lr 0.15, or gentler augmentation (--jitter 0), or a larger --batch, or more --steps")

	require.Contains(t, stuck.warnings(s, 431, 0)[0], "a smaller --lr")
	s.LR = 0
	warning := stuck.warnings(s, 431, 0)[0]
	require.Contains(t, warning, "collapsed")
	require.NotContains(t, warning, "--lr")
}
