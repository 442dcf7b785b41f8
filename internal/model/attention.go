// Self-attention, with the weights of PyTorch's MultiheadAttention.

package model

import (
	"math"

	"github.com/gomlx/gomlx/core/graph"
)

// Attention lets the tokens of each of n sequences read one another. It takes rows [n·L, hidden], and gives the same
// in float32.
func (s Scope) Attention(x *graph.Node, n, heads int) *graph.Node {
	return s.joinHeads(s.attend(x, n, heads))
}

// attend is Attention up to its last linear layer.
func (s Scope) attend(x *graph.Node, n, heads int) *graph.Node {
	hidden := x.Shape().Dim(1)
	xavier := Uniform(math.Sqrt(6 / float64(4*hidden)))
	weights := graph.Split(s.Param("in_proj_weight", xavier, 3*hidden, hidden), 0, 3)
	biases := graph.Split(s.Param("in_proj_bias", Constant(0), 3*hidden), 0, 3)
	const queries, keys, values = 0, 1, 2
	project := func(part int) *graph.Node {
		rows := AddBias(s.timesTransposed(x, weights[part]), biases[part])
		return graph.Reshape(rows, n, -1, heads, hidden/heads)
	}
	scores := graph.Einsum("nqhd,nkhd->nhqk", project(queries), project(keys))
	scores = graph.MulScalar(scores, 1/math.Sqrt(float64(hidden/heads)))
	mixed := graph.Einsum("nhqk,nkhd->nqhd", graph.Softmax(scores, 3), project(values))
	return graph.Reshape(mixed, -1, hidden)
}

// joinHeads is Attention's last linear layer.
func (s Scope) joinHeads(x *graph.Node) *graph.Node {
	out, hidden := s.In("out_proj"), x.Shape().Dim(1)
	return AddBias(out.Product(x, hidden), out.Param("bias", Constant(0), hidden))
}
