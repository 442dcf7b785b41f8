package evaluate

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"cate/internal/dataset"
	"cate/internal/model"
	"cate/internal/rundir"
	"cate/internal/train"
)

// pretrain leaves a tiny run in dir, with the settings that a YAML text changes.
func (f *fixture) pretrain(dir, changes string) *train.Result {
	s := f.model.Settings.Clone()
	require.NoError(f, s.Apply("test", []byte("{hidden: 16, layers: 1, out: 8, batch: 4, steps: 2}")))
	require.NoError(f, s.Apply("test", []byte(changes)))
	set := f.data(dataset.Options{})
	run, err := train.Open(f.model.Device, dir, rundir.Roster{Set: set, Items: set.Pretraining(false)}, f.model.Work)
	require.NoError(f, err)
	defer run.Close()
	trained, err := run.Train(f.Context(), train.Plan{Settings: s, NewTask: train.Pretraining})
	require.NoError(f, err)
	return trained
}

func TestEquivarianceMeasuresEachTransformationWithoutLabels(t *testing.T) {
	f := newFixture(t, "list", model.Origin{})
	f.dir = filepath.Join(f.dir, "videos")
	headless := f.evaluate("equivariance", Options{})
	require.Len(t, headless.Equivariance, 2)
	require.Nil(t, headless.Equivariance[1].True)

	run := t.TempDir()
	trained := f.pretrain(run, "{views: 3, jitter: 1, encode: [time, speed, reverse, flip, colour]}")
	require.InDelta(t, model.Chance(4), trained.Last.Chance, 1e-9)
	f.model = f.open(run)
	_, err := f.try("equivariance", Options{})
	require.ErrorIs(t, err, ErrSeen)
	e := f.evaluate("equivariance", Options{KeepSeen: true})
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
	require.Equal(t, map[string]bool{
		"crop": false, "speed": true, "time": true, "reverse": true, "flip": true, "colour": true, "grey": false,
	}, encoded)

	require.NoError(t, e.Save(run))
	kept, err := Read(run)
	require.NoError(t, err)
	require.Equal(t, []Result{*e}, kept)
}

func TestEquivarianceMeasuresBYOLsPredictor(t *testing.T) {
	f := newFixture(t, "list", model.Origin{})
	f.dir = filepath.Join(f.dir, "videos")
	run := t.TempDir()
	f.pretrain(run, "{objective: byol, encode: [crop, time]}")
	f.model = f.open(run)
	e := f.evaluate("equivariance", Options{KeepSeen: true})
	require.Len(t, e.Equivariance, 2)
	for _, found := range e.Equivariance {
		require.NotEqual(t, found.True.Loss, found.Shuffled.Loss, found.Name)
		require.InDelta(t, 2, found.True.Loss, 2, "a squared distance between unit vectors")
	}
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
