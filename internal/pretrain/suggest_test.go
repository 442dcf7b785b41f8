package pretrain

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"cate/internal/augment"
	"cate/internal/config"
	"cate/internal/dataset"
	"cate/internal/loader"
	"cate/internal/video"
)

func itemsOf(videos, frames int, fps float64) []dataset.Item {
	info := video.Info{Frames: frames, Width: 88, Height: 120, FPS: fps, Seconds: float64(frames) / fps}
	return slices.Repeat([]dataset.Item{{Info: info}}, videos)
}

func resolved(t *testing.T, items []dataset.Item, gpu bool, r config.Request) config.Settings {
	r.Default, _ = Suggest(items, gpu, r)
	s, err := config.Resolve(r)
	require.NoError(t, err)
	return s
}

func suggested(t *testing.T, videos, frames int, gpu bool) config.Settings {
	return resolved(t, itemsOf(videos, frames, 20), gpu, config.Request{})
}

func changing(text string) config.Request {
	return config.Request{Configure: func(s *config.Settings) error { return s.Apply("test", []byte(text)) }}
}

func TestTheDefaultRecipeSuitsTheSetAndTheDevice(t *testing.T) {
	flow, got := config.Flow(), suggested(t, 431, 67, false)
	flow.Steps = got.Steps
	require.Equal(t, flow, got, "a set like UTD-MHAD")
	require.Equal(t, 300, suggested(t, 5, 67, false).Steps)
	require.Greater(t, got.Steps, 300)
	require.Equal(t, 8000, suggested(t, paperScale, 67, false).Steps)
	require.Equal(t, 1, suggested(t, 431, 12, false).Stride)
	require.Equal(t, 1, resolved(t, itemsOf(431, 67, 10), false, config.Request{}).Stride, "frames are far apart")

	paper, err := config.Preset("ssv2")
	require.NoError(t, err)
	require.Equal(t, paper, suggested(t, paperScale, 48, true))

	images := suggested(t, 431, 1, false)
	require.Zero(t, images.Motion, "an image has none")
	require.Equal(t, []string{"crop"}, images.Encode)
}

func TestTheDefaultClipLeavesRoomForATimeShift(t *testing.T) {
	require.Equal(t, 2, suggested(t, 10, 2, false).Frames, "flow needs two")
	for frames := 3; frames < 80; frames++ {
		s := suggested(t, 10, frames, false)
		require.GreaterOrEqual(t, s.Frames, 2)
		require.Less(t, (s.Frames-1)*s.Stride+1, frames)
	}
}

func TestAResNetStartsFromThePresetFast(t *testing.T) {
	items, fast := itemsOf(431, 67, 20), config.Fast()
	named := changing("architecture: resnet")
	require.Equal(t, fast, resolved(t, items, false, named))
	require.Equal(t, fast, resolved(t, items, false, changing("motion: 0.9")))
	require.Equal(t, fast, resolved(t, items, false, config.Request{Init: &fast}))
	require.Equal(t, 1, resolved(t, itemsOf(431, 12, 20), false, named).Stride)
	require.Equal(t, 64, resolved(t, items, true, named).Size)
}

func TestTwoStreamsStartFromThePresetFlow(t *testing.T) {
	items, usual := itemsOf(431, 67, 20), suggested(t, 431, 67, false)
	for _, r := range []config.Request{changing("motion: 0"), changing("optimiser: adamw"), {Init: &usual}} {
		require.Equal(t, usual, resolved(t, items, false, r))
	}
	usual.Motion = 0.5
	require.Equal(t, usual, resolved(t, items, false, changing("{architecture: two-stream, motion: 0.5}")))
}

func TestAnotherOptimiserGetsTheRateThatSuitsIt(t *testing.T) {
	items := itemsOf(431, 67, 20)
	for _, name := range []string{"lars", "nesterov", config.Auto} {
		s := resolved(t, items, false, changing("optimiser: "+name))
		require.Equal(t, config.TwoStream, s.Architecture)
		require.Equal(t, config.Fast().LR, s.LR)
	}
	require.Equal(t, 2.0, resolved(t, items, false, changing("{optimiser: lars, lr: 2}")).LR)
}

func TestEncodingColourTurnsJitterOn(t *testing.T) {
	s := resolved(t, itemsOf(431, 67, 20), false, changing("encode: [time, colour]"))
	_, err := augment.New(s)
	require.NoError(t, err)
}

func TestOnlyFlowAndFastDepartFromThePapersMethod(t *testing.T) {
	for _, name := range config.Presets {
		s, err := config.Preset(name)
		require.NoError(t, err)
		papers := s.Views == 2 && s.Motion == 0 && s.Architecture == config.ResNet && s.Decorrelate == 0
		require.Equal(t, name != "flow" && name != "fast", papers, name)
	}
}

func TestTheDefaultClipIsAsLongAtAnyRateAboveThirty(t *testing.T) {
	seconds := func(fps float64) float64 {
		items := []dataset.Item{{Info: video.Info{Frames: int(2 * fps), FPS: fps, Seconds: 2}}}
		return loader.ClipSeconds(resolved(t, items, false, config.Request{FPS: loader.DefaultFPS(items)}).Clip)
	}
	for _, fps := range []float64{50, 60, 240, 1000} {
		require.Equal(t, seconds(30), seconds(fps))
	}
}
