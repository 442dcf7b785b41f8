package prepare

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"cate/internal/dataset"
)

func TestAnAnimationIsPreparedAsAVideo(t *testing.T) {
	t.Setenv("CATE_CACHE", t.TempDir())
	source, dir := t.TempDir(), t.TempDir()
	out, err := exec.Command("ffmpeg", "-nostdin", "-v", "error", "-f", "lavfi", "-i", "testsrc2=s=96x64:r=25:d=0.2",
		"-f", "apng", filepath.Join(source, "a.png")).CombinedOutput()
	require.NoError(t, err, string(out))
	scanned := func(path string) *dataset.Set {
		set, err := dataset.Open(path, dataset.Options{})
		require.NoError(t, err)
		require.NoError(t, set.Scan(t.Context(), dataset.ScanOptions{}))
		return set
	}
	_, err = Run(t.Context(), scanned(source), dir, Options{ShortSide: 32})
	require.NoError(t, err)
	it := scanned(dir).Items[0]
	require.Equal(t, filepath.Join(dir, "a.mp4"), it.Path)
	require.Equal(t, [2]int{5, 32}, [2]int{it.Info.Frames, it.Info.Height})
}
