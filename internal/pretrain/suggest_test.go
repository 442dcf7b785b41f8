package pretrain

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"cate/internal/config"
	"cate/internal/dataset"
	"cate/internal/loader"
	"cate/internal/video"
)

func suggested(t *testing.T, videos, frames int, gpu bool) config.Settings {
	info := video.Info{Frames: frames, Width: 88, Height: 120, FPS: 20, Seconds: float64(frames) / 20}
	s, _ := Suggest(slices.Repeat([]dataset.Item{{Info: info}}, videos), gpu)
	require.NoError(t, s.Check())
	return s
}

func TestTheDefaultRecipeSuitsTheSetAndTheDevice(t *testing.T) {
	require.Equal(t, config.Fast(), suggested(t, 431, 67, false), "a set like UTD-MHAD")
	require.Equal(t, 300, suggested(t, 5, 67, false).Steps)
	require.Equal(t, 8000, suggested(t, paperScale, 67, false).Steps)
	require.Equal(t, 1, suggested(t, 431, 12, false).Stride)
	require.Equal(t, 64, suggested(t, 431, 67, true).Size)

	paper, err := config.Preset("ssv2")
	require.NoError(t, err)
	require.Equal(t, paper, suggested(t, paperScale, 48, true))

	images := suggested(t, 431, 1, false)
	require.Zero(t, images.Motion, "an image has none")
	require.Equal(t, []string{"crop"}, images.Encode)
}

func TestOnlyTheFastPresetDepartsFromThePapersMethod(t *testing.T) {
	for _, name := range config.Presets {
		s, err := config.Preset(name)
		require.NoError(t, err)
		require.Equal(t, name != "fast", s.Views == 2 && s.Motion == 0, name)
	}
}

func TestTheDefaultClipIsAsLongAtAnyRateAboveThirty(t *testing.T) {
	seconds := func(fps float64) float64 {
		items := []dataset.Item{{Info: video.Info{Frames: int(2 * fps), FPS: fps, Seconds: 2}}}
		s, _ := Suggest(items, false)
		s, err := config.Resolve(config.Request{Default: s, FPS: loader.DefaultFPS(items)})
		require.NoError(t, err)
		return loader.ClipSeconds(s.Clip)
	}
	for _, fps := range []float64{50, 60, 240, 1000} {
		require.Equal(t, seconds(30), seconds(fps))
	}
}
