package loader

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"cate/internal/augment"
	"cate/internal/dataset"
	"cate/internal/video"
)

func TestLargeFramesAreKeptSmallAndGiveTheSameViews(t *testing.T) {
	if _, err := exec.LookPath("ffmpeg"); err != nil {
		t.Skip("needs the ffmpeg command")
	}
	const frames = 8
	path := filepath.Join(t.TempDir(), "4k.avi")
	command := exec.CommandContext(t.Context(), "ffmpeg", "-v", "error", "-i", tellingVideo(t, 0, frames, 30).Path,
		"-vf", "scale=3840:2160,setsar=1", "-c:v", "mpeg4", "-q:v", "1", path)
	out, err := command.CombinedOutput()
	require.NoError(t, err, "%s", out)
	s := settings()
	s.Batch = 1
	instances := Instances([]dataset.Item{probe(t, path, 0)}, s.Clip)

	const budget = frames * 640 * 360 * 2
	d := newDecoder(instances, neededSide(s), budget)
	defer d.close()
	_, kept, err := d.open(instances[0].Item)
	require.NoError(t, err)
	require.True(t, kept)
	require.Positive(t, d.free.Load())

	o := options(t, s)
	fromFile := collect(t, instances, o, 0, 1)
	o.CacheBytes = budget
	require.Equal(t, fromFile, collect(t, instances, o, 0, 1))
	o.FullSize = true
	for view, full := range collect(t, instances, o, 0, 1)[0] {
		require.NotEqual(t, full.Pixels, fromFile[0][view].Pixels)
		require.InDeltaSlice(t, full.Pixels, fromFile[0][view].Pixels, 4)
	}
}

func TestOnlyLargeFramesShrinkAndNoCropIsEnlarged(t *testing.T) {
	s := settings()
	s.Size = 224
	d := decoder{side: neededSide(s)}
	require.EqualValues(t, 1, d.shrinkage(video.Info{Width: 1920, Height: 1080}))
	p := options(t, s).Pipeline
	factor := d.shrinkage(video.Info{Width: 3840, Height: 2160})
	require.Less(t, factor, 0.5)
	for slot := range 100 {
		box := p.Draw(augment.Source{Width: 3840, Height: 2160, Ticks: 10}, 0, slot, 0).Box
		require.GreaterOrEqual(t, factor*min(3840*box.W, 2160*box.H), float64(s.Size))
	}
}
