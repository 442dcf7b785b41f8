package pretrain

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"cate/internal/config"
	"cate/internal/dataset"
	"cate/internal/engine/enginetest"
	"cate/internal/rundir"
	"cate/internal/train"
	"cate/internal/work"
)

// Two views share only their direction of drift, so a prediction can beat guessing only by way of motion.
func TestBYOLLearnsMotionWithoutCollapse(t *testing.T) {
	if testing.Short() {
		t.Skip("it trains for hundreds of steps")
	}
	const steps, judged, guessing = 400, 100, 100.0 / 31
	seed := enginetest.Seed(t)
	cpu := work.Options{Device: "cpu"}
	set, err := dataset.Load(t.Context(), writeDrifts(t, rand.New(rand.NewPCG(seed, 0))), dataset.LoadOptions{}, cpu)
	require.NoError(t, err)
	o := Options{Preset: "fast", Train: train.Options{Configure: func(s *config.Settings) error {
		s.Frames, s.Stride, s.Size, s.Width = 4, 1, 16, 8
		s.Hidden, s.Layers, s.Out = 32, 1, 32
		s.Objective, s.Steps, s.Jitter, s.Seed = train.BYOL, steps, 0, seed
		return nil
	}}}
	run := t.TempDir()
	_, err = Run(t.Context(), set, run, o, cpu)
	require.NoError(t, err)
	metrics, err := rundir.ReadMetrics(run)
	require.NoError(t, err)

	var loss, accuracy, spread float64
	for _, m := range metrics[steps-judged:] {
		loss += m.Loss / judged
		accuracy += m.Accuracy / judged
		spread += *m.Spread / judged
	}
	t.Logf("loss %.2f, accuracy %.1f, spread %.2f", loss, accuracy, spread)
	require.Less(t, loss, 0.9*metrics[0].Chance)
	require.Greater(t, accuracy, 1.3*guessing)
	require.Greater(t, spread, 0.1)
}
