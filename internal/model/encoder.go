// The encoder f: the slow path of SlowFast, a ResNet with 3×1×1 convolutions in its last two stages and no stride
// in time. Without those it is the 2D ResNet. Every convolution is 2D or a matrix product.

package model

import (
	"math"

	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/gomlx/core/graph"

	"cate/internal/config"
	"cate/internal/engine"
)

// Unit gives pixels, which are bytes or are so already, as float32 in [0, 1].
func Unit(pixels *graph.Node) *graph.Node {
	if pixels.DType() == dtypes.Float32 {
		return pixels
	}
	return graph.MulScalar(engine.Float32(pixels), 1.0/255)
}

// Encode is f: clips [N, T, H, W, 3], float32 in [0, 1], to features [N, 32·width].
func Encode(s Scope, e config.Encoder, clips *graph.Node) *graph.Node {
	s = s.In("encoder", "blocks")
	clips = stressMotion(normaliseInput(e, clips), e.Motion)
	d := clips.Shape().Dimensions
	x := volume{graph.Reshape(graph.ConvertDType(clips, s.DType), -1, 3), d[0], d[1], d[2], d[3]}
	x = stem(s.In(0), x, e.Width)
	for stage, blocks := range e.Blocks {
		for i := range blocks {
			taps, stride := BlockShape(e, stage, i)
			x = bottleneck(s.In(stage+1, "res_blocks", i), x, e.Width<<stage, taps, stride)
		}
	}
	return graph.ReduceMean(graph.Reshape(engine.Float32(x.rows), x.n, -1, x.channels()), 1)
}

// Features is the length of the encoder's output.
func Features(e config.Encoder) int { return 32 * e.Width }

// BlockShape gives the frames that a block's first convolution spans, and its stride in space.
func BlockShape(e config.Encoder, stage, block int) (taps, stride int) {
	taps, stride = 1, 1
	if e.Temporal && stage >= 2 {
		taps = 3
	}
	if stage > 0 && block == 0 {
		stride = 2
	}
	return taps, stride
}

// EncoderSpec lists the encoder's weights.
func EncoderSpec(e config.Encoder) (Spec, error) {
	return Declare(func(s Scope, zeros func(...int) *graph.Node) *graph.Node { return Encode(s, e, zeros(1, 1, 32, 32, 3)) })
}

func normaliseInput(e config.Encoder, clips *graph.Node) *graph.Node {
	if [3]float64(e.Mean) == [3]float64{} && [3]float64(e.Std) == [3]float64{1, 1, 1} {
		return clips
	}
	perChannel := func(v []float64) *graph.Node {
		return graph.ExpandLeftToRank(graph.ConstAsDType(clips.Graph(), dtypes.Float32, v), clips.Rank())
	}
	return graph.Div(graph.Sub(clips, perChannel(e.Mean)), perChannel(e.Std))
}

// stressMotion subtracts from each frame a share of the one before. What stands still fades, and with it the easiest
// way to tell a few hundred videos apart, which says nothing of what happens in them.
func stressMotion(clips *graph.Node, share float64) *graph.Node {
	if share == 0 {
		return clips
	}
	t := clips.Shape().Dim(1)
	n := MotionFrames(t)
	later, earlier := graph.SliceAxis(clips, 1, graph.AxisRange(t-n, t)), graph.SliceAxis(clips, 1, graph.AxisRange(0, n))
	return graph.Sub(later, graph.MulScalar(earlier, share))
}

// MotionFrames is how many of a clip's frames have one before them. A lone frame counts as its own.
func MotionFrames(frames int) int { return max(frames-1, 1) }

// volume is an activation [n, t, h, w, C], held as a matrix with a row for each pixel.
type volume struct {
	rows       *graph.Node
	n, t, h, w int
}

func (v volume) channels() int { return v.rows.Shape().Dim(1) }

func (v volume) with(rows *graph.Node) volume {
	v.rows = rows
	return v
}

// overFrames applies f to the frames [n·t, h, w, C].
func (v volume) overFrames(f func(*graph.Node) *graph.Node) volume {
	y := f(graph.Reshape(v.rows, v.n*v.t, v.h, v.w, -1))
	v.h, v.w = y.Shape().Dim(1), y.Shape().Dim(2)
	return v.with(graph.Reshape(y, -1, y.Shape().Dim(3)))
}

