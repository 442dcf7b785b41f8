package video

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// benchmarkSamples times what training asks for: two views of one video, each with its own box and start.
func benchmarkSamples(b *testing.B, frames, stride, size int, sample func(i int, use func(*Reader))) {
	random := rand.New(rand.NewPCG(1, 1))
	cuts := make([]Cut, 2*frames)
	for i := range cuts {
		cuts[i] = Cut{Width: size, Height: size, RGB: make([]byte, size*size*3)}
	}
	var before, after syscall.Rusage
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &before))
	for i := 0; b.Loop(); i++ {
		sample(i, func(r *Reader) {
			for view := range 2 {
				side := 0.4 + 0.5*random.Float64()
				box := Box{(1 - side) * random.Float64(), (1 - side) * random.Float64(), side, side}
				start := random.IntN(r.Info().Frames - (frames-1)*stride)
				for t := range frames {
					cuts[view*frames+t].Frame, cuts[view*frames+t].Box = start+t*stride, box
				}
			}
			require.NoError(b, r.Read(cuts))
		})
	}
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &after))
	nanoseconds := after.Utime.Nano() + after.Stime.Nano() - before.Utime.Nano() - before.Stime.Nano()
	b.ReportMetric(float64(nanoseconds)/1e6/float64(b.N), "cpu-ms/op")
}

func BenchmarkFromFiles(b *testing.B) {
	for set, stride := range map[string]int{"ssv2": 2, "kinetics": 4} {
		originals := shared(b, "bench/"+set+"/*")
		var prepared []string
		for _, path := range originals {
			prepared = append(prepared, filepath.Join(b.TempDir(), "prepared.mp4"))
			require.NoError(b, Transcode(b.Context(), path, prepared[len(prepared)-1], TranscodeOptions{}))
		}
		for kind, paths := range map[string][]string{"original": originals, "prepared": prepared} {
			for size, frames := range map[int]int{64: 8, 224: 16} {
				b.Run(fmt.Sprintf("%s/%s/%d", set, kind, size), func(b *testing.B) {
					benchmarkSamples(b, frames, stride, size, func(i int, use func(*Reader)) {
						r, err := Open(paths[i%len(paths)])
						require.NoError(b, err)
						use(r)
						r.Close()
					})
				})
			}
		}
	}
}

func BenchmarkKept(b *testing.B) {
	r := mustOpen(b, shared(b, "utd-mhad/videos/clap/*")[0])
	_, err := r.Keep()
	require.NoError(b, err)
	benchmarkSamples(b, 8, 4, 64, func(_ int, use func(*Reader)) { use(r) })
}
