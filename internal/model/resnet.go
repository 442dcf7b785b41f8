// The paper's encoder: the slow path of SlowFast. It is a ResNet with no stride in time, and with 3×1×1 convolutions
// in its last two stages. Without those it is the 2D ResNet.

package model

import (
	"github.com/gomlx/gomlx/core/graph"

	"cate/internal/config"
	"cate/internal/engine"
)

func init() {
	Register(Architecture{
		Name:     config.ResNet,
		Maps:     resNet,
		Features: func(e config.Encoder) int { return 32 * e.Width },
	})
}

// resNet gives the outputs of the four stages.
func resNet(s Scope, e config.Encoder, clips Map) []Map {
	s = s.In("blocks")
	return resStages(s, e, stem(s.In(0), clips, e.Width), bottleneck)
}

// resStages applies four stages of blocks to what a stem gave, and gives the output of each.
func resStages(s Scope, e config.Encoder, x Map, apply func(s Scope, x Map, width, taps, stride int) Map) []Map {
	var stages []Map
	for stage, blocks := range e.Blocks {
		for block := range blocks {
			taps, stride := blockShape(e, stage, block)
			x = apply(s.In(stage+1, "res_blocks", block), x, e.Width<<stage, taps, stride)
		}
		stages = append(stages, x)
	}
	return stages
}

// blockShape gives the frames that a block's first convolution spans, and the block's stride in space.
func blockShape(e config.Encoder, stage, block int) (taps, stride int) {
	taps, stride = 1, 1
	if e.Temporal && stage >= 2 {
		taps = 3
	}
	if stage > 0 && block == 0 {
		stride = 2
	}
	return taps, stride
}

// stem is a 1×7×7 convolution, batch norm, ReLU and a max-pool. The pool comes first, which leaves a quarter of
// the pixels to normalise. That is exact if the gain is positive, so its sign is moved into the kernel.
func stem(s Scope, x Map, width int) Map {
	norm := s.In("norm")
	gain := norm.Param("weight", Constant(1), width)
	sign := graph.StopGradient(graph.SignPlusOrMinus(gain))
	kernel := s.In("conv").Kernel(3, width, 1, 7)
	z := s.Convolve(x, scaleOutputs(kernel, sign), 2)
	a := norm.batchNorm(width, Constant(1), func() moments {
		m := norm.momentsOf(z.Rows)
		m.mean = graph.Mul(m.mean, sign)
		return m
	})
	a.scale = graph.Mul(a.scale, sign)
	z = z.OverFrames(s.MaxPool)
	return z.With(norm.ReLU(a.apply(z.Rows)))
}

// bottleneck narrows to mid channels (over taps frames), convolves 3×3, and widens to 4·mid beside a shortcut.
func bottleneck(s Scope, x Map, mid, taps, stride int) Map {
	b, out := s.In("branch2"), 4*mid
	y := b.In("norm_a").ConvNormReLU(x, b.In("conv_a").Kernel(x.Channels(), mid, taps, 1), 1)
	y = b.In("norm_b").ConvNormReLU(y, b.In("conv_b").Kernel(mid, mid, 1, 3), stride)
	if x.Channels() == out {
		branch, shift := widen(b.In("conv_c"), b.In("norm_c"), y.Rows, out, Constant(0))
		return y.With(s.ReLU(AddBias(graph.Add(branch, x.Rows), shift)))
	}
	x = x.subsample(stride)
	shortcut, shortcutShift := widen(s.In("branch1_conv"), s.In("branch1_norm"), x.Rows, out, Constant(1))
	branch, shift := widen(b.In("conv_c"), b.In("norm_c"), y.Rows, out, Constant(0))
	return y.With(s.ReLU(AddBias(graph.Add(branch, shortcut), graph.Add(shift, shortcutShift))))
}

// widen is a 1×1×1 convolution and batch norm as one product, and a shift that the caller adds.
func widen(conv, norm Scope, x *graph.Node, out int, gain Initialiser) (product, shift *graph.Node) {
	w := graph.Reshape(conv.Kernel(x.Shape().Dim(1), out, 1, 1), -1, out)
	a := norm.batchNorm(out, gain, func() moments { return norm.momentsOfProduct(x, w) })
	return engine.MatMul(x, scaleOutputs(w, a.scale)), a.shift
}
