package video

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestShrinkingKeepsThePictureInEveryFormat(t *testing.T) {
	for _, format := range []string{"yuv420p", "yuv444p10le", "gray", "gray16le", "rgb24", "gbrp", "yuyv422", "pal8"} {
		path := filepath.Join(t.TempDir(), format+".nut")
		ffmpeg(t, "-f lavfi -i testsrc=s=320x240:r=10:d=0.3 -pix_fmt %s -c:v rawvideo %s", format, path)
		box := Box{X: 0.25, Y: 0.1, W: 0.5, H: 0.8}
		want := read(t, mustOpen(t, path), box, 16, 16, 2, 0, 0)

		r := mustOpen(t, path)
		r.Shrink(0.5)
		got := read(t, r, box, 16, 16, 2, 0, 0)
		require.Less(t, distance(t, want, got), 3.0, format)
		_, err := r.Keep()
		require.NoError(t, err)
		require.Equal(t, got, read(t, r, box, 16, 16, 2, 0, 0), format)
	}
}
