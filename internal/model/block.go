// The block that vision transformers are made of, with timm's weights.

package model

import (
	"github.com/gomlx/gomlx/core/graph"

	"cate/internal/config"
	"cate/internal/engine"
)

// tokenBlock takes the rows [n·L, width] of n sequences through attention and an MLP, each after a layer norm. The
// details are heads, mlp (its width, in multiples of the block's) and epsilon.
func tokenBlock(s Scope, d config.Details, x *graph.Node, n int) *graph.Node {
	x = engine.Tokens(x)
	width, heads := x.Shape().Dim(1), int(d["heads"])
	qkv := s.In("attn", "qkv").Linear(s.In("norm1").layerNorm(x, d["epsilon"]), 3*width)
	x = graph.Add(x, s.In("attn", "proj").Linear(engine.Attend(qkv, n, heads), width))

	wide := s.In("mlp", "fc1").Linear(s.In("norm2").layerNorm(x, d["epsilon"]), int(d["mlp"]*float64(width)+0.5))
	return graph.Add(x, s.In("mlp", "fc2").Linear(GELU(wide), width))
}
