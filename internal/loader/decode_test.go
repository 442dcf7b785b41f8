package loader

import (
	"testing"

	"github.com/stretchr/testify/require"

	"cate/internal/config"
	"cate/internal/dataset"
	"cate/internal/video"
)

func TestALongRecordingIsNeverKeptEvenIfItFits(t *testing.T) {
	items := []dataset.Item{
		{Info: video.Info{Frames: 60, Width: 8, Height: 8, FPS: 30, Seconds: 2}},
		{Info: video.Info{Frames: 108000, Width: 8, Height: 8, FPS: 30, Seconds: 3600}},
	}
	d := newDecoder(Instances(items, config.Clip{Frames: 8, Stride: 4, FPS: 30}), 0, 1<<30)
	require.Len(t, d.kept, 1)
	require.Contains(t, d.kept, &items[0])
}
