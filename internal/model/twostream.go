// An encoder for small sets, with motion and appearance side by side. Each stream starts with fixed measurements, which
// are its first stage, and learns two more stages from those. docs/method.md gives the reasons.

package model

import (
	"slices"

	"github.com/gomlx/gomlx/core/graph"

	"cate/internal/config"
	"cate/internal/engine"
)

func init() {
	Register(Architecture{
		Name: config.TwoStream, Maps: twoStream, Float32: true,
		Features: func(e config.Encoder) int { return 12 * e.Width },
	})
}

// A layer is a convolution over so many frames, or so many pixels a side, with batch norm and ReLU.
type layer struct{ taps, side int }

func twoStream(s Scope, e config.Encoder, clips Map) []Map {
	overTime, overSpace := layer{1, 1}, layer{1, 3}
	if e.Temporal {
		overTime.taps = 3
	}
	pixels := graph.Reshape(clips.Rows, clips.N, clips.T, clips.H, clips.W, 3)
	motion := MapOf(graph.ConvertDType(measureMotion(pixels), s.DType))
	near := s.In("motion", 1).stage(motion, 4*e.Width, 1, e.Blocks[0], overTime, overSpace)
	far := s.In("motion", 2).stage(near, 8*e.Width, 1, e.Blocks[1], overTime)

	middle := graph.SliceAxis(pixels, 1, graph.AxisRange(clips.T/2, clips.T/2+1))
	look := MapOf(graph.ConvertDType(measureLook(middle), s.DType))
	look.Stream = 1
	fine := s.In("look", 1).stage(look, 2*e.Width, 1, e.Blocks[2], overSpace)
	coarse := s.In("look", 2).stage(fine, 4*e.Width, 2, e.Blocks[3], overSpace)
	return []Map{motion, near, far, look, fine, coarse}
}

// stage applies a block of layers so many times. The first layer has the stride.
func (s Scope) stage(x Map, channels, stride, blocks int, block ...layer) Map {
	for i, l := range slices.Repeat(block, blocks) {
		x = s.In(i, "norm").ConvNormReLU(x, s.In(i, "conv").Kernel(x.Channels(), channels, l.taps, l.side), stride)
		stride = 1
	}
	return x
}

const (
	cellBlur = 0.45 // the deviation of a cell's mean, in cells
	// A clip's measurements are divided by their mean plus these, so that noise is not blown up where there is little.
	leastMotion, leastEdges = 0.025, 1e-4
	// These gains bring a stream's kinds of measurement to about one size.
	boundaryGain, edgeGain, levelGain = 1.3, 0.5, 0.3
	// An edge counts for a direction by how far the cosine between them is above this. Corners then stay apart from
	// curves.
	edgeTuning = 0.85
)

// measureMotion takes clips [N, T, S, S, 3] to [N, (T − 1)/2, S/8, S/8, 24]. For each direction, a cell has how much of
// the flow points that way, and how much the flow across and the flow down grow that way. Those two mark the boundaries
// of moving things, and are blind to a camera that pans or shakes.
func measureMotion(clips *graph.Node) *graph.Node {
	n, size := clips.Shape().Dim(0), clips.Shape().Dim(2)
	grey := engine.MatMul(graph.Reshape(clips, -1, 3), graph.Reshape(graph.Const(clips.Graph(), opponents[0]), 3, 1))
	u, v := opticalFlow(graph.Reshape(grey, n, -1, size, size), size/2)
	cells := func(x, y *graph.Node) *graph.Node { return resample(byDirection(x, y), size/8, cellBlur) }
	boundaries := graph.Concatenate([]*graph.Node{cells(slopes(u)), cells(slopes(v))}, 0)
	x := channelsLast(cells(u, v), graph.MulScalar(boundaries, boundaryGain))
	if steps := x.Shape().Dim(1) / 2; steps > 0 { // in pairs
		x = graph.Reshape(graph.SliceAxis(x, 1, graph.AxisRange(0, 2*steps)), n*steps, 2, -1)
		x = graph.Reshape(graph.ReduceMean(x, 1), n, steps, size/8, size/8, -1)
	}
	root := graph.Sqrt(graph.Div(x, graph.AddScalar(meanOver(x, 1), leastMotion)))
	return graph.Mul(root, graph.Sqrt(root)) // the power ¾ keeps the fastest thing from outweighing the rest
}

// opponents take RGB to brightness, and to two differences of colour whose direction is the hue.
var opponents = [][]float32{{0.299, 0.587, 0.114}, {1, -1, 0}, {0.577, 0.577, -1.154}}

// measureLook takes frames [N, 1, S, S, 3] to [N, 1, S/4, S/4, 24]. A cell has its edges by direction, its colour by
// hue, and how far its brightness is above each of several levels.
func measureLook(frames *graph.Node) *graph.Node {
	g, n, size := frames.Graph(), frames.Shape().Dim(0), frames.Shape().Dim(2)
	planes := graph.Split(graph.Einsum("oc,pc->op", graph.Const(g, opponents), graph.Reshape(frames, -1, 3)), 0, 3)
	for i, plane := range planes {
		planes[i] = graph.Reshape(plane, n, 1, size, size)
	}
	cells := func(x *graph.Node) *graph.Node { return channelsLast(resample(x, size/4, cellBlur)) }
	x, y := slopes(planes[0])
	steepness := graph.ExpandAxes(graph.Sqrt(graph.Add(graph.Square(x), graph.Square(y))), 0)
	edges := cells(graph.MaxScalar(graph.Sub(byDirection(x, y), graph.MulScalar(steepness, edgeTuning)), 0))
	edges = graph.Div(edges, graph.AddScalar(meanOver(edges, 1), leastEdges))

	levels := make([]float32, directions)
	for i := range levels {
		levels[i] = float32(i) / directions
	}
	above := graph.Sub(graph.ExpandAxes(planes[0], 0), graph.Reshape(graph.Const(g, levels), -1, 1, 1, 1, 1))
	return graph.Sqrt(graph.Concatenate([]*graph.Node{
		graph.MulScalar(edges, edgeGain),
		cells(byDirection(planes[1], planes[2])),
		graph.MulScalar(cells(graph.MaxScalar(above, 0)), levelGain),
	}, -1))
}
