// The block that vision transformers are made of, with timm's weights.

package model

import (
	"github.com/gomlx/gomlx/core/graph"

	"cate/internal/config"
	"cate/internal/engine"
)

// tokenBlock takes the rows [n·L, width] of n sequences through attention and an MLP, each after a layer norm. The
// details are heads, mlp (its width, in multiples of the block's) and epsilon.
//
// It also gives each sequence's first row, [n, width], worked out on its own after attention. A graph that reads only
// those is spared three quarters of the block.
func tokenBlock(s Scope, d config.Details, x *graph.Node, n int) (all, first *graph.Node) {
	x = engine.Tokens(x)
	width := x.Shape().Dim(1)
	qkv := s.In("attn", "qkv").Linear(s.In("norm1").layerNorm(x, d["epsilon"]), 3*width)
	attended := engine.Attend(qkv, n, int(d["heads"]))
	finish := func(x, attended *graph.Node) *graph.Node {
		x = graph.Add(x, s.In("attn", "proj").Linear(attended, width))
		wide := s.In("mlp", "fc1").Linear(s.In("norm2").layerNorm(x, d["epsilon"]), int(d["mlp"]*float64(width)+0.5))
		return graph.Add(x, s.In("mlp", "fc2").Linear(GELU(wide), width))
	}
	return finish(x, attended), finish(firstTokens(x, n), firstTokens(attended, n))
}

// firstTokens takes the first row of each of the n sequences in rows [n·L, width].
func firstTokens(rows *graph.Node, n int) *graph.Node {
	sequences := graph.Reshape(rows, n, -1, rows.Shape().Dim(1))
	return graph.Reshape(graph.SliceAxis(sequences, 1, graph.AxisElem(0)), n, -1)
}
