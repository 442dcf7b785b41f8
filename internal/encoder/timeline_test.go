package encoder

import (
	"math/rand/v2"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"cate/internal/config"
	"cate/internal/dataset"
	"cate/internal/engine"
	"cate/internal/engine/enginetest"
	"cate/internal/loader"
	"cate/internal/model"
	"cate/internal/tensor"
	"cate/internal/video/videotest"
	"cate/internal/work"
)

const (
	swipesInLong = 90 // three pieces
	everyOther   = 2.0 / 12
	rowsInLong   = (swipesInLong*videotest.SwipeFrames-4)/2 + 1
)

// gridClassifier has random weights, and gives the model's path.
func gridClassifier(t *testing.T) string {
	s := config.Small()
	s.Frames, s.Stride, s.Size, s.FPS, s.Width = 4, 1, 32, 12, 4
	spec, err := model.EncoderSpec(s)
	require.NoError(t, err)
	grids, err := model.GridsOf(s)
	require.NoError(t, err)
	weights, r := spec.Init(enginetest.Seed(t)), rand.New(rand.NewPCG(enginetest.Seed(t), 0))
	rows := make([]float32, 2*grids.PerVideo())
	for i := range rows {
		rows[i] = float32(r.NormFloat64())
	}
	weights["classifier.weight"] = tensor.Tensor{Dims: []int{2, grids.PerVideo()}, Data: rows}
	weights["classifier.bias"] = tensor.Tensor{Dims: []int{2}, Data: make([]float32, 2)}
	width := []int{grids.PerVideo()}
	weights["classifier.centre"] = tensor.Tensor{Dims: width, Data: make([]float32, len(rows)/2)}
	weights["classifier.gain"] = tensor.Tensor{Dims: width, Data: slices.Repeat([]float32{1}, len(rows)/2)}
	facts := model.Facts{Classes: []string{"a", "b"}, Readout: &model.Readout{Windows: 6, Ticks: videotest.SwipeFrames}}
	path := filepath.Join(t.TempDir(), model.FileName)
	require.NoError(t, (&model.File{Settings: s, Weights: weights, Facts: facts}).Save(path))
	return path
}

func open(t *testing.T, path string, w work.Options) *Model {
	w.Device = "cpu"
	m, err := Open(t.Context(), path, w)
	require.NoError(t, err)
	t.Cleanup(m.Close)
	return m
}

// longAndShort is a set of a long video and one of a single swipe.
func longAndShort(t *testing.T) *dataset.Set {
	t.Setenv("CATE_CACHE", t.TempDir())
	dir, r := t.TempDir(), rand.New(rand.NewPCG(enginetest.Seed(t), 0))
	videotest.Swipes(t, r, filepath.Join(dir, "long.mp4"), make([]int, swipesInLong)...)
	videotest.Swipes(t, r, filepath.Join(dir, "short.mp4"), 1)
	set, err := dataset.LoadUnsplit(t.Context(), dir, dataset.Options{}, work.Options{})
	require.NoError(t, err)
	return set
}

func TestATimelineIsWholeOrRefused(t *testing.T) {
	var said []string
	m := open(t, gridClassifier(t), work.Options{Notify: func(s string) { said = append(said, s) }}).Classifying()
	items := longAndShort(t).Items
	count := func(most int) (rows map[string]int, failed int) {
		rows, said = map[string]int{}, nil
		failed, err := m.classifyEvery(t.Context(), items, everyOther, most, func(path string, _ Window) error {
			rows[path]++
			return nil
		})
		require.NoError(t, err)
		return rows, failed
	}
	rows, failed := count(rowsInLong)
	require.Equal(t, map[string]int{"long.mp4": rowsInLong, "short.mp4": 11}, rows)
	require.Zero(t, failed)

	rows, failed = count(rowsInLong / 2)
	require.Equal(t, map[string]int{"short.mp4": 11}, rows)
	require.Equal(t, 1, failed)
	require.Len(t, said, 1)
	require.Contains(t, said[0], "a longer hop")

	items[0].Path += ".gone" // every piece fails
	rows, failed = count(rowsInLong)
	require.Equal(t, map[string]int{"short.mp4": 11}, rows)
	require.Equal(t, 1, failed)
	require.Len(t, said, 1)
}

// pair is one of two processes that do not fail. It counts what it sends.
type pair struct {
	engine.Alone
	rank, sent int
	inboxes    [2]chan []byte
}

func (p *pair) Rank() int { return p.rank }
func (p *pair) Size() int { return 2 }

func (p *pair) Exchange(mine []byte) ([][]byte, error) {
	p.sent += len(mine)
	p.inboxes[1-p.rank] <- mine
	all := make([][]byte, 2)
	all[p.rank], all[1-p.rank] = mine, <-p.inboxes[p.rank]
	return all, nil
}

func TestProcessesExchangeResultsAndNotPooledWindows(t *testing.T) {
	path, set := gridClassifier(t), longAndShort(t)
	alone := open(t, path, work.Options{})
	const floatBytes, windowBytes = 9, 200 // at most, in gob
	rowBytes := floatBytes*alone.Describing().RowWidth() + 10*windowBytes
	predict := func(hop float64) func(m *Model) ([]float32, error) {
		return func(m *Model) (all []float32, err error) {
			_, err = m.Predict(t.Context(), set, PredictOptions{Hop: hop}, func(p Prediction) error {
				all = append(all, float32(p.From), float32(p.To), p.Labels[0].Probability)
				return nil
			})
			return all, err
		}
	}
	table := func(m *Model) ([]float32, error) {
		m = m.Describing()
		rows := m.NewTable(m.Windows(loader.Evenly(loader.DefaultWindows)))
		_, err := rows.Add(t.Context(), set.Items)
		return rows.Examples(set.Items).Data, err
	}
	for name, c := range map[string]struct {
		run  func(*Model) ([]float32, error)
		most int
	}{
		"timeline": {predict(everyOther), rowsInLong * windowBytes},
		"predict":  {predict(0), rowBytes},
		"table":    {table, rowBytes},
	} {
		want, err := c.run(alone)
		require.NoError(t, err)
		inboxes := [2]chan []byte{make(chan []byte, 1), make(chan []byte, 1)}
		worlds := []*pair{{inboxes: inboxes}, {rank: 1, inboxes: inboxes}}
		got, errs := make([][]float32, 2), make([]error, 2)
		var running sync.WaitGroup
		for rank, world := range worlds {
			m := open(t, path, work.Options{World: world})
			running.Go(func() { got[rank], errs[rank] = c.run(m) })
		}
		running.Wait()
		for rank, world := range worlds {
			require.NoError(t, errs[rank], name)
			require.InDeltaSlice(t, want, got[rank], 1e-3, name)
			require.Less(t, world.sent, c.most, name)
		}
	}
}
