// The operations of a network whose gradient, or whose best form on a device, needs saying.

package engine

import (
	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/gomlx/core/graph"

	"cate/internal/engine/trace"
)

// Ops builds the operations whose form depends on where they run.
type Ops struct {
	DType       dtypes.DType // of activations; weights, statistics and losses are always float32
	TensorCores bool         // use the forms that suit XLA on a GPU
	World       World

	// StandIns replace the operations that have a kink. Only tests set them; see package enginetest.
	StandIns struct{ ReLU, MaxPool func(*graph.Node) *graph.Node }
}

// WithGradient returns f(x), whose gradient with respect to x is backward(y, dy) whatever GoMLX would derive.
func WithGradient(x *graph.Node, f func(x *graph.Node) *graph.Node, backward gradientRule) *graph.Node {
	var dx *graph.Node
	y := f(graph.IdentityWithCustomGradient(x, func(_, _ *graph.Node) *graph.Node { return dx }))
	return graph.IdentityWithCustomGradient(y, func(y, dy *graph.Node) *graph.Node {
		dx = backward(y, dy)
		return dy
	})
}

// A gradientRule gives the gradient of a function's input, from one of its values and the gradient of its output.
type gradientRule = func(value, dy *graph.Node) *graph.Node

// withGradientFromInput is WithGradient for a rule that reads x rather than y. After a checkpoint, the rule is given
// the copy of x that is computed again, so the first need not be kept.
func withGradientFromInput(x *graph.Node, f func(x *graph.Node) *graph.Node, backward gradientRule) *graph.Node {
	var dy *graph.Node
	// Without a node in between, a checkpointed x would be copied only once GoMLX's own gradient of f was computed.
	x = graph.IdentityWithCustomGradient(x, func(_, dx *graph.Node) *graph.Node { return dx })
	y := f(graph.IdentityWithCustomGradient(x, func(x, _ *graph.Node) *graph.Node { return backward(x, dy) }))
	return graph.IdentityWithCustomGradient(y, func(_, given *graph.Node) *graph.Node {
		dy = given
		return dy
	})
}

// AllSum adds float32 x over all processes. So does its gradient: each process differentiates its share of the loss.
func (o Ops) AllSum(x *graph.Node) *graph.Node {
	if o.World.Size() == 1 {
		return x
	}
	return WithGradient(x, trace.AllSum, func(_, dy *graph.Node) *graph.Node { return trace.AllSum(dy) })
}

// Float32 converts x.
func Float32(x *graph.Node) *graph.Node { return graph.ConvertDType(x, dtypes.Float32) }

// MatMul multiplies x [M, K] by w [K, N] in x's type. GoMLX's default accumulator would make the gradient's
// products float32; the hardware accumulates in float32 either way.
func MatMul(x, w *graph.Node) *graph.Node {
	return graph.Dot(x, graph.ConvertDType(w, x.DType())).WithAccumulatorDType(dtypes.InvalidDType).Product()
}

// ReLU is max(x, 0). Its gradient reads its output, so that its input need not be kept.
func (o Ops) ReLU(x *graph.Node) *graph.Node {
	if o.StandIns.ReLU != nil {
		return o.StandIns.ReLU(x)
	}
	zero := graph.ScalarZero(x.Graph(), x.DType())
	return WithGradient(x,
		func(x *graph.Node) *graph.Node { return graph.Max(x, zero) },
		func(y, dy *graph.Node) *graph.Node { return graph.Where(graph.GreaterThan(y, zero), dy, zero) })
}

// SumSquares is the float32 sum of (x − c)² over the rows of x [M, C]. The centre c [1, C] is a constant, or nil
// for zero. The gradient reads x itself, so that x − c need not be kept.
func SumSquares(x, c *graph.Node) *graph.Node {
	return withGradientFromInput(Float32(x),
		func(x *graph.Node) *graph.Node { return graph.ReduceSum(graph.Square(less(x, c)), 0) },
		func(x, dy *graph.Node) *graph.Node {
			twice := graph.ExpandAxes(graph.MulScalar(dy, 2), 0)
			return about(x, c, func(v *graph.Node) *graph.Node { return graph.Mul(v, twice) })
		})
}

// Gram is (x − c)ᵀ(x − c) in float32, with x and c as for SumSquares. Its gradient is one product, not two.
func Gram(x, c *graph.Node) *graph.Node {
	return withGradientFromInput(x,
		func(x *graph.Node) *graph.Node {
			x = less(x, c)
			return graph.Dot(x, x).WithOutputDType(dtypes.Float32).General([]int{0}, nil, []int{0}, nil)
		},
		func(x, dy *graph.Node) *graph.Node {
			both := graph.Add(dy, graph.Transpose(dy, 0, 1))
			return about(x, c, func(v *graph.Node) *graph.Node { return MatMul(v, both) })
		})
}

func less(x, c *graph.Node) *graph.Node {
	if c == nil {
		return x
	}
	return graph.Add(x, graph.Neg(graph.StopGradient(c)))
}

// about is linear(x − c), computed as linear(x) − linear(c).
func about(x, c *graph.Node, linear func(*graph.Node) *graph.Node) *graph.Node {
	if c != nil {
		c = linear(c)
	}
	return less(linear(x), c)
}

// Conv convolves images x [N, H, W, in] with kernel [h, w, in, out], both odd, padded by half the kernel.
func (o Ops) Conv(x, kernel *graph.Node, stride int) *graph.Node {
	kernel = graph.ConvertDType(kernel, x.DType())
	h, w := kernel.Shape().Dim(0), kernel.Shape().Dim(1)
	if o.TensorCores && h == 7 && w == 7 && stride == 2 && x.Shape().Dim(3) == 3 {
		return spaceToDepthConv(x, kernel)
	}
	return convolve(x, kernel, stride, [][2]int{{h / 2, h / 2}, {w / 2, w / 2}})
}

func convolve(x, kernel *graph.Node, stride int, padding [][2]int) *graph.Node {
	axes := graph.ConvolveAxesConfig{
		InputBatch: 0, InputSpatial: []int{1, 2}, InputChannels: 3,
		KernelSpatial: []int{0, 1}, KernelInputChannels: 2, KernelOutputChannels: 3,
		OutputBatch: 0, OutputSpatial: []int{1, 2}, OutputChannels: 3,
	}
	return graph.Convolve(x, kernel).AxesConfig(axes).Strides(stride).PaddingPerDim(padding).Done()
}

// MaxPool takes the maximum over 3×3 windows of x [N, H, W, C], at stride 2 and padded by 1.
func (o Ops) MaxPool(x *graph.Node) *graph.Node {
	if o.StandIns.MaxPool != nil {
		return o.StandIns.MaxPool(x)
	}
	if o.TensorCores {
		return maxPoolBySelects(x)
	}
	return maxPool(x)
}

func maxPool(x *graph.Node) *graph.Node {
	return graph.MaxPool(x).Window(3).Strides(2).PaddingPerDim([][2]int{{1, 1}, {1, 1}}).Done()
}
