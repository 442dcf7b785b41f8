package model

import (
	"slices"
	"testing"

	"github.com/gomlx/gomlx/core/graph"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"

	"cate/internal/engine"
	"cate/internal/tensor"
)

func TestShrinkingTakesTheMeanOfEachArea(t *testing.T) {
	const n, c = 2, 3
	for _, sides := range [][2]int{{12, 4}, {9, 8}, {11, 4}, {4, 8}, {5, 5}} {
		old, side := sides[0], sides[1]
		x := noise(0, n*old*old, c)
		x.Dims = []int{n, old, old, c}
		got := onCPU(t, tensor.Named{"x": x}, func(_ Scope, in engine.Nodes) engine.Nodes {
			return engine.Nodes{"y": shrink(in["x"], side)}
		})["y"]
		want, fine := make([]float32, n*side*side*c), old*side // each pixel of either image is whole ones of this
		for at := range n * fine * fine * c {
			image, row, column, channel := at/c/fine/fine, at/c/fine%fine, at/c%fine, at%c
			from := x.Data[((image*old+row/side)*old+column/side)*c+channel]
			want[((image*side+row/old)*side+column/old)*c+channel] += from / float32(old*old)
		}
		require.Equal(t, []int{n, side, side, c}, got.Dims)
		require.InDeltaSlice(t, want, got.Data, 1e-5, sides)
	}
}

func TestPlacesAreWeighedByHowMuchTheyChange(t *testing.T) {
	clips := tensor.Tensor{Dims: []int{2, 3, 4, 4, 1}, Data: make([]float32, 2*3*16)}
	clips.Data[16+3] = 1 // in the first clip, a pixel at the top right flashes; the second is still
	got := onCPU(t, tensor.Named{"clips": clips}, func(_ Scope, in engine.Nodes) engine.Nodes {
		ones := graph.BroadcastToDims(graph.Const(in["clips"].Graph(), float32(1)), 2, 1, 2, 2, 1)
		return engine.Nodes{"weights": weighByChange(MapOf(ones), in["clips"]).Rows}
	})["weights"]
	require.InDeltaSlice(t, []float32{0, 4, 0, 0, 1, 1, 1, 1}, got.Data, 1e-3)
}

func TestAPatchMatchesTheNeighbourThatItMovesTo(t *testing.T) {
	const side, c, right, below = 4, 256, 5, 7
	scene := noise(0, side*side+1, c).Data
	frame := func(thingAt int) []float32 {
		patches := slices.Clone(scene[c:])
		copy(patches[thingAt*c:], scene[:c])
		return patches
	}
	clips := tensor.Tensor{
		Dims: []int{3, 2, side, side, c},
		Data: slices.Concat(frame(5), frame(6), frame(5), frame(9), frame(5), frame(5)),
	}
	got := onCPU(t, tensor.Named{"clips": clips}, func(_ Scope, in engine.Nodes) engine.Nodes {
		return engine.Nodes{"matches": matchPatches(MapOf(in["clips"])).Rows}
	})["matches"]
	ofThing := func(clip int) []float64 { return doubles(got.Data[(clip*side*side+5)*9:][:9]) }
	require.Equal(t, right, floats.MaxIdx(ofThing(0)))
	require.Equal(t, below, floats.MaxIdx(ofThing(1)))
	require.InDeltaSlice(t, make([]float64, 9), ofThing(2), 0.05)
}
