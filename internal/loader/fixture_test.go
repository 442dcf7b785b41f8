package loader

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"cate/internal/augment"
	"cate/internal/config"
	"cate/internal/dataset"
	"cate/internal/video"
	"cate/internal/video/videotest"
)

// Test videos tell where and when each pixel is from: red rises with x, green with y, and blue with the frame.
const (
	width, height = 96, 64
	bluePerFrame  = 6 // so that 42 frames can be told apart
)

func probe(t *testing.T, path string, label int) dataset.Item {
	t.Helper()
	info, err := video.Probe(path)
	require.NoError(t, err)
	return dataset.Item{Path: path, Name: filepath.Base(path), Label: label, Info: info}
}

func paintTelling(frame int, rgb []byte) {
	for i := range width * height {
		x, y := (float64(i%width)+0.5)/width, (float64(i/width)+0.5)/height
		rgb[3*i], rgb[3*i+1], rgb[3*i+2] = byte(255*x), byte(255*y), byte(frame%42*bluePerFrame)
	}
}

func tellingVideo(t *testing.T, label, frames int, fps float64) dataset.Item {
	t.Helper()
	path := filepath.Join(t.TempDir(), fmt.Sprintf("%d.mp4", label))
	videotest.Write(t, path, video.WriteOptions{Width: width, Height: height, FPS: fps}, frames, paintTelling)
	return probe(t, path, label)
}

// tellingSet labels each video with its index.
func tellingSet(t *testing.T, count int) (items []dataset.Item) {
	t.Helper()
	for i := range count {
		items = append(items, tellingVideo(t, i, 20+i, 30))
	}
	return items
}

func settings() config.Settings {
	s := config.Small()
	s.Frames, s.Stride, s.Size, s.FPS = 4, 2, 16, 30
	s.Batch = 4
	s.CropArea = []float64{0.16, 0.81}
	return s
}

func options(t *testing.T, s config.Settings, custom ...augment.Augmentation) Options {
	t.Helper()
	p, err := augment.New(s, custom...)
	require.NoError(t, err)
	return Options{Settings: s, Pipeline: p, Views: 2, Workers: 3}
}

// framesShown reads the number of each of a clip's frames from its blue.
func framesShown(pixels []byte, clip config.Clip) (frames []int) {
	for frame := range slices.Chunk(pixels, frameBytes(clip)) {
		sum := 0.0
		for i := 2; i < len(frame); i += 3 {
			sum += float64(frame[i])
		}
		frames = append(frames, int(math.Round(sum/float64(len(frame)/3)/bluePerFrame)))
	}
	return frames
}

// boxShown reads (x, y, h, w) from a frame's red and green, at a quarter and three quarters of the way across.
func boxShown(frame []byte, size int) []float64 {
	// at reads x where columns i−1 and i meet, and y where rows i−1 and i meet.
	at := func(i int) (x, y float64) {
		for k := range 2 * size {
			x += float64(frame[(k/2*size+i-k%2)*3])
			y += float64(frame[((i-k%2)*size+k/2)*3+1])
		}
		return x / float64(2*size*255), y / float64(2*size*255)
	}
	x0, y0 := at(size / 4)
	x1, y1 := at(3 * size / 4)
	h, w := 2*(y1-y0), 2*(x1-x0)
	return []float64{x0 - w/4, y0 - h/4, h, w}
}

// A drawn clip is a copy of all that a batch says of one clip.
type drawn struct {
	Micro      int
	Label      int
	Tau, Delta []float32
	Pixels     []byte
}

// collect returns each step's global batch, by row, from all ranks.
func collect(t *testing.T, instances []Instance, o Options, from, to int) [][]drawn {
	t.Helper()
	w, size := o.Pipeline.Width(), o.Settings.ClipBytes()
	steps := make([][]drawn, to-from)
	for i := range steps {
		steps[i] = make([]drawn, o.Views*o.Settings.Batch)
	}
	for o.Rank = 0; o.Rank < max(1, o.Ranks); o.Rank++ {
		l, err := New(instances, o)
		require.NoError(t, err)
		step := from
		for b, err := range l.Batches(t.Context(), from, to) {
			require.NoError(t, err)
			require.Equal(t, step, b.Step)
			each, deltas := len(b.Row)/max(1, o.MicroBatches), len(b.Delta)/len(b.Row)
			for i, row := range b.Row {
				require.Nil(t, steps[step-from][row].Pixels, "a row is given twice")
				steps[step-from][row] = drawn{
					Micro:  i / each,
					Label:  int(b.Label[i]),
					Tau:    slices.Clone(b.Tau[i*w:][:w]),
					Delta:  slices.Clone(b.Delta[i*deltas:][:deltas]),
					Pixels: slices.Clone(b.Pixels(i / each)[i%each*size:][:size]),
				}
			}
			step++
		}
		require.Equal(t, to, step)
	}
	return steps
}

func labels(clips []drawn) (labels []int) {
	for _, c := range clips {
		labels = append(labels, c.Label)
	}
	return labels
}

func distinct(labels []int) int { return len(slices.Compact(slices.Sorted(slices.Values(labels)))) }
