// What a clip costs in arithmetic and in memory.

package model

import (
	"cate/internal/config"
	"cate/internal/engine"
)

// Cost is the encoder's forward pass for one clip.
type Cost struct {
	MACs        int64 // multiply-adds of the plain convolutions
	Activations int64 // elements that the backward pass needs
}

// CostOf walks the encoder's layers.
func CostOf(s config.Settings) (c Cost) {
	if s.Motion > 0 {
		s.Frames = MotionFrames(s.Frames)
	}
	half := func(side int) int { return (side + 1) / 2 }
	conv := func(side, depth, out, copies int) {
		rows := int64(s.Frames * side * side)
		c.MACs += rows * int64(depth*out)
		c.Activations += rows * int64(copies*out)
	}
	side, in := half(half(s.Size)), s.Width
	conv(s.Size, 0, 3, 2)
	conv(half(s.Size), 7*7*3, s.Width, 1)
	conv(side, 0, s.Width, 2)
	for stage, blocks := range s.Blocks {
		mid := s.Width << stage
		for i := range blocks {
			taps, stride := BlockShape(s.Encoder, stage, i)
			conv(side, taps*in, mid, 2)
			if stride == 2 {
				side = half(side)
				conv(side, 0, in, 1)
			}
			conv(side, 9*mid, mid, 2)
			conv(side, mid, 4*mid, 1)
			if in != 4*mid {
				conv(side, in, 4*mid, 0)
			}
			in = 4 * mid
		}
	}
	return c
}

// TrainingBytes estimates the memory that each clip of a micro-batch takes. Half as much again as the activations
// covers their gradients.
func TrainingBytes(s config.Settings, ops engine.Ops) int64 {
	return CostOf(s).Activations * int64(ops.DType.Size()) * 3 / 2
}
