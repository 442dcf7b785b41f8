// Resizing a grid of position embeddings, as PyTorch's bicubic interpolate does with align_corners off.

package model

import (
	"math"

	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/gomlx/core/graph"
)

// resizeGrid takes float32 [from, from, C] to [to, to, C].
func resizeGrid(x *graph.Node, to int, antialias bool) *graph.Node {
	from, channels := x.Shape().Dim(0), x.Shape().Dim(2)
	if from == to {
		return x
	}
	for range 2 { // each pass resizes the first axis, and swaps it with the second
		x = resizeRows(graph.Reshape(x, from, -1), to, antialias)
		x = graph.Transpose(graph.Reshape(x, to, -1, channels), 0, 1)
	}
	return x
}

// resizeRows takes float32 [from, C] to [to, C].
func resizeRows(x *graph.Node, to int, antialias bool) *graph.Node {
	from := x.Shape().Dim(0)
	if from == to {
		return x
	}
	return graph.Einsum("of,fc->oc", graph.ConstAsDType(x.Graph(), dtypes.Float32, bicubic(from, to, antialias)), x)
}

// bicubic is the matrix [to, from] that resizes one axis. PyTorch's two forms differ in three ways: the antialiased
// one has a softer kernel, widens it to shrink, and leaves out the taps beyond the ends in place of repeating the ends.
func bicubic(from, to int, antialias bool) [][]float64 {
	scale, a, spread := float64(from)/float64(to), -0.75, 1.0
	if antialias {
		a, spread = -0.5, max(scale, 1)
	}
	rows := make([][]float64, to)
	for i := range rows {
		row, centre, sum := make([]float64, from), (float64(i)+0.5)*scale-0.5, 0.0
		for tap := int(math.Ceil(centre - 2*spread)); float64(tap) < centre+2*spread; tap++ {
			inside := min(max(tap, 0), from-1)
			if antialias && inside != tap {
				continue
			}
			w := cubicKernel(a, math.Abs(float64(tap)-centre)/spread)
			row[inside] += w
			sum += w
		}
		for j := range row {
			row[j] /= sum
		}
		rows[i] = row
	}
	return rows
}

// cubicKernel is Keys' kernel, for a distance x from 0 to 2.
func cubicKernel(a, x float64) float64 {
	if x < 1 {
		return ((a+2)*x-(a+3))*x*x + 1
	}
	return a * (((x-5)*x+8)*x - 4)
}
