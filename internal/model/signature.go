// A short vector by which single windows are compared. Unlike their features, it keeps where things are and which way
// they go. docs/formats.md specifies it, since indexes store it.

package model

import (
	"math"
	"math/rand/v2"

	"github.com/gomlx/compute/shapes"
	"github.com/gomlx/gomlx/core/graph"
)

const (
	// SignatureWidth is the length of a signature.
	SignatureWidth = 1024
	// signatureParts are few, so that two windows still match when one starts a little later.
	signatureParts = 3
	// The lengths of a stage's mean and of its pairs, beside its changes. Much of both is common to all windows.
	wholeLength, pairsLength = 1.25, 1.5
	// streamShare is how much a stream counts beside the one before.
	streamShare = 0.15
	// backboneShare is how much a backbone's stream counts beside the first.
	backboneShare = 0.25
	// leastChange is the share of the mean's length below which changes are taken for noise, and fade.
	leastChange = 0.1
)

// Sign gives the signatures [N, SignatureWidth] of pooled windows [N, PerClip].
func (gs Grids) Sign(pooled *graph.Node) *graph.Node {
	g, n := pooled.Graph(), pooled.Shape().Dim(0)
	squares := func(x *graph.Node) *graph.Node { return graph.Reshape(graph.ReduceSum(graph.Square(x), 1), n, 1) }
	scaled := func(x, squares *graph.Node, length float64) *graph.Node {
		return graph.Mul(x, graph.MulScalar(graph.Rsqrt(graph.AddScalar(squares, 1e-20)), length))
	}
	var blocks []*graph.Node
	for i, b := range gs.blocks(pooled, graph.Const(g, [][]float32{{0, 1}}), signatureParts) {
		share := math.Pow(streamShare, float64(gs[i].Stream)/2)
		if gs[i].Frozen {
			share = math.Sqrt(backboneShare)
		}
		floor := graph.MulScalar(squares(b.whole), leastChange*leastChange)
		blocks = append(blocks,
			scaled(b.whole, squares(b.whole), share*wholeLength),
			scaled(b.changes, graph.Add(squares(b.changes), floor), share))
		if b.pairs != nil {
			blocks = append(blocks, graph.MulScalar(b.pairs, share*pairsLength))
		}
	}
	// Adding up columns under random signs keeps inner products, but for a little noise.
	all := graph.Concatenate(blocks, 1)
	signs, random := make([]float32, all.Shape().Dim(1)), rand.NewPCG(0, 0)
	for i := range signs {
		signs[i] = 1 - 2*float32(random.Uint64()>>63)
	}
	all = graph.Mul(all, graph.Const(g, [][]float32{signs}))
	if short := -len(signs) & (SignatureWidth - 1); short > 0 {
		all = graph.Concatenate([]*graph.Node{all, graph.Zeros(g, shapes.Make(all.DType(), n, short))}, 1)
	}
	return graph.ReduceSum(graph.Reshape(all, n, -1, SignatureWidth), 1)
}
