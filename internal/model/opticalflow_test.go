package model

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"

	"cate/internal/augment"
	"cate/internal/engine"
	"cate/internal/engine/enginetest"
	"cate/internal/tensor"
)

// A scene gives the brightness at a place in a frame.
type scene func(frame, x, y float64) float64

// texture is a still scene of waves in three directions, at a random angle and phases, within [0, 1].
func texture(t *testing.T) scene {
	r := augment.Rand(enginetest.Seed(t), "texture")
	angle, phases := r.Float64(), []float64{r.Float64(), r.Float64(), r.Float64()}
	return func(_, x, y float64) float64 {
		v := 0.5
		for i, phase := range phases {
			sin, cos := math.Sincos(math.Pi * (angle + float64(i)/3))
			v += 0.15 * math.Sin(2*math.Pi*((x*cos+y*sin)/9+phase))
		}
		return v
	}
}

// moving shifts a scene by (u, v) pixels a frame, in the square of places from low to high.
func (s scene) moving(u, v, low, high float64) scene {
	return func(frame, x, y float64) float64 {
		if min(x, y) < low || max(x, y) >= high {
			return s(frame, x, y)
		}
		return s(frame, x-u*frame, y-v*frame)
	}
}

func (s scene) panning(u, v float64) scene { return s.moving(u, v, math.Inf(-1), math.Inf(1)) }

func (s scene) lit(gain, offset float64) scene {
	return func(frame, x, y float64) float64 { return gain*s(frame, x, y) + offset }
}

// film gives a clip [frames, size, size] of each scene, with each value repeated for so many channels.
func film(frames, size, channels int, scenes ...scene) tensor.Tensor {
	clips := tensor.Tensor{Dims: []int{len(scenes), frames, size, size}}
	if channels > 1 {
		clips.Dims = append(clips.Dims, channels)
	}
	for _, s := range scenes {
		for at := range frames * size * size {
			v := float32(s(float64(at/size/size), float64(at%size), float64(at/size%size)))
			clips.Data = append(clips.Data, slices.Repeat([]float32{v}, channels)...)
		}
	}
	return clips
}

// flowsOf gives each scene's flow across and down.
func flowsOf(t *testing.T, frames, size int, scenes ...scene) (u, v [][]float64) {
	grey := film(frames, size, 1, scenes...)
	out := onCPU(t, tensor.Named{"grey": grey}, func(_ Scope, in engine.Nodes) engine.Nodes {
		u, v := opticalFlow(in["grey"], size/2)
		return engine.Nodes{"u": u, "v": v}
	})
	require.Equal(t, []int{len(scenes), MotionFrames(frames), size / 2, size / 2}, out["u"].Dims)
	require.True(t, allFinite(out["u"].Data) && allFinite(out["v"].Data))
	each := len(out["u"].Data) / len(scenes)
	return slices.Collect(slices.Chunk(doubles(out["u"].Data), each)),
		slices.Collect(slices.Chunk(doubles(out["v"].Data), each))
}

// meanIn averages a square of each plane of the flow of frames of size 64.
func meanIn(planes []float64, low, high int) float64 {
	const side = 32
	var inside []float64
	for at, v := range planes {
		if x, y := at%side, at/side%side; min(x, y) >= low && max(x, y) < high {
			inside = append(inside, v)
		}
	}
	return floats.Sum(inside) / float64(len(inside))
}

func TestTheFlowIsHowFarATextureMoves(t *testing.T) {
	for _, shift := range [][2]float64{{1, 0}, {-1, 0}, {0, 0.5}, {0, -0.5}, {0.3, -0.6}} {
		u, v := flowsOf(t, 3, 64, texture(t).moving(shift[0], shift[1], 0, 32))
		for axis, flow := range [][]float64{u[0], v[0]} {
			moved, still := meanIn(flow, 2, 14), meanIn(flow, 18, 32)
			require.InDelta(t, shift[axis], moved-still, 0.2*math.Hypot(shift[0], shift[1]), shift)
			require.InDelta(t, 0, still, 0.1, "the larger part is taken to stand still")
		}
	}
}

func TestTheFlowIgnoresDimmingAndInverting(t *testing.T) {
	s := texture(t).moving(0.6, -0.4, 8, 24)
	u, v := flowsOf(t, 3, 32, s, s.lit(-1, 1), s.lit(0.2, 0))
	for _, flow := range [][][]float64{u, v} {
		require.InDeltaSlice(t, flow[0], flow[1], 1e-3)
		require.Less(t, floats.Distance(flow[0], flow[2], 2), 0.02*floats.Norm(flow[0], 2))
	}
}

func TestNothingFlowsWhereNothingMoves(t *testing.T) {
	still := texture(t)
	for _, size := range []int{8, 37} {
		for _, frames := range []int{1, 2, 4} {
			scenes := []scene{still, still.lit(0, 0), still.lit(0, 0.7)}
			if frames == 1 {
				scenes = append(scenes, still.moving(1, 1, 0, 5))
			}
			u, v := flowsOf(t, frames, size, scenes...)
			require.Less(t, floats.Norm(slices.Concat(slices.Concat(u, v)...), math.Inf(1)), 1e-5)
		}
	}
}

func TestAPanIsRemovedFromTheFlow(t *testing.T) {
	const across, down = 0.8, -0.5
	u, v := flowsOf(t, 2, 64, texture(t).panning(across, down), texture(t).moving(-1, 0, 0, 32).panning(across, down))
	left := math.Hypot(floats.Norm(u[0], 2), floats.Norm(v[0], 2)) / 32
	require.Less(t, left, 0.3*math.Hypot(across, down))
	require.InDelta(t, -1, meanIn(u[1], 2, 14)-meanIn(u[1], 18, 32), 0.2, "what moves by itself is kept")
}

func TestAFlashOnABlankWallHardlyFlows(t *testing.T) {
	u, v := flowsOf(t, 4, 37, func(frame, _, _ float64) float64 { return 0.2 + 0.2*frame })
	require.Less(t, floats.Norm(slices.Concat(u[0], v[0]), math.Inf(1)), 0.2, "pixels, from slopes that are rounding")
}

func TestAThingBeforeABlankWallIsNotTakenForTheCamera(t *testing.T) {
	const across = 0.8
	u, _ := flowsOf(t, 2, 64, func(frame, x, y float64) float64 {
		return 0.2 + 0.6*math.Exp(-math.Pow(math.Hypot(x-32-across*frame, y-32)/4, 2))
	})
	require.InDelta(t, across, meanIn(u[0], 14, 18), 0.25*across)
}

// The shake is beyond what the flow alone can follow.
func TestSteadyingBringsShakenFramesTogether(t *testing.T) {
	const size = 64
	wide := func(frame, x, y float64) float64 { return texture(t)(frame, x/2, y/2) }
	grey := film(2, size, 1, scene(wide).panning(2.5, -2))
	out := onCPU(t, tensor.Named{"grey": grey}, func(_ Scope, in engine.Nodes) engine.Nodes {
		earlier, later := steadied(in["grey"])
		return engine.Nodes{"earlier": earlier, "later": later}
	})
	before := floats.Distance(doubles(grey.Data[:size*size]), doubles(grey.Data[size*size:]), 1)
	require.Less(t, floats.Distance(doubles(out["earlier"].Data), doubles(out["later"].Data), 1), 0.3*before)
}
