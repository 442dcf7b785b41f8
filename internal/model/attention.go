// Self-attention, with the weights of PyTorch's MultiheadAttention.

package model

import (
	"math"

	"github.com/gomlx/gomlx/core/graph"

	"cate/internal/engine"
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
	weights := s.Param("in_proj_weight", xavier, 3*hidden, hidden)
	biases := s.Param("in_proj_bias", Constant(0), 3*hidden)
	return engine.Attend(AddBias(s.timesTransposed(x, weights), biases), n, heads)
}

// joinHeads is Attention's last linear layer.
func (s Scope) joinHeads(x *graph.Node) *graph.Node {
	out, hidden := s.In("out_proj"), x.Shape().Dim(1)
	return AddBias(out.Product(x, hidden), out.Param("bias", Constant(0), hidden))
}
