// Fixed filters on planes [..., H, W] of float32, for what an encoder measures before its first learnt layer.

package model

import (
	"math"
	"slices"

	"github.com/gomlx/gomlx/core/graph"

	"cate/internal/engine"
)

// resample gives planes of side × side. Each new pixel is a Gaussian mean, whose deviation is blur new pixels.
func resample(x *graph.Node, side int, blur float64) *graph.Node {
	dims := x.Shape().Clone().Dimensions
	old := dims[len(dims)-1]
	weights := make([][]float32, old)
	for i := range weights {
		weights[i] = make([]float32, side)
	}
	for j := range side {
		column, sum := make([]float64, old), 0.0
		for i := range column {
			distance := ((float64(i)+0.5)*float64(side)/float64(old) - float64(j) - 0.5) / blur
			if math.Abs(distance) < 6 { // beyond, weights would reach the denormal numbers, which are slow
				column[i] = math.Exp(-distance * distance / 2)
			}
			sum += column[i]
		}
		for i, w := range column {
			weights[i][j] = float32(w / sum)
		}
	}
	filter := graph.Const(x.Graph(), weights)
	for _, rows := range []int{old, side} { // across, and then down
		x = engine.MatMul(graph.Reshape(x, -1, old), filter)
		x = graph.Transpose(graph.Reshape(x, -1, rows, side), 1, 2)
	}
	dims[len(dims)-2], dims[len(dims)-1] = side, side
	return graph.Reshape(x, dims...)
}

// slopes gives the change from one pixel to the next, across and down, by central differences.
func slopes(x *graph.Node) (across, down *graph.Node) {
	side := x.Shape().Dim(-1)
	weights := make([][]float32, side)
	for i := range weights {
		weights[i] = make([]float32, side)
	}
	for j := range side {
		weights[min(j+1, side-1)][j] += 0.5
		weights[max(j-1, 0)][j] -= 0.5
	}
	filter := graph.Const(x.Graph(), weights)
	slope := func(x *graph.Node) *graph.Node {
		return graph.Reshape(engine.MatMul(graph.Reshape(x, -1, side), filter), -1, side, side)
	}
	planes := graph.Reshape(x, -1, side, side)
	across, down = slope(planes), graph.Transpose(slope(graph.Transpose(planes, 1, 2)), 1, 2)
	return graph.Reshape(across, x.Shape().Dimensions...), graph.Reshape(down, x.Shape().Dimensions...)
}

// directions is how many are told apart.
const directions = 8

// byDirection gives [directions, ...]: how far the vectors (x, y) point in each direction, or 0 where they point away.
func byDirection(x, y *graph.Node) *graph.Node {
	units := make([][]float32, directions)
	for i := range units {
		sin, cos := math.Sincos(2 * math.Pi * float64(i) / directions)
		units[i] = []float32{float32(cos), float32(sin)}
	}
	vectors := graph.Concatenate([]*graph.Node{graph.Reshape(x, 1, -1), graph.Reshape(y, 1, -1)}, 0)
	along := graph.MaxScalar(engine.MatMul(graph.Const(x.Graph(), units), vectors), 0)
	return graph.Reshape(along, append([]int{directions}, x.Shape().Dimensions...)...)
}

// meanOver averages x over all but its first axes, and keeps its rank.
func meanOver(x *graph.Node, kept int) *graph.Node {
	dims, size := x.Shape().Clone().Dimensions, 1
	for i := kept; i < len(dims); i++ {
		dims[i], size = 1, size*dims[i]
	}
	return graph.Reshape(graph.ReduceMean(graph.Reshape(x, -1, size), 1), dims...)
}

// channelsLast joins stacks of planes [C, ...], and gives [..., C].
func channelsLast(stacks ...*graph.Node) *graph.Node {
	x := graph.Concatenate(stacks, 0)
	dims := x.Shape().Dimensions
	return graph.Reshape(graph.Transpose(graph.Reshape(x, dims[0], -1), 0, 1), slices.Concat(dims[1:], dims[:1])...)
}
