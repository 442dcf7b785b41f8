package index

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"cate/internal/encoder"
)

// BenchmarkOpenAndSearch searches 100,000 windows of 2,048 values, as few long videos and as many short ones.
func BenchmarkOpenAndSearch(b *testing.B) {
	const windows, width = 100_000, 2048
	noise := make([]float32, windows+width)
	for i := range noise {
		noise[i] = rand.Float32()
	}
	for _, videos := range []int{1000, windows} {
		b.Run(fmt.Sprint(videos, "-videos"), func(b *testing.B) {
			dir := b.TempDir()
			w, err := OpenWriter(dir, Header{Model: "bench", Width: width, Hop: 1})
			require.NoError(b, err)
			_, err = w.enter(dir, nil)
			require.NoError(b, err)
			video := make([]encoder.Window, windows/videos)
			for i := range videos {
				for k := range video {
					features := noise[i*len(video)+k:][:width]
					video[k] = encoder.Window{From: float64(k), To: float64(k + 2), Features: features}
				}
				require.NoError(b, w.Add(Pending{file: file{Path: fmt.Sprintf("clips/%08d.mp4", i)}}, video))
			}
			require.NoError(b, w.Close())
			for b.Loop() {
				r, err := Open(dir)
				require.NoError(b, err)
				hits, err := r.Search(b.Context(), one(noise[:width]), 10)
				require.NoError(b, err)
				require.InDelta(b, 1, hits[0].Score, 1e-4)
				r.Close()
			}
		})
	}
}
