// Convolutions over time and space at once. Each is a 2D convolution of frames that hold their neighbours as channels.

package model

import "github.com/gomlx/gomlx/core/graph"

// stackedKernel declares a convolution's weight [out, in, taps, side, side], and returns it as the Kernel
// [side, side, taps·in, out] that Convolve applies to stacked frames.
func (s Scope) stackedKernel(in, out, taps, side int) *graph.Node {
	w := graph.TransposeAllAxes(graph.Reshape(s.convWeight(in, out, taps, side), out, in, taps, side*side), 3, 2, 1, 0)
	return graph.Reshape(w, side, side, taps*in, out)
}

// stacked keeps one frame in every stride, and gives it the channels of the taps frames around it, earliest first.
// Frames beyond the clip's ends are zero.
func (m Map) stacked(taps, stride int) Map {
	if taps == 1 && stride == 1 {
		return m
	}
	frames := graph.Reshape(m.Rows, m.N, m.T, m.H*m.W, -1)
	if taps > 1 {
		none := graph.PadAxis{}
		zero := graph.ScalarZero(frames.Graph(), frames.DType())
		frames = graph.Pad(frames, zero, none, graph.PadAxis{Start: taps / 2, End: taps / 2}, none, none)
	}
	shifted := make([]*graph.Node, taps)
	for tap := range taps {
		shifted[tap] = graph.SliceAxis(frames, 1, graph.AxisRange(tap, tap+m.T).Stride(stride))
	}
	m.T = shifted[0].Shape().Dim(1)
	return m.With(graph.Reshape(graph.Concatenate(shifted, 3), -1, taps*m.Channels()))
}
