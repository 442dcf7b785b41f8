// The ResNet with basic blocks, such as ResNet-18 and ResNet-34. Over time it is laid out as the paper's encoder is:
// the first convolution of each block in the last two stages spans three frames.

package model

import (
	"github.com/gomlx/gomlx/core/graph"

	"cate/internal/config"
)

// BasicResNet names the architecture.
const BasicResNet = "resnet-basic"

func init() {
	Register(Architecture{Name: BasicResNet, Maps: basicResNet, Features: basicFeatures, Pace: convolutionPace})
}

func basicFeatures(e config.Encoder) int { return 8 * e.Width }

func basicResNet(s Scope, e config.Encoder, clips Map) []Map {
	s = s.In("blocks")
	return resStages(s, e, stem(s.In(0), clips, e.Width), func(s Scope, x Map, width, taps, stride int) Map {
		return basicBlock{width: width, taps: [2]int{taps, 1}, stride: stride, timeStride: 1}.apply(s, x)
	})
}

// basicBlock is two 3×3 convolutions beside a shortcut.
type basicBlock struct {
	width              int
	taps               [2]int // the frames that each convolution spans
	stride, timeStride int    // of the first convolution and the shortcut
}

func (b basicBlock) apply(s Scope, x Map) Map {
	branch := s.In("branch2")
	kernel := branch.In("conv_a").stackedKernel(x.Channels(), b.width, b.taps[0], 3)
	y := branch.In("norm_a").ConvNormReLU(x.stacked(b.taps[0], b.timeStride), kernel, b.stride)
	kernel = branch.In("conv_b").stackedKernel(b.width, b.width, b.taps[1], 3)
	sum, shift := branch.In("norm_b").convNorm(y.stacked(b.taps[1], 1), kernel, Constant(0))
	shortcut := x.Rows
	if x.Channels() != b.width {
		var more *graph.Node
		read := x.subsample(b.stride).stacked(1, b.timeStride)
		shortcut, more = widen(s.In("branch1_conv"), s.In("branch1_norm"), read.Rows, b.width, Constant(1))
		shift = graph.Add(shift, more)
	}
	return y.With(s.ReLU(AddBias(graph.Add(sum, shortcut), shift)))
}

// convNorm is Convolve and batch norm with the weights of s. The norm's shift comes apart, for the caller to add.
func (s Scope) convNorm(x Map, kernel *graph.Node, gain Initialiser) (scaled, shift *graph.Node) {
	z := s.Convolve(x, kernel, 1)
	a := s.batchNorm(z.Channels(), gain, func() moments { return s.momentsOf(z.Rows) })
	if s.Norm == Frozen {
		return s.Convolve(x, scaleOutputs(kernel, a.scale), 1).Rows, a.shift
	}
	return affine{a.scale, graph.ZerosLike(a.shift)}.apply(z.Rows), a.shift
}
