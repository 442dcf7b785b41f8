// The part of a description that is blind to place and time: the covariance of a stage's channels. It tells a
// movement that may happen anywhere far better than their means do.

package model

import "github.com/gomlx/gomlx/core/graph"

const (
	// mostPaired is how many of a stage's channels are taken in pairs, and mostPairedMoving how many of a backbone's
	// where it is weighed by change. Those have no other way to tell a pose.
	mostPaired, mostPairedMoving = 128, 256
	// leastCovariance is the mean size below which covariances are taken for rounding, and fade.
	leastCovariance = 1e-4
)

// Pairs is how many pairs of channels a grid has. An odd channel is left out, so a single one has none.
func (g Grid) Pairs() int { return 2 * g.half() * g.half() }

func (g Grid) half() int {
	if g.Frozen && g.Stage < backboneFeatures {
		return min(g.Channels, mostPairedMoving) / 2
	}
	return min(g.Channels, mostPaired) / 2
}

// products takes rows [N, M, C] to the mean products [N, Pairs] of pairs of channels. Their matrix is symmetric, so its
// top half is kept, with what is under the diagonal of its first quarter replaced by that of its last. This leaves out
// only the last quarter's diagonal: the squares of the later half of the channels.
func (g Grid) products(x *graph.Node) *graph.Node {
	n, h := x.Shape().Dim(0), g.half()
	x = graph.SliceAxis(x, 2, graph.AxisRange(0, 2*h))
	all := graph.Einsum("nmc,nmd->ncd", x, x)
	quarter := func(i, j int) *graph.Node {
		part := graph.Slice(all, graph.AxisRange(), graph.AxisRange(i*h, i*h+h), graph.AxisRange(j*h, j*h+h))
		return graph.Reshape(part, n, -1)
	}
	upper := make([]float32, h*h)
	for i := range upper {
		if i/h <= i%h {
			upper[i] = 1
		}
	}
	mask := graph.Const(x.Graph(), [][]float32{upper})
	folded := graph.Add(graph.Mul(quarter(0, 0), mask), graph.Mul(quarter(1, 1), graph.OneMinus(mask)))
	return graph.DivScalar(graph.Concatenate([]*graph.Node{folded, quarter(0, 1)}, 1), x.Shape().Dim(1))
}

// pairsBlock takes videos' mean products [V, Pairs] and mean grids [V, PerFrame]. It gives the roots of the
// covariances, scaled to a length of 1.
func (g Grid) pairsBlock(products, means *graph.Node) *graph.Node {
	videos := products.Shape().Dim(0)
	centre := graph.ReduceMean(graph.Reshape(means, videos, -1, g.Channels), 1)
	covariances := graph.Sub(products, g.products(graph.Reshape(centre, videos, 1, -1)))
	squaredLength := graph.Reshape(graph.ReduceSum(graph.Abs(covariances), 1), videos, 1)
	floor := leastCovariance * float64(g.Pairs())
	return graph.Mul(signedRoot(covariances), graph.Rsqrt(graph.AddScalar(squaredLength, floor)))
}
