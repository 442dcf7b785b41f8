// The transformers over patches. test/interop checks their features against transformers' and timm's.

package model

import (
	"math"
	"slices"
	"testing"

	"github.com/gomlx/gomlx/core/graph"
	"github.com/stretchr/testify/require"

	"cate/internal/config"
	"cate/internal/engine"
	"cate/internal/tensor"
)

func patchSettings(architecture string) config.Settings {
	s := config.Small()
	s.Architecture, s.Width, s.Frames, s.Size, s.Motion = architecture, 8, 5, 18, 0
	s.Details = config.Details{"patch": 4, "grid": 3}
	return s
}

func TestTransformersGiveFourMapsOfPatchesAndThenTheirFeatures(t *testing.T) {
	for architecture, want := range map[string][][]int{
		ViT:      append(slices.Repeat([][]int{{2, 5, 4, 4, 8}}, 4), []int{2, 5, 1, 1, 8}),
		VideoMAE: append(slices.Repeat([][]int{{2, 2, 4, 4, 8}}, 4), []int{2, 1, 1, 1, 8}),
	} {
		settings := patchSettings(architecture)
		var got [][]int
		_, err := Declare(func(s Scope, zeros func(...int) *graph.Node) *graph.Node {
			stages := Maps(s, settings.Encoder, zeros(ClipDims(settings.Clip, 2)...))
			for _, m := range stages {
				got = append(got, []int{m.N, m.T, m.H, m.W, m.Channels()})
			}
			return FeaturesOf(stages)
		})
		require.NoError(t, err)
		require.Equal(t, want, got)

		spec, err := EncoderSpec(settings)
		require.NoError(t, err)
		settings.Frames, settings.Size = 2, 40
		other, err := EncoderSpec(settings)
		require.NoError(t, err)
		require.NoError(t, other.Check(spec.Init(1)), "one set of weights takes any clip")
	}
}

func TestSettingsThatATransformerCannotTakeAreNamed(t *testing.T) {
	for want, change := range map[string]func(*config.Settings){
		"width (6) must be a multiple of the detail heads (4)": func(s *config.Settings) { s.Width = 6 },
		"size (18) must be at least the detail patch (32)":     func(s *config.Settings) { s.Details["patch"] = 32 },
		"frames (1, after any motion) must be at least the detail tubelet (2)": func(s *config.Settings) {
			s.Frames, s.Motion = 2, 0.5
		},
	} {
		s := patchSettings(VideoMAE)
		change(&s)
		_, err := EncoderSpec(s)
		require.EqualError(t, err, want)
	}
}

// The expected rows are PyTorch's, from interpolate on an identity matrix.
func TestBicubicIsPyTorchs(t *testing.T) {
	require.InDeltaSlice(t, []float64{0.22656, 0.87891, -0.10547, 0, 0}, bicubic(5, 2, false)[0], 1e-5)
	require.InDeltaSlice(t, []float64{0.3471, 0.41562, 0.23941, 0.02916, -0.03128}, bicubic(5, 2, true)[0], 1e-5)
	require.InDeltaSlice(t, []float64{1.10933, -0.10933, 0}, bicubic(3, 7, false)[0], 1e-5)
	require.InDeltaSlice(t, []float64{1.09615, -0.09615, 0}, bicubic(3, 7, true)[0], 1e-5)
}

func TestSinusoidsCountPatchesThroughTheClip(t *testing.T) {
	const steps, grid, width = 8, 14, 6
	in := tensor.Named{"rows": noise(0, steps*grid*grid, width)}
	got := onCPU(t, in, func(_ Scope, in engine.Nodes) engine.Nodes {
		return engine.Nodes{"table": sinusoids(Map{Rows: in["rows"], N: 1, T: steps, H: grid, W: grid}, grid)}
	})["table"].Data
	var want []float64
	for position := range steps * grid * grid {
		for pair := range width / 2 {
			sin, cos := math.Sincos(float64(position) / math.Pow(10000, float64(2*pair)/width))
			want = append(want, sin, cos)
		}
	}
	require.InDeltaSlice(t, want, got, 1e-6)
}

func TestSinusoidsAreResizedAsAGridIs(t *testing.T) {
	const grid, side, width = 7, 4, 6
	out := onCPU(t, tensor.Named{"rows": noise(0, 1, width)}, func(_ Scope, in engine.Nodes) engine.Nodes {
		table := func(side int) *graph.Node {
			places := sinusoids(Map{Rows: in["rows"], N: 1, T: 1, H: side, W: side}, grid)
			return graph.Reshape(places, side, side, width)
		}
		return engine.Nodes{"want": resizeGrid(table(grid), side, true), "got": table(side)}
	})
	require.InDeltaSlice(t, out["want"].Data, out["got"].Data, 1e-5)
}
