package learn

import (
	"context"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"cate/internal/config"
	"cate/internal/encoder"
	"cate/internal/model"
	"cate/internal/model/modeltest"
	"cate/internal/train"
	"cate/internal/work"
)

func withBackbone(t *testing.T, seed uint64) Options {
	o := tiny("")
	o.Init = modeltest.Saved(t, modeltest.Published(t, seed))
	return o
}

func TestWithoutTheHubARunSaysSoAndGoesOn(t *testing.T) {
	set, w := newNoise(t, 10, 0).list(10, 2, 4), cpu
	var said strings.Builder
	w.Notify = func(message string) { said.WriteString(message + "\n") }
	r, err := Run(t.Context(), set, t.TempDir(), tiny(""), w)
	require.NoError(t, err)
	require.Contains(t, said.String(), "going on without published weights")
	require.Nil(t, r.Backbone)

	said.Reset()
	none := tiny("")
	none.Init = NoInit
	_, err = Run(t.Context(), set, t.TempDir(), none, w)
	require.NoError(t, err)
	require.NotContains(t, said.String(), "published")
}

// One label a class leaves nothing to validate by, so the backbone is kept.
func TestAModelWithABackboneNeedsNoOtherFile(t *testing.T) {
	set, dir, o := newNoise(t, 10, 0).list(6, 2, 4), t.TempDir(), withBackbone(t, 1)
	r := run(t, set, dir, o)
	require.Equal(t, &Backbone{"published.safetensors", 32, true, r.Backbone.Reason}, r.Backbone)
	require.Contains(t, r.Verdict(), "Added published.safetensors")
	require.NoError(t, os.Remove(o.Init))
	t.Setenv("CATE_CACHE", t.TempDir())

	m, err := encoder.Open(t.Context(), dir, cpu)
	require.NoError(t, err)
	defer m.Close()
	labelled := 0
	_, err = m.Predict(t.Context(), set, encoder.PredictOptions{}, func(encoder.Prediction) error {
		labelled++
		return nil
	})
	require.NoError(t, err)
	require.Equal(t, 10, labelled)
	require.Equal(t, r.Backbone, run(t, set, dir, tiny("")).Backbone, "a finished run opens nothing")

	next := tiny("")
	next.Init = dir
	require.Equal(t, r.Backbone, run(t, set, t.TempDir(), next).Backbone, "both parts carry over")
}

// The backbone's weights are all zero, so it knows nothing.
func TestABackboneThatAddsNothingIsLeftOut(t *testing.T) {
	d, r := newNoise(t, 24, 0), rand.New(rand.NewPCG(0, 0))
	for i := range d.n {
		d.write(i, func(_ int, rgb []byte) {
			for at := range rgb {
				rgb[at] = byte(40 + 150*(i%2) + r.IntN(40))
			}
		})
	}
	blank := modeltest.Published(t, 1)
	for _, w := range blank.Weights {
		clear(w.Data)
	}
	set, dir, plain, o := d.list(24, 2, 4), t.TempDir(), t.TempDir(), tiny("")
	o.Init = modeltest.Saved(t, blank)
	require.False(t, run(t, set, dir, o).Backbone.Kept)
	run(t, set, plain, tiny(""))
	require.Equal(t, files(t, plain)[model.FileName], files(t, dir)[model.FileName])
}

func TestARunKeepsTheBackboneThatItBeganWith(t *testing.T) {
	set, dir, o := newNoise(t, 10, 0).list(6, 2, 4), t.TempDir(), withBackbone(t, 1)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	w := cpu
	w.Progress = func(p work.Progress) {
		if p.Metrics != nil {
			stop()
		}
	}
	_, err := Run(ctx, set, dir, o, w)
	require.ErrorIs(t, err, context.Canceled)

	none := tiny("")
	none.Init = NoInit
	for _, other := range []Options{withBackbone(t, 2), none} {
		_, err = Run(t.Context(), set, dir, other, cpu)
		require.ErrorContains(t, err, "another model to start from")
	}
	require.NoError(t, modeltest.Published(t, 2).Save(o.Init))
	_, err = Run(t.Context(), set, dir, tiny(""), cpu)
	require.ErrorContains(t, err, "other weights in")
	require.NoError(t, os.Remove(o.Init))
	_, err = Run(t.Context(), set, dir, tiny(""), cpu)
	require.ErrorContains(t, err, "needs that to go on")
	require.NoError(t, modeltest.Published(t, 1).Save(o.Init))
	require.True(t, run(t, set, dir, tiny("")).Backbone.Kept)
}

