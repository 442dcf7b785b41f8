package pretrain

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"cate/internal/config"
	"cate/internal/dataset"
	"cate/internal/encoder"
	"cate/internal/engine/enginetest"
	"cate/internal/evaluate"
	"cate/internal/train"
	"cate/internal/video"
	"cate/internal/video/videotest"
	"cate/internal/work"
)

// writeDrifts makes a set in which random tiles drift in one of four directions. Clips from two moments of a video
// seldom show the same tiles, so the direction is all that they share.
func writeDrifts(t *testing.T, r *rand.Rand) string {
	const classes, perClass, side, frames, tile, tiles = 4, 16, 16, 80, 4, 64
	dir := t.TempDir()
	for i := range 2 * classes * perClass {
		class, split := i%classes, []string{"train", "val"}[i/classes/perClass]
		path := filepath.Join(dir, split, fmt.Sprint(class), fmt.Sprint(i, ".mp4"))
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o777))

		var floor [tiles][tiles]byte
		for at := range tiles * tiles {
			floor[at/tiles][at%tiles] = byte(r.Uint32())
		}
		down, right := math.Sincos(math.Pi * float64(class) / classes)
		draw := func(frame int, rgb []byte) {
			left := tile*tiles/2 + int(math.Round(right))*frame
			top := tile*tiles/2 + int(math.Round(down))*frame
			for at := range rgb {
				rgb[at] = floor[(top+at/3/side)/tile][(left+at/3%side)/tile]
			}
		}
		videotest.Write(t, path, video.WriteOptions{Width: side, Height: side, FPS: 12}, frames, draw)
	}
	return dir
}

// The control takes its batch statistics from the videos, at a rate of zero, so only learning sets the two apart.
func TestPretrainingBeatsAnUntrainedEncoder(t *testing.T) {
	if testing.Short() {
		t.Skip("it trains for hundreds of steps")
	}
	seed := enginetest.Seed(t)
	cpu := work.Options{Device: "cpu"}
	set, err := dataset.Load(t.Context(), writeDrifts(t, rand.New(rand.NewPCG(seed, 0))), dataset.LoadOptions{}, cpu)
	require.NoError(t, err)
	fewShot := func(changes string) float64 {
		o := Options{Preset: "fast", Train: train.Options{Configure: func(s *config.Settings) error {
			s.Frames, s.Stride, s.Size, s.Width = 4, 1, 16, 8
			s.Hidden, s.Layers, s.Out = 32, 1, 32
			s.Jitter, s.Seed = 0, seed
			return s.Apply("test", []byte(changes))
		}}}
		run := t.TempDir()
		_, err := Run(t.Context(), set, run, o, cpu)
		require.NoError(t, err)
		m, err := encoder.Open(t.Context(), run, cpu)
		require.NoError(t, err)
		defer m.Close()
		scoring := evaluate.Options{Windows: 1, Shots: 2, Seed: seed}
		result, err := evaluate.New(m, set).Run(t.Context(), "few-shot", scoring)
		require.NoError(t, err)
		return *result.Top1
	}
	untrained, trained := fewShot("{steps: 40, lr: 0}"), fewShot("steps: 500")
	t.Logf("top-1 from two labels a class: %.1f untrained, %.1f pretrained", untrained, trained)
	require.Greater(t, trained, untrained+20)
}
