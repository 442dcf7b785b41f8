// torchvision's R3D: a ResNet with basic blocks whose every kernel spans three frames, and which strides in time as it
// does in space. Its stem has no pool.

package model

import "cate/internal/config"

// R3D names the architecture.
const R3D = "r3d"

func init() {
	Register(Architecture{Name: R3D, Maps: r3d, Features: basicFeatures, Pace: convolutionPace})
}

func r3d(s Scope, e config.Encoder, clips Map) []Map {
	taps := 1
	if e.Temporal {
		taps = 3
	}
	s = s.In("blocks")
	x := s.In(0, "norm").ConvNormReLU(clips.stacked(taps, 1), s.In(0, "conv").stackedKernel(3, e.Width, taps, 7), 2)
	return resStages(s, e, x, func(s Scope, x Map, width, _, stride int) Map {
		b := basicBlock{width: width, taps: [2]int{taps, taps}, stride: stride, timeStride: 1}
		if e.Temporal {
			b.timeStride = stride
		}
		return b.apply(s, x)
	})
}
