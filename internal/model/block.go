// The block that vision transformers are made of, with timm's weights.

package model

import (
	"math"

	"github.com/gomlx/gomlx/core/graph"

	"cate/internal/config"
)

// tokenBlock takes the rows [n·L, width] of n sequences through attention and an MLP, each after a layer norm. The
// details are heads, mlp (its width, in multiples of the block's) and epsilon.
func tokenBlock(s Scope, d config.Details, x *graph.Node, n int) *graph.Node {
	width, heads := x.Shape().Dim(1), int(d["heads"])
	qkv := s.In("attn", "qkv").Linear(s.In("norm1").layerNorm(x, d["epsilon"]), 3*width)
	parts := graph.Split(graph.Reshape(qkv, n, -1, 3*heads, width/heads), 2, 3)
	scores := graph.MulScalar(graph.Einsum("nqhd,nkhd->nhqk", parts[0], parts[1]), 1/math.Sqrt(float64(width/heads)))
	mixed := graph.Einsum("nhqk,nkhd->nqhd", graph.Softmax(scores, 3), parts[2])
	x = graph.Add(x, s.In("attn", "proj").Linear(graph.Reshape(mixed, -1, width), width))

	wide := s.In("mlp", "fc1").Linear(s.In("norm2").layerNorm(x, d["epsilon"]), int(d["mlp"]*float64(width)+0.5))
	return graph.Add(x, s.In("mlp", "fc2").Linear(GELU(wide), width))
}
