// A small space-time encoder on the patches of a frozen backbone. docs/method.md gives the reasons.

package model

import (
	"github.com/gomlx/gomlx/core/graph"

	"cate/internal/config"
)

func init() {
	Register(Architecture{
		Name: config.Adapter, Maps: adapter, Features: func(e config.Encoder) int { return 8 * e.Width },
	})
}

const (
	// matchReach is how many places away, across and down, a patch is looked for in the next frame.
	matchReach = 1
	// leastMatch is added to the size of a clip's matches, so that noise is not blown up where nothing moves.
	leastMatch = 1e-4
)

// adapter sees where patches go, and not what they show, which the backbone's own stream has. An image has only that.
func adapter(s Scope, e config.Encoder, patches Map) []Map {
	overTime, overSpace := layer{1, 1}, layer{1, 3}
	if e.Temporal {
		overTime.taps = 3
	}
	x := patches
	if x.T > 1 {
		x = matchPatches(x)
	}
	x = x.With(graph.ConvertDType(x.Rows, s.DType))
	near := s.In("adapter", 0).stage(x, 4*e.Width, 1, e.Blocks[0], overTime)
	middle := s.In("adapter", 1).stage(near, 4*e.Width, 2, e.Blocks[1], overSpace)
	far := s.In("adapter", 2).stage(middle, 8*e.Width, 1, e.Blocks[2], overTime)
	return []Map{near, middle, far}
}

// matchPatches takes [N, T, H, W, C] to [N, T − 1, H, W, neighbours]: how much more each patch is like each of its
// neighbours in the next frame than it is within a frame. That is zero wherever nothing moves.
func matchPatches(m Map) Map {
	places := m.H * m.W
	x := graph.Reshape(m.Rows, m.N, -1, m.Channels())
	x = graph.Sub(x, graph.Reshape(graph.ReduceMean(x, 1), m.N, 1, -1))
	x = graph.Reshape(unitRows(graph.Reshape(x, -1, m.Channels())), m.N, m.T, places, -1)
	cosines := func(a, b *graph.Node) *graph.Node {
		frames := func(x *graph.Node) *graph.Node { return graph.Reshape(x, -1, places, m.Channels()) }
		return graph.Reshape(graph.Einsum("fpc,fqc->fpq", frames(a), frames(b)), m.N, -1, places, places)
	}
	within := graph.MulScalar(graph.Add(successive(cosines(x, x))), 0.5)
	gained := graph.Reshape(graph.Sub(cosines(successive(x)), within), -1, places, places)
	near := graph.Einsum("pfq,pqk->pfk", graph.Transpose(gained, 0, 1), graph.Const(x.Graph(), neighbours(m.H)))
	near = graph.Reshape(graph.Transpose(near, 0, 1), m.N, m.T-1, m.H, m.W, -1)
	size := graph.AddScalar(graph.Sqrt(meanOver(graph.Square(near), 1)), leastMatch)
	return MapOf(graph.Div(near, size))
}

// neighbours gives [place, other, k], which is 1 if other is the place's kth neighbour. Edges are repeated.
func neighbours(side int) [][][]float32 {
	const span = 2*matchReach + 1
	inside := func(at, k int) int { return min(max(at+k-matchReach, 0), side-1) }
	picks := make([][][]float32, side*side)
	for place := range picks {
		for range picks {
			picks[place] = append(picks[place], make([]float32, span*span))
		}
		for k := range span * span {
			picks[place][inside(place/side, k/span)*side+inside(place%side, k%span)][k] = 1
		}
	}
	return picks
}
