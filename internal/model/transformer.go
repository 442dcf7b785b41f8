// The head's transformer: pre-norm, GELU, and no position embedding, since its tokens are a set.

package model

import (
	"math"

	"github.com/gomlx/gomlx/core/graph"

	"cate/internal/config"
)

// transformer takes tokens [N, L, hidden] and returns what the first, [CLS], has become: [N, hidden].
func transformer(s Scope, h config.Head, tokens *graph.Node) *graph.Node {
	n := tokens.Shape().Dim(0)
	x := graph.Reshape(tokens, -1, h.Hidden)
	first := func(x *graph.Node) *graph.Node {
		return graph.Reshape(graph.SliceAxis(graph.Reshape(x, n, -1, h.Hidden), 1, graph.AxisElem(0)), n, h.Hidden)
	}
	for i := range h.Layers {
		layer := s.In("layers", i)
		attended := attention(layer.In("self_attn"), layer.In("norm1").layerNorm(x), n, h.Heads)
		if i == h.Layers-1 { // nothing reads the other tokens from here on
			x, attended = first(x), first(attended)
		}
		out := layer.In("self_attn", "out_proj")
		x = graph.Add(x, addBias(out.product(attended, h.Hidden), out.param("bias", constant(0), h.Hidden)))
		wide := layer.In("linear1").linear(layer.In("norm2").layerNorm(x), 4*h.Hidden)
		x = graph.Add(x, layer.In("linear2").linear(gelu(wide), h.Hidden))
	}
	return s.In("norm").layerNorm(x)
}

// attention mixes the tokens of each of n sequences, given and returned as rows [n·L, hidden].
func attention(s Scope, x *graph.Node, n, heads int) *graph.Node {
	hidden := x.Shape().Dim(1)
	w := graph.Split(s.param("in_proj_weight", uniform(math.Sqrt(6/float64(4*hidden))), 3*hidden, hidden), 0, 3)
	b := graph.Split(s.param("in_proj_bias", constant(0), 3*hidden), 0, 3)
	project := func(i int) *graph.Node {
		return graph.Reshape(addBias(s.timesTransposed(x, w[i]), b[i]), n, -1, heads, hidden/heads)
	}
	scores := graph.MulScalar(graph.Einsum("nqhd,nkhd->nhqk", project(0), project(1)), 1/math.Sqrt(float64(hidden/heads)))
	return graph.Reshape(graph.Einsum("nhqk,nkhd->nqhd", graph.Softmax(scores, 3), project(2)), -1, hidden)
}

func (s Scope) layerNorm(x *graph.Node) *graph.Node {
	x = graph.Sub(x, graph.ReduceAndKeep(x, graph.ReduceMean, 1))
	x = graph.Mul(x, graph.Rsqrt(graph.AddScalar(graph.ReduceAndKeep(graph.Square(x), graph.ReduceMean, 1), epsilon)))
	width := x.Shape().Dim(1)
	return affine{s.param("weight", constant(1), width), s.param("bias", constant(0), width)}.apply(x)
}

func gelu(x *graph.Node) *graph.Node {
	return graph.Mul(graph.MulScalar(x, 0.5), graph.OnePlus(graph.Erf(graph.MulScalar(x, 1/math.Sqrt2))))
}
