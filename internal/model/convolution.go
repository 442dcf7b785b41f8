// Convolutions over a map. Each is 2D or a matrix product.

package model

import (
	"fmt"
	"math"

	"github.com/gomlx/gomlx/core/graph"

	"cate/internal/engine"
)

// Kernel declares a convolution's weight [out, in, t, side, side], and returns it as [t·side, side, in, out]. A kernel
// has odd sizes, and spans either time or space: t or side is 1.
func (s Scope) Kernel(in, out, t, side int) *graph.Node {
	if min(t, side) != 1 || t*side%2 == 0 {
		panic(fmt.Errorf("%sweight is %d×%d×%[3]d: a kernel has odd sizes, and spans time or space", s.prefix, t, side))
	}
	w := graph.Transpose(graph.Reshape(s.convWeight(in, out, t, side), out, in, -1), 0, 2)
	return graph.Reshape(w, t*side, side, in, out)
}

// convWeight declares a convolution's weight as PyTorch holds it: [out, in, t, side, side].
func (s Scope) convWeight(in, out, t, side int) *graph.Node {
	fanIn := in * t * side * side
	return s.Param("weight", Normal(1/math.Sqrt(float64(fanIn))), out, in, t, side, side)
}

// Convolve applies a Kernel, padded by half its size and with a stride in space alone.
func (s Scope) Convolve(x Map, kernel *graph.Node, stride int) Map {
	d := kernel.Shape().Dimensions
	taps, side, in, out := d[0], d[1], d[2], d[3]
	if side > 1 {
		return x.OverFrames(func(frames *graph.Node) *graph.Node { return s.Conv(frames, kernel, stride) })
	}
	x = x.subsample(stride)
	if taps == 1 {
		return x.With(engine.MatMul(x.Rows, graph.Reshape(kernel, in, out)))
	}
	images := graph.Reshape(x.Rows, x.N, x.T, x.H*x.W, in) // each clip is an image, with a frame in each row
	return x.With(graph.Reshape(s.Conv(images, kernel, 1), -1, out))
}

// ConvNormReLU is Convolve, batch norm with the weights of s, and ReLU. Frozen statistics are folded into the kernel.
func (s Scope) ConvNormReLU(x Map, kernel *graph.Node, stride int) Map {
	z := s.Convolve(x, kernel, stride)
	a := s.batchNorm(z.Channels(), Constant(1), func() moments { return s.momentsOf(z.Rows) })
	if s.Norm != Frozen {
		return z.With(s.ReLU(a.apply(z.Rows)))
	}
	z = s.Convolve(x, scaleOutputs(kernel, a.scale), stride)
	return z.With(s.ReLU(AddBias(z.Rows, a.shift)))
}

// scaleOutputs multiplies each output channel of a kernel [..., out].
func scaleOutputs(kernel, scale *graph.Node) *graph.Node {
	return graph.Mul(kernel, graph.ExpandLeftToRank(scale, kernel.Rank()))
}
