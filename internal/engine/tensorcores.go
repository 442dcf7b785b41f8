// The stem's two operations, rewritten for XLA on a GPU.

package engine

import (
	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/gomlx/core/graph"
)

// spaceToDepthConv is the 7×7 convolution at stride 2 over 3 channels, as a 4×4 one at stride 1 over 16, which
// tensor cores can use: each 2×2 square of pixels, with a fourth channel of zeros, becomes one pixel.
// x must be data: GoMLX misplaces the input's gradient under a kernel of even size.
func spaceToDepthConv(x, kernel *graph.Node) *graph.Node {
	n, h, w, out := x.Shape().Dim(0), x.Shape().Dim(1), x.Shape().Dim(2), kernel.Shape().Dim(3)
	zero := graph.ScalarZero(x.Graph(), x.DType())
	none, before, after := graph.PadAxis{}, graph.PadAxis{Start: 1}, graph.PadAxis{End: 1}
	x = graph.Pad(graph.StopGradient(x), zero, none, graph.PadAxis{End: h % 2}, graph.PadAxis{End: w % 2}, after)
	h, w = (h+1)/2, (w+1)/2
	x = graph.Reshape(graph.Transpose(graph.Reshape(x, n, h, 2, w, 2, 4), 2, 3), n, h, w, 16)
	kernel = graph.Pad(kernel, zero, before, before, after, none)
	kernel = graph.Reshape(graph.Transpose(graph.Reshape(kernel, 4, 2, 4, 2, 4, out), 1, 2), 4, 4, 16, out)
	return convolve(x, kernel, 1, [][2]int{{2, 1}, {2, 1}})
}

// maxPoolBySelects keeps which tap won as one byte, and routes the gradient with selects. XLA fuses each direction
// into one pass, whereas its own gradient of a pool searches the input again and scatters.
func maxPoolBySelects(x *graph.Node) *graph.Node {
	g, h, w := x.Graph(), x.Shape().Dim(1), x.Shape().Dim(2)
	spanH, spanW := (h-1)/2*2+1, (w-1)/2*2+1 // from a tap's first place to its last
	all, none := graph.AxisRange(), graph.PadAxis{}
	var winner *graph.Node
	return WithGradient(x,
		func(x *graph.Node) (best *graph.Node) {
			border := graph.PadAxis{Start: 1, End: 1}
			x = graph.Pad(x, graph.Infinity(g, x.DType(), -1), none, border, border, none)
			for tap := range 9 {
				rows := graph.AxisRange(tap/3, tap/3+spanH).Stride(2)
				columns := graph.AxisRange(tap%3, tap%3+spanW).Stride(2)
				value := graph.Slice(x, all, rows, columns, all)
				index := graph.BroadcastToDims(graph.Scalar(g, dtypes.Int8, tap), value.Shape().Dimensions...)
				if tap > 0 {
					better := graph.GreaterThan(value, best)
					value, index = graph.Where(better, value, best), graph.Where(better, index, winner)
				}
				best, winner = value, index
			}
			return best
		},
		func(_, dy *graph.Node) *graph.Node {
			zero := graph.ScalarZero(g, dy.DType())
			dx := zero
			for tap := range 9 {
				share := graph.Where(graph.Equal(winner, graph.Scalar(g, dtypes.Int8, tap)), dy, zero)
				rows := graph.PadAxis{Start: tap / 3, End: h + 2 - spanH - tap/3, Interior: 1}
				columns := graph.PadAxis{Start: tap % 3, End: w + 2 - spanW - tap%3, Interior: 1}
				dx = graph.Add(dx, graph.Pad(share, zero, none, rows, columns, none))
			}
			return graph.Slice(dx, all, graph.AxisRange(1, h+1), graph.AxisRange(1, w+1), all)
		})
}
