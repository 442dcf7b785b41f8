package videotest

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"cate/internal/video"
)

func TestCounterFramesTellTheirNumber(t *testing.T) {
	path := filepath.Join(t.TempDir(), "counter.mp4")
	Counter(t, path, video.WriteOptions{Width: 32, Height: 24, FPS: 30}, 70)
	r, err := video.Open(path)
	require.NoError(t, err)
	defer r.Close()
	for frame := range 70 {
		cut := video.Cut{Frame: frame, Box: video.Box{W: 1, H: 1}, Width: 4, Height: 4, RGB: make([]byte, 48)}
		require.NoError(t, r.Read([]video.Cut{cut}))
		require.Equal(t, frame%64, FrameOf(cut.RGB))
	}
}
