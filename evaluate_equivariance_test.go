package cate

import (
	"context"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"cate/internal/model"
)

// pretrain leaves a tiny run in dir, with the settings that a YAML text changes.
func (f *evalFixture) pretrain(dir, changes string, o Options) (*Trained, error) {
	return f.pretrainUntil(f.Context(), dir, changes, o)
}

func (f *evalFixture) pretrainUntil(ctx context.Context, dir, changes string, o Options) (*Trained, error) {
	o.Device = "cpu"
	return Pretrain(ctx, f.data(DataOptions{}), dir, PretrainOptions{Options: o, Preset: "small", TrainOptions: TrainOptions{
		Configure: func(s *Settings) error {
			s.Frames, s.Stride, s.Size, s.Width, s.Hidden, s.Layers, s.Out, s.Batch, s.Steps = 2, 2, 16, 4, 16, 1, 8, 4, 2
			return s.Apply("test", []byte(changes))
		},
	}})
}

func TestEquivarianceMeasuresEachTransformationWithoutLabels(t *testing.T) {
	f := newEvalFixture(t, "list", model.Origin{})
	f.dir = filepath.Join(f.dir, "videos")
	headless := f.evaluate("equivariance", EvalOptions{})
	require.Len(t, headless.Equivariance, 2)
	require.Nil(t, headless.Equivariance[1].True)

	run := t.TempDir()
	trained, err := f.pretrain(run, "{views: 3, jitter: 1, encode: [time, speed, reverse, flip, colour]}", Options{})
	require.NoError(t, err)
	require.InDelta(t, model.Chance(4), trained.Last.Chance, 1e-9)
	f.model = f.open(run)
	e := f.evaluate("equivariance", EvalOptions{})
	require.Equal(t, []int{12, 3, 3}, []int{e.Train, e.Test, e.MatchBatch})
	encoded := map[string]bool{}
	for _, found := range e.Equivariance {
		encoded[found.Name] = found.Encoded
		require.LessOrEqual(t, found.Floor, 1e-9)
		require.Equal(t, found.Encoded, found.Shuffled != nil)
		if found.Encoded {
			require.NotEqual(t, found.True.Loss, found.Shuffled.Loss, found.Name)
		}
	}
	require.Equal(t, map[string]bool{"crop": false, "speed": true, "time": true, "reverse": true, "flip": true, "colour": true, "grey": false}, encoded)

	require.NoError(t, e.Save(run))
	kept, err := ReadEvaluations(run)
	require.NoError(t, err)
	require.Equal(t, []Evaluation{*e}, kept)
}

func TestShufflingMovesOneTransformationWithinARound(t *testing.T) {
	pair := func(round int, v float32) viewPair {
		return viewPair{round: round, features: []float32{v, -v}, delta: []float32{10 * v, 100 * v}}
	}
	batches := matchBatches([]viewPair{pair(0, 9), pair(1, 1), pair(1, 2), pair(2, 8)})
	require.Len(t, batches, 1)
	in := headInput(batches[0], 1, 2)
	require.Equal(t, []float32{1, 2, -1, -2}, in["features"].Data)
	require.Equal(t, []float32{0, 0, 0, 0, 10, 200, 20, 100}, in["delta"].Data)
}
