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
	"cate/internal/video"
	"cate/internal/video/videotest"
	"cate/internal/work"
)

const swipeFrames = 24

// writeSwipes films a bar that crosses the picture once for each of the ways, 0 to the right and 1 to the left.
func writeSwipes(t *testing.T, r *rand.Rand, path string, ways ...int) {
	const side = 32
	top, shade := r.IntN(4), byte(180+r.IntN(70))
	o := video.WriteOptions{Width: side, Height: side, FPS: 12}
	videotest.Write(t, path, o, swipeFrames*len(ways), func(frame int, rgb []byte) {
		left := 2 + frame%swipeFrames
		if ways[frame/swipeFrames] == 1 {
			left = side - 5 - left
		}
		for i := range rgb {
			if x, y := i/3%side, i/3/side; x >= left && x < left+5 && y >= top+4 && y < top+24 {
				rgb[i] = shade
			}
		}
	})
}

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
		writeSwipes(t, r, filepath.Join(f.dir, side, way, fmt.Sprint(i, "x.mp4")), i%2)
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
	require.Equal(t, &model.Readout{Windows: 6, Ticks: swipeFrames}, m.Readout)

	ways := make([]int, 50) // long enough to be read in two pieces
	for i := range ways {
		ways[i] = r.IntN(2)
	}
	long := filepath.Join(t.TempDir(), "long.mp4")
	writeSwipes(t, r, long, ways...)
	set, err := dataset.LoadUnsplit(t.Context(), long, dataset.Options{}, work.Options{})
	require.NoError(t, err)
	var rows []encoder.Prediction
	skipped, err := m.Predict(t.Context(), set, encoder.PredictOptions{Hop: 2.0 / 12}, func(p encoder.Prediction) error {
		rows = append(rows, p)
		return nil
	})
	require.NoError(t, err)
	require.Zero(t, skipped)
	require.Len(t, rows, (swipeFrames*len(ways)-4)/2+1)
	for i, row := range rows {
		require.InDelta(t, float64(2*i)/12, row.From, 1e-6)
		if 2*i%swipeFrames == (swipeFrames-4)/2 { // the window in the middle of a swipe
			require.Equal(t, []string{"right", "left"}[ways[2*i/swipeFrames]], row.Labels[0].Label, i)
		}
	}

	f.model = m
	tuned := filepath.Join(t.TempDir(), "tuned.safetensors")
	f.evaluate("finetune", Options{Output: tuned, Train: steps(1)})
	require.Nil(t, f.open(tuned).Readout)
}