// kernel returns a convolution's weight [out, in, t, side, side] as [t·side, side, in, out]; t or side is 1.
func (s Scope) kernel(in, out, t, side int) *graph.Node {
	w := s.param("weight", normal(1/math.Sqrt(float64(in*t*side*side))), out, in, t, side, side)
	return graph.Reshape(graph.Transpose(graph.Reshape(w, out, in, -1), 0, 2), t*side, side, in, out)
}

// convolve picks the cheapest form for the kernel: over each frame, over time, or a plain product.
func (s Scope) convolve(x volume, kernel *graph.Node, stride int) volume {
	switch d := kernel.Shape().Dimensions; {
	case d[1] > 1:
		return x.overFrames(func(frames *graph.Node) *graph.Node { return s.Conv(frames, kernel, stride) })
	case d[0] > 1:
		return x.with(graph.Reshape(s.Conv(graph.Reshape(x.rows, x.n, x.t, x.h*x.w, -1), kernel, 1), -1, d[3]))
	default:
		return x.with(engine.MatMul(x.rows, graph.Reshape(kernel, d[2], d[3])))
	}
}

// convNormReLU is a convolution, batch norm and ReLU. Frozen statistics are folded into the kernel.
func convNormReLU(norm Scope, x volume, kernel *graph.Node, stride int) volume {
	z := norm.convolve(x, kernel, stride)
	a := norm.batchNorm(z.channels(), constant(1), func() moments { return norm.momentsOf(z.rows) })
	if norm.Norm == Frozen {
		return z.with(norm.ReLU(addBias(norm.convolve(x, scaleOutputs(kernel, a.scale), stride).rows, a.shift)))
	}
	return z.with(norm.ReLU(a.apply(z.rows)))
}

// stem is a 1×7×7 convolution, batch norm, ReLU and a max-pool. The pool comes first, which leaves a quarter of
// the pixels to normalise. That is exact if the gain is positive, so its sign is moved into the kernel.
func stem(s Scope, x volume, width int) volume {
	norm := s.In("norm")
	sign := graph.StopGradient(graph.SignPlusOrMinus(norm.param("weight", constant(1), width)))
	z := s.convolve(x, scaleOutputs(s.In("conv").kernel(3, width, 1, 7), sign), 2)
	a := norm.batchNorm(width, constant(1), func() moments {
		m := norm.momentsOf(z.rows)
		m.mean = graph.Mul(m.mean, sign)
		return m
	})
	a.scale = graph.Mul(a.scale, sign)
	z = z.overFrames(s.MaxPool)
	return z.with(norm.ReLU(a.apply(z.rows)))
}

// bottleneck narrows to mid channels (over taps frames), convolves 3×3, and widens to 4·mid beside a shortcut.
func bottleneck(s Scope, x volume, mid, taps, stride int) volume {
	b := s.In("branch2")
	y := convNormReLU(b.In("norm_a"), x, b.In("conv_a").kernel(x.channels(), mid, taps, 1), 1)
	y = convNormReLU(b.In("norm_b"), y, b.In("conv_b").kernel(mid, mid, 1, 3), stride)
	if x.channels() == 4*mid {
		branch, shift := widen(b.In("conv_c"), b.In("norm_c"), y.rows, 4*mid, constant(0))
		return y.with(s.ReLU(addBias(graph.Add(branch, x.rows), shift)))
	}
	if every := graph.AxisRange().Stride(stride); stride > 1 {
		x = x.overFrames(func(frames *graph.Node) *graph.Node { return graph.Slice(frames, graph.AxisRange(), every, every) })
	}
	shortcut, shortcutShift := widen(s.In("branch1_conv"), s.In("branch1_norm"), x.rows, 4*mid, constant(1))
	branch, shift := widen(b.In("conv_c"), b.In("norm_c"), y.rows, 4*mid, constant(0))
	return y.with(s.ReLU(addBias(graph.Add(branch, shortcut), graph.Add(shift, shortcutShift))))
}

// widen is a 1×1×1 convolution and batch norm as one product, and a shift that the caller adds.
func widen(conv, norm Scope, x *graph.Node, out int, gain initialiser) (product, shift *graph.Node) {
	w := graph.Reshape(conv.kernel(x.Shape().Dim(1), out, 1, 1), -1, out)
	a := norm.batchNorm(out, gain, func() moments { return norm.momentsOfProduct(x, w) })
	return engine.MatMul(x, scaleOutputs(w, a.scale)), a.shift
}
