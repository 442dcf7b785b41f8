// The registry, and an architecture that is written with the exported layers alone.

package model_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/gomlx/gomlx/core/graph"
	"github.com/stretchr/testify/require"

	"cate/internal/config"
	"cate/internal/engine"
	"cate/internal/model"
)

func init() {
	width := func(e config.Encoder) int { return e.Width }
	model.Register(model.Architecture{Name: "placed", Maps: placed, Features: width})
	model.Register(model.Architecture{Name: "twin", Maps: placed, Features: width})
	model.Register(model.Architecture{Name: "mistaken", Maps: placed, Features: func(config.Encoder) int { return 1 }})
}

// placed has a weight for each pixel of a clip, as a ViT has for each patch.
func placed(s model.Scope, e config.Encoder, clips model.Map) []model.Map {
	x := s.In("norm").ConvNormReLU(clips, s.In("conv").Kernel(3, e.Width, 3, 1), 2)
	places := s.Param("places", model.Normal(1), 1, x.T*x.H*x.W, e.Width)
	tokens := graph.Add(graph.Reshape(x.Rows, x.N, -1, e.Width), places)
	return []model.Map{x, x.With(s.In("attention").Attention(graph.Reshape(tokens, -1, e.Width), x.N, 2))}
}

func settingsOf(architecture string) config.Settings {
	s := config.Small()
	s.Architecture, s.Frames, s.Size, s.Width = architecture, 3, 8, 4
	return s
}

func untrained(t *testing.T, s config.Settings) *model.File {
	spec, err := model.EncoderSpec(s)
	require.NoError(t, err)
	return &model.File{Settings: s, Weights: spec.Init(1)}
}

func TestAnotherArchitectureIsSavedLoadedAndRun(t *testing.T) {
	path := filepath.Join(t.TempDir(), model.FileName)
	require.NoError(t, untrained(t, settingsOf("placed")).Save(path))
	f, err := model.Load(path)
	require.NoError(t, err)
	require.Equal(t, []int{1, 3 * 4 * 4, 4}, f.Weights["encoder.places"].Dims)

	device, err := engine.Open(engine.Options{Device: "cpu"})
	require.NoError(t, err)
	defer device.Close()
	encoder, err := model.Freeze(device, f)
	require.NoError(t, err)
	features, err := encoder.Features(make([]byte, 3*encoder.ClipBytes()))
	require.NoError(t, err)
	require.Len(t, features, 3*model.Features(f.Settings.Encoder))
}

func TestTheResNetGivesAMapForEachStage(t *testing.T) {
	s := config.Fast()
	var shapes [][]int
	_, err := model.Declare(func(scope model.Scope, zeros func(...int) *graph.Node) *graph.Node {
		stages := model.Maps(scope, s.Encoder, zeros(model.ClipDims(s.Clip, 2)...))
		for _, m := range stages {
			shapes = append(shapes, []int{m.N, m.T, m.H, m.W, m.Channels()})
		}
		return stages[0].Rows
	})
	require.NoError(t, err)
	require.Equal(t, [][]int{{2, 11, 8, 8, 64}, {2, 11, 4, 4, 128}, {2, 11, 2, 2, 256}, {2, 11, 1, 1, 512}}, shapes)
}

func TestAnUnknownArchitectureIsRefusedWithThoseThatExist(t *testing.T) {
	require.Subset(t, model.Architectures(), []string{"mistaken", "placed", "resnet", "twin", "two-stream"})
	want := `unknown architecture "other": choose from ` + strings.Join(model.Architectures(), ", ")
	f := untrained(t, settingsOf(config.ResNet))
	f.Settings.Architecture = "other"
	require.Zero(t, model.Features(f.Settings.Encoder))
	require.Zero(t, model.Features(config.Encoder{}))

	_, err := model.EncoderSpec(f.Settings)
	require.EqualError(t, err, want)
	_, err = model.CostOf(f.Settings)
	require.EqualError(t, err, want)

	path := filepath.Join(t.TempDir(), model.FileName)
	require.NoError(t, f.Save(path))
	_, err = model.Load(path)
	require.EqualError(t, err, path+": "+want)
}

func TestMistakesInAnArchitectureAreNamed(t *testing.T) {
	_, err := model.EncoderSpec(settingsOf("mistaken"))
	require.ErrorContains(t, err, `"mistaken" must end in a map of 1 channels`)

	resNet, err := model.ArchitectureOf(config.Encoder{})
	require.NoError(t, err)
	require.PanicsWithValue(t, `the architecture "resnet" is registered twice`, func() { model.Register(resNet) })
	require.Panics(t, func() { model.Register(model.Architecture{Name: "empty"}) })

	for want, build := range map[string]func(model.Scope) *graph.Node{
		"weight is 3×3×3": func(s model.Scope) *graph.Node { return s.Kernel(1, 1, 3, 3) },
		"weight is 1×2×2": func(s model.Scope) *graph.Node { return s.Kernel(1, 1, 1, 2) },
		"two shapes": func(s model.Scope) *graph.Node {
			return graph.Add(s.Kernel(1, 1, 1, 1), s.Kernel(1, 2, 1, 1))
		},
	} {
		_, err := model.Declare(func(s model.Scope, _ func(...int) *graph.Node) *graph.Node { return build(s) })
		require.ErrorContains(t, err, want)
	}
}

func TestTheArchitectureIsPartOfAModelsID(t *testing.T) {
	one, other := untrained(t, settingsOf("placed")), untrained(t, settingsOf("twin"))
	require.Equal(t, one.Weights, other.Weights)
	require.NotEqual(t, one.ID(), other.ID())

	const released = "6fee70cf3a68188072a6d1cd22f4aab6" // indexes hold such IDs
	for _, name := range []string{config.ResNet, ""} {
		f := model.File{Settings: settingsOf(name)}
		require.Equal(t, released, f.ID())
	}
}
