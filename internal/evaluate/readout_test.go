package evaluate

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"cate/internal/dataset"
	"cate/internal/encoder"
	"cate/internal/engine/enginetest"
	"cate/internal/model"
	"cate/internal/video/videotest"
	"cate/internal/work"
)

// swipes gives an encoder that sees one frame at a time, so that the mean of its features cannot tell the two ways.
func swipes(t *testing.T) (*fixture, *rand.Rand) {
	f, r := newFixture(t, "list", model.Origin{}), rand.New(rand.NewPCG(enginetest.Seed(t), 0))
	s := f.model.Settings
	s.Frames, s.Stride, s.Size, s.Temporal = 4, 1, 32, false
	spec, err := model.EncoderSpec(s)
	require.NoError(t, err)
	require.NoError(t, (&model.File{Settings: s, Weights: spec.Init(enginetest.Seed(t))}).Save(f.path))
	f.model, f.dir = f.open(f.path), t.TempDir()
	for i := range 40 {
		side, way := []string{"train", "test"}[i/20], []string{"right", "left"}[i%2]
		videotest.Swipes(t, r, filepath.Join(f.dir, side, way, fmt.Sprint(i, "x.mp4")), i%2)
	}
	return f, r
}

func TestTheDefaultReadoutTellsLeftFromRight(t *testing.T) {
	f, _ := swipes(t)
	for _, task := range []string{Linear, "few-shot"} {
		e := f.evaluate(task, Options{})
		require.Equal(t, Grid, e.Readout)
		require.Equal(t, 100.0, *e.Top1, task)
	}
	require.Equal(t, 100.0, f.evaluate(Retrieval, Options{}).Recall["1"])

	for _, o := range []Options{{Readout: Mean}, {Protocol: Paper, Train: steps(1)}} {
		o.Output = filepath.Join(t.TempDir(), "out.safetensors")
		e := f.evaluate(Linear, o)
		require.Equal(t, Mean, e.Readout)
		require.Nil(t, e.Fit)
		require.Equal(t, f.model.Width(), f.open(o.Output).Classifier().Weight.Cols)
	}
	for _, o := range []Options{{Readout: "sum"}, {Readout: Grid, Protocol: Paper}, {Readout: Grid, Windows: 65}} {
		_, err := f.try(Linear, o)
		require.ErrorIs(t, err, work.ErrUsage)
	}
}

func TestAClassifierOfWholeSwipesLabelsALongRecording(t *testing.T) {
	f, r := swipes(t)
	saved := filepath.Join(t.TempDir(), "out.safetensors")
	f.evaluate(Linear, Options{Output: saved, Windows: 6})
	m := f.open(saved)
	require.Equal(t, &model.Readout{Windows: 6, Ticks: videotest.SwipeFrames}, m.Readout)

	ways := make([]int, 50) // long enough to be read in two pieces
	for i := range ways {
		ways[i] = r.IntN(2)
	}
	long := filepath.Join(t.TempDir(), "long.mp4")
	videotest.Swipes(t, r, long, ways...)
	set, err := dataset.LoadUnsplit(t.Context(), long, dataset.Options{}, work.Options{})
	require.NoError(t, err)
	var rows []encoder.Prediction
	o := encoder.PredictOptions{Hop: 2.0 / 12}
	skipped, err := m.Predict(t.Context(), set, o, func(p encoder.Prediction) error {
		rows = append(rows, p)
		return nil
	})
	require.NoError(t, err)
	require.Zero(t, skipped)
	require.Len(t, rows, (videotest.SwipeFrames*len(ways)-4)/2+1)
	for i, row := range rows {
		require.InDelta(t, float64(2*i)/12, row.From, 1e-6)
		if 2*i%videotest.SwipeFrames == (videotest.SwipeFrames-4)/2 { // the window in the middle of a swipe
			require.Equal(t, []string{"right", "left"}[ways[2*i/videotest.SwipeFrames]], row.Labels[0].Label, i)
		}
	}

	f.model = m
	tuned := filepath.Join(t.TempDir(), "tuned.safetensors")
	f.evaluate("finetune", Options{Output: tuned, Train: steps(1)})
	require.Nil(t, f.open(tuned).Readout)
}
