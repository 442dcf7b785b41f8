package video

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestShrinkingKeepsThePictureInEveryFormat(t *testing.T) {
	const hdr = "yuv420p10le -c:v ffv1 -color_trc smpte2084 -color_primaries bt2020 -colorspace bt2020nc -f matroska"
	formats := []string{"yuv420p", "yuv444p10le", "gray", "gray16le", "rgb24", "gbrp", "yuyv422", "pal8", hdr}
	for _, format := range formats {
		path := filepath.Join(t.TempDir(), "video.nut")
		ffmpeg(t, "-f lavfi -i testsrc=s=320x240:r=10:d=0.3 -c:v rawvideo -pix_fmt %s %s", format, path)
		box := Box{X: 0.25, Y: 0.1, W: 0.5, H: 0.8}
		want := read(t, mustOpen(t, path), box, 16, 16, 2, 0, 0)

		r := mustOpen(t, path)
		r.Shrink(0.5)
		got := read(t, r, box, 16, 16, 2, 0, 0)
		require.Less(t, distance(t, want, got), 5.0, format)
		_, err := r.Keep()
		require.NoError(t, err)
		require.Equal(t, got, read(t, r, box, 16, 16, 2, 0, 0), format)
	}
}
