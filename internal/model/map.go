// Activations that have a place in time and space.

package model

import (
	"github.com/gomlx/gomlx/core/graph"

	"cate/internal/engine"
)

// Map is an activation [N, T, H, W, C]. It is held as a matrix with a row for each pixel, since most layers treat all
// pixels alike.
type Map struct {
	Rows       *graph.Node // [N·T·H·W, C]
	N, T, H, W int
	Stream     int  // of a stage's output, from 0, if the encoder has several side by side
	Frozen     bool // the stage is a backbone's
}

// MapOf holds x [N, T, H, W, C] as a map.
func MapOf(x *graph.Node) Map {
	d := x.Shape().Dimensions
	return Map{Rows: graph.Reshape(x, -1, d[4]), N: d[0], T: d[1], H: d[2], W: d[3]}
}

// Channels is C.
func (m Map) Channels() int { return m.Rows.Shape().Dim(1) }

// With returns a map of the same pixels that holds other rows.
func (m Map) With(rows *graph.Node) Map {
	m.Rows = rows
	return m
}

// OverFrames applies f to the frames [N·T, H, W, C]. f may change their size and their channels.
func (m Map) OverFrames(f func(frames *graph.Node) *graph.Node) Map {
	y := f(graph.Reshape(m.Rows, m.N*m.T, m.H, m.W, -1))
	m.H, m.W = y.Shape().Dim(1), y.Shape().Dim(2)
	return m.With(graph.Reshape(y, -1, y.Shape().Dim(3)))
}

// Mean averages over time and space, to float32 [N, C].
func (m Map) Mean() *graph.Node {
	return graph.ReduceMean(graph.Reshape(engine.Float32(m.Rows), m.N, -1, m.Channels()), 1)
}

// subsample keeps the pixels that a 1×1 convolution with this stride would read.
func (m Map) subsample(stride int) Map {
	if stride == 1 {
		return m
	}
	all, some := graph.AxisRange(), graph.AxisRange().Stride(stride)
	return m.OverFrames(func(frames *graph.Node) *graph.Node { return graph.Slice(frames, all, some, some) })
}
