package train

import (
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"cate/internal/augment"
	"cate/internal/config"
	"cate/internal/dataset"
	"cate/internal/engine"
	"cate/internal/loader"
	"cate/internal/model"
	"cate/internal/model/modeltest"
	"cate/internal/safetensors"
	"cate/internal/video"
	"cate/internal/video/videotest"
	"cate/internal/work"
)

// The videos are shorter than a clip, a little longer, and long enough for two instances.
func TestAViewOfStoredPatchesIsWhatTheBackboneMakesOfItsWindow(t *testing.T) {
	t.Setenv("CATE_CACHE", t.TempDir())
	var items []dataset.Item
	noise := rand.NewChaCha8([32]byte{})
	for _, frames := range []int{5, 23, 107} {
		path := filepath.Join(t.TempDir(), "video.mp4")
		videotest.Write(t, path, video.WriteOptions{Width: 32, Height: 32, FPS: 5}, frames, func(_ int, rgb []byte) {
			_, _ = noise.Read(rgb)
		})
		info, err := video.Probe(path)
		require.NoError(t, err)
		items = append(items, dataset.Item{Path: path, Info: info})
	}
	b, err := modeltest.Published(t, 1).AsBackbone("tiny")
	require.NoError(t, err)
	s := config.Flow()
	s.Architecture, s.Backbone, s.Frames, s.Stride, s.FPS = config.Adapter, &b.Backbone, 4, 3, 5
	d, err := engine.Open(engine.Options{Device: "cpu"})
	require.NoError(t, err)
	defer d.Close()
	job, err := NewJob(d, Plan{Settings: s, NewTask: Pretraining}, items, work.Options{})
	require.NoError(t, err)
	require.Len(t, job.Instances, 4)
	require.NoError(t, job.patches.fill(t.Context(), job, b.Weights, t.TempDir(), nil))
	defer job.patches.close()
	backbone, err := model.FreezeBackbone(d, s, b.Weights)
	require.NoError(t, err)

	for slot, in := range job.Instances {
		for step := range 20 {
			v := job.Pipeline.Draw(in.Source, step, slot, 0)
			v.Box = augment.Box{H: 1, W: 1}
			got := make([]byte, job.patches.ViewBytes())
			require.NoError(t, job.patches.Cut(in, v, got))
			o := loader.WindowOptions{
				Clip: s.Clip, StartStep: s.StartStep(), Starts: func(loader.Timeline) []int { return []int{v.Start} },
			}
			require.NoError(t, loader.Windows(t.Context(), []dataset.Item{*in.Item}, o, func(w loader.Window) error {
				want, err := backbone.Patches(w.Pixels, false)
				require.Equal(t, want.Data, safetensors.Floats(got))
				return err
			}))
		}
	}
}

func TestACropOfPatchesStretchesItsBox(t *testing.T) {
	p := patchStore{shape: model.PatchShape{Times: 1, Side: 4, Channels: 2}}
	var whole []float32 // each place holds its column and its row
	for place := range 16 {
		whole = append(whole, float32(place%4), float32(place/4))
	}
	whole = append(whole, 7, 8)
	got := slices.Repeat([]float32{9}, len(whole))
	p.crop(got, whole, augment.Box{X: 0.25, Y: 0.5, W: 0.5, H: 0.25})
	var want []float32
	for _, row := range []float32{1.625, 1.875, 2.125, 2.375} {
		want = append(want, 0.75, row, 1.25, row, 1.75, row, 2.25, row)
	}
	require.Equal(t, append(want, 7, 8), got)
}

func TestAVideoThatTheBackboneCannotSeeIsReportedThoughNoStepDrawsIt(t *testing.T) {
	adapter := modeltest.Adapter(t, 2, 1)
	d, err := engine.Open(engine.Options{Device: "cpu"})
	require.NoError(t, err)
	defer d.Close()
	info := video.Info{Frames: 5, FPS: 5, Seconds: 1, Width: 32, Height: 32}
	gone := dataset.Item{Path: filepath.Join(t.TempDir(), "gone.mp4"), Info: info}
	job, err := NewJob(d, Plan{Settings: adapter.Settings, NewTask: Pretraining}, []dataset.Item{gone}, work.Options{})
	require.NoError(t, err)
	defer job.patches.close()
	var told []string
	tell := func(p dataset.Problem) { told = append(told, p.Path) }
	require.NoError(t, job.patches.fill(t.Context(), job, adapter.Weights, t.TempDir(), tell))
	require.Equal(t, []string{gone.Path}, told)
}