func TestABudgetShrinksTheBackbonesFramesAndThenLeavesItOut(t *testing.T) {
	published := modeltest.Published(t, 1)
	published.Settings.Size = 224
	b, err := published.AsBackbone("tiny")
	require.NoError(t, err)
	l := &learner{backbone: b}
	l.settings.Frames = 2
	largest, err := b.Work(224)
	require.NoError(t, err)
	p, w := pace{fitted: 1, see: 1 / largest}, workload{labelled: 8, heldOut: 2} // 80 seconds at 224 pixels
	for seconds, size := range map[float64]int{81: 224, 79: 160, 0.1: 0} {
		l.plan.Backbone = plannedBackbone{Size: 96}
		takes, err := l.affordBackbone(p, w, seconds)
		require.NoError(t, err)
		require.Equal(t, size, l.plan.Backbone.Size)
		require.LessOrEqual(t, takes, seconds)
		require.Equal(t, size == 0, l.plan.Backbone.Why != "")
	}
}

func TestABackboneNeverCostsTheEncoderItsPixels(t *testing.T) {
	o := withBackbone(t, 1)
	o.Train = tiny("size: 48").Train
	require.Equal(t, 48, run(t, newNoise(t, 10, 0).list(6, 2, 4), t.TempDir(), o).Backbone.Size)
}

func TestSettingsWithABackboneNeedItsWeights(t *testing.T) {
	adapter, o := modeltest.Adapter(t, 2, 1), withBackbone(t, 1)
	o.Train.Configure = func(s *config.Settings) error {
		*s = adapter.Settings.Clone()
		s.Batch, s.Steps = 4, 3
		return nil
	}
	set := newNoise(t, 10, 0).list(6, 2, 4)
	_, err := Run(t.Context(), set, t.TempDir(), o, cpu)
	require.ErrorContains(t, err, "the settings have a backbone")
	o.Init = modeltest.Saved(t, adapter)
	require.Nil(t, run(t, set, t.TempDir(), o).Backbone)
}

func TestARehearsalCountsAnAdaptersBackboneForEveryVideo(t *testing.T) {
	p, err := new(rehearsal).timeSteps(t.Context(), func(_ context.Context, w work.Options) error {
		for done := range 3 {
			time.Sleep(time.Millisecond)
			w.Stage(train.BackboneStage)(done, 2)
		}
		return nil
	})
	require.NoError(t, err)
	require.Positive(t, p.video)
	adapting := twoCores
	adapting.pretrain.video = 0.5
	require.InDelta(t, 400, adapting.seconds(someWork, 20, 0)-twoCores.seconds(someWork, 20, 0), 1e-9)
}

func TestAnAdaptersRunIsTimedAgainWithoutItsInit(t *testing.T) {
	dir, o := t.TempDir(), Options{Init: modeltest.Saved(t, modeltest.Adapter(t, 2, 1))}
	o.Train.Configure = func(s *config.Settings) error {
		s.Batch, s.Steps = 4, 3
		return nil
	}
	set := newNoise(t, 12, 0).list(6, 2, 4)
	run(t, set, dir, o)
	l := &learner{work: cpu, set: set, dir: dir}
	var err error
	_, l.settings, err = readPlan(dir)
	require.NoError(t, err)
	_, err = l.rehearse(t.Context(), workload{labelled: 2}, time.Second)
	require.NoError(t, err)
}
