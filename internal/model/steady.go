// Taking out a camera's shake. Flow is accurate only over a pixel or so, which a hand-held camera uses up.

package model

import (
	"github.com/gomlx/gomlx/core/graph"

	"cate/internal/engine"
)

const (
	// reach is how many pixels a frame may be moved, and shiftBlur the deviation of the Gaussian that moves it.
	reach, shiftBlur = 2, 0.45
	// coarseBlur is that of the frames of half the size on which the camera's motion is measured.
	coarseBlur = 0.6
)

// steadied gives the successive frames of grey [N, T, S, S], each pair moved to meet half way.
func steadied(grey *graph.Node) (earlier, later *graph.Node) {
	size := grey.Shape().Dim(-1)
	x, y, t := changes(successive(resample(grey, size/2, coarseBlur)))
	// Each pixel with a slope has about one vote, so that a small, bright thing does not pass for the camera.
	steepness := graph.Add(graph.Square(x), graph.Square(y))
	weight := graph.Reciprocal(graph.Add(steepness, plain(steepness)))
	wx, wy := graph.Mul(weight, x), graph.Mul(weight, y)
	whole := func(a, b *graph.Node) *graph.Node { return meanOver(graph.Mul(a, b), 2) }
	m := slopeProducts{whole(wx, x), whole(wx, y), whole(wy, y), whole(wx, t), whole(wy, t)}
	// In a frame that is mostly plain, what moves is more likely a thing before a wall, so the camera is held back.
	blank := graph.OneMinus(graph.Add(m.xx, m.yy))
	u, v := m.solve(graph.AddScalar(graph.Square(graph.Square(blank)), 1e-3))

	// A pixel of the coarse frames is two of the fine ones, and each frame goes half of the way.
	earlier, later = successive(grey)
	return shifted(earlier, u, v), shifted(later, graph.Neg(u), graph.Neg(v))
}

// shifted moves each of the planes x [..., S, S] across by u and down by v pixels, as far as reach allows.
func shifted(x, u, v *graph.Node) *graph.Node {
	const taps = 2*reach + 3
	g, size := x.Graph(), x.Shape().Dim(-1)
	offsets, picks := make([]float32, taps), make([][]float32, taps) // picks move by whole pixels, and repeat the edge
	for k := range taps {
		offsets[k], picks[k] = float32(k-taps/2), make([]float32, size*size)
		for to := range size {
			picks[k][to*size+min(max(to-k+taps/2, 0), size-1)] = 1
		}
	}
	planes := graph.Reshape(x, -1, size, size)
	for _, by := range []*graph.Node{u, v} { // each product also transposes
		by = graph.MinScalar(graph.MaxScalar(graph.Reshape(by, -1, 1), -reach), reach)
		distances := graph.Sub(by, graph.Const(g, [][]float32{offsets}))
		weights := graph.Softmax(graph.MulScalar(graph.Square(distances), -0.5/(shiftBlur*shiftBlur)), 1)
		matrices := graph.Reshape(engine.MatMul(weights, graph.Const(g, picks)), -1, size, size)
		planes = graph.Einsum("mtf,mrf->mtr", matrices, planes)
	}
	return graph.Reshape(planes, x.Shape().Dimensions...)
}

// lessCamera takes out what is left of the camera's motion: about the median of the flow, which a few rounds of
// weighted means approach.
func (m slopeProducts) lessCamera(penalty *graph.Node) slopeProducts {
	const rounds, nearest = 2, 0.03 // in pixels, within which all flow weighs the same
	u, v := m.solve(penalty)
	across, down := meanOver(u, 2), meanOver(v, 2)
	for range rounds {
		squaredDistance := graph.Add(graph.Square(graph.Sub(u, across)), graph.Square(graph.Sub(v, down)))
		weight := graph.Rsqrt(graph.AddScalar(squaredDistance, nearest*nearest))
		sum := meanOver(weight, 2)
		across = graph.Div(meanOver(graph.Mul(weight, u), 2), sum)
		down = graph.Div(meanOver(graph.Mul(weight, v), 2), sum)
	}
	m.xt = graph.Add(m.xt, graph.Add(graph.Mul(m.xx, across), graph.Mul(m.xy, down)))
	m.yt = graph.Add(m.yt, graph.Add(graph.Mul(m.xy, across), graph.Mul(m.yy, down)))
	return m
}
