package evaluate

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"cate/internal/config"
	"cate/internal/dataset"
	"cate/internal/model"
	"cate/internal/model/modeltest"
	"cate/internal/video"
	"cate/internal/work"
)

func TestOnlyPublishedWeightsGetTheirOwnRecipe(t *testing.T) {
	type recipe struct {
		optimiser            string
		epochs, steps, batch int
		decay, leastArea     float64
	}
	papers, published := recipe{config.Auto, 0, 1500, 32, 1e-4, 0.16}, recipe{"adamw", 10, 0, 32, 5e-5, 0.5}
	for _, c := range []struct {
		architecture string
		centre       float64
		videos       int
		want         recipe
		rate         float64
	}{
		{config.ResNet, 0, 500, papers, 0.02},
		{config.TwoStream, 0, 500, papers, 0.02},
		{config.ResNet, 0.875, 500, published, 1},
		{model.BasicResNet, 0, 500, published, 1},
		{model.R3D, 0, 500, published, 1},
		{model.VideoMAE, 0, 500, published, 1},
		{model.ViT, 0, 50, recipe{"adamw", 0, 100, 32, 5e-5, 0.5}, 1},
		{model.ViT, 0, 5000, recipe{"adamw", 10, 0, 128, 5e-5, 0.5}, 1},
	} {
		s, err := config.Preset("kinetics")
		require.NoError(t, err)
		s.Architecture, s.Centre, s.FPS = c.architecture, c.centre, 30
		j := &Job{Evaluator: Foresee(s, model.Facts{}, &dataset.Set{}, work.Options{})}
		trial := j.learningFrom(make([]dataset.Item, c.videos))
		s, err = finetuning.settings(j, *trial, config.Request{}, s.Aspect)
		require.NoError(t, err)
		require.Equal(t, c.want, recipe{s.Optimiser, s.Epochs, s.Steps, s.Batch, s.WeightDecay, s.CropArea[0]}, c)
		require.InDelta(t, c.rate, s.LR*math.Sqrt(float64(s.Batch)), 1e-9)
	}
}

// Adam moves no weight by much more than its rate in a step, whatever the gradient is.
func TestPublishedWeightsMoveMoreSlowlyThanTheirClassifier(t *testing.T) {
	for architecture, pace := range map[string]float64{model.BasicResNet: 0.1, model.R3D: 0.1, model.ViT: 0.02} {
		t.Run(architecture, func(t *testing.T) {
			f := newFixture(t, "list", model.Origin{})
			s := f.model.Settings
			s.Architecture = architecture
			spec, err := model.EncoderSpec(s)
			require.NoError(t, err)
			before := model.File{Settings: s, Weights: spec.Init(1)}
			require.NoError(t, before.Save(f.path))
			f.model = f.open(f.path)

			after, err := model.Load(f.evaluate(finetuneTask, Options{Train: steps(4), Output: t.TempDir()}).Model)
			require.NoError(t, err)
			var encoder, classifier float64
			for name, w := range before.Weights {
				if model.IsStatistic(name) {
					require.Equal(t, w, after.Weights[name], name)
				}
				for i := range w.Data {
					encoder = max(encoder, math.Abs(float64(after.Weights[name].Data[i]-w.Data[i])))
				}
			}
			for _, v := range after.Weights["classifier.weight"].Data {
				classifier = max(classifier, math.Abs(float64(v)))
			}
			require.Greater(t, encoder/classifier, pace/10)
			require.Less(t, encoder/classifier, pace*3)
		})
	}
}

// An adapter's windows move back to a multiple of its stride, so any other shift would not be the one that it sees.
func TestAnAdapterIsAskedAboutTheShiftsThatItSees(t *testing.T) {
	s := modeltest.Adapter(t, 2, 5).Settings
	s.FPS = 30
	j := &Job{Evaluator: Foresee(s, model.Facts{}, &dataset.Set{}, work.Options{})}
	long := dataset.Item{Info: video.Info{Frames: 907, FPS: 30, Seconds: 907.0 / 30, Width: 32, Height: 32}}
	_, starts, count := j.drawStarts([]dataset.Item{long}, trainPairs)
	require.Equal(t, 3*trainPairs, count)
	for pair := range slices.Chunk(starts[0], 2) {
		require.Zero(t, (pair[1]-pair[0])%s.Stride)
	}
}
