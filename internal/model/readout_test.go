package model

import (
	"math"
	"testing"

	"github.com/gomlx/gomlx/core/graph"
	"github.com/stretchr/testify/require"

	"cate/internal/config"
	"cate/internal/engine"
	"cate/internal/tensor"
)

func TestGridsOfThePresets(t *testing.T) {
	shapes := func(s config.Settings) (all [][5]int) {
		grids, err := GridsOf(s)
		require.NoError(t, err)
		for _, g := range grids {
			all = append(all, [5]int{g.Frames, g.Side, g.Channels, g.Stream, g.Stage})
		}
		return all
	}
	require.Equal(t, [][5]int{
		{11, 4, 64, 0, 0}, {11, 4, 128, 0, 1}, {11, 2, 256, 0, 2}, {11, 1, 512, 0, 3},
	}, shapes(config.Fast()))
	paper, err := config.Preset("kinetics")
	require.NoError(t, err)
	require.Equal(t, [][5]int{
		{16, 2, 256, 0, 0}, {16, 2, 512, 0, 1}, {16, 1, 1024, 0, 2}, {16, 1, 2048, 0, 3},
	}, shapes(paper))
	require.Equal(t, [][5]int{
		{8, 4, 24, 0, 0}, {8, 4, 64, 0, 1}, {8, 4, 128, 0, 2}, {1, 4, 24, 1, 0}, {1, 4, 32, 1, 1}, {1, 4, 64, 1, 2},
	}, shapes(config.Flow()))
}

func TestADescriptionIsItsPlainForm(t *testing.T) {
	const windows, frames, side, channels = 3, 5, 8, 2
	const cell = side / 4
	x := noise(0.2, windows*frames*side*side, channels)
	spans := tensor.Tensor{Dims: []int{windows, 2}, Data: []float32{0, 0.2, 0.1, 0.3, 0.8, 1.13}} // a gap, and a loop
	got := onCPU(t, tensor.Named{"x": x, "spans": spans}, func(_ Scope, in engine.Nodes) engine.Nodes {
		pooled, grids := Pool([]Map{MapOf(graph.Reshape(in["x"], windows, frames, side, side, channels))})
		return engine.Nodes{"description": grids.Describe(pooled, in["spans"])}
	})["description"]

	var sums, weights [1 + Parts][4 * 4 * channels]float64
	for at, v := range x.Data {
		c, column, row := at%channels, at/channels%side, at/channels/side%side
		frame, window := at/channels/side/side%frames, at/channels/side/side/frames
		from, to := float64(spans.Data[2*window]), float64(spans.Data[2*window+1])
		_, time := math.Modf(from + (to-from)*(float64(frame)+0.5)/frames)
		for p := range 1 + Parts {
			weight := 1.0
			if p > 0 {
				weight = max(1-math.Abs(min(max(time*Parts-0.5, 0), Parts-1)-float64(p-1)), 1e-6)
			}
			k := (row/cell*4+column/cell)*channels + c
			sums[p][k] += weight * float64(v)
			weights[p][k] += weight
		}
	}
	root := func(p, k int) float64 {
		return math.Copysign(math.Sqrt(math.Abs(sums[p][k]/weights[p][k])), sums[p][k])
	}
	var want []float64
	for p := range 1 + Parts {
		for k := range sums[p] {
			want = append(want, root(p, k)-float64(min(p, 1))*root(0, k))
		}
	}
	require.Len(t, got.Data, len(want)+2, "the pairs come last")
	require.InDeltaSlice(t, want, got.Data[:len(want)], 2e-3) // a root magnifies rounding near 0
}
