// The head's transformer: pre-norm, GELU, and no position embedding, since its tokens are a set.

package model

import (
	"github.com/gomlx/gomlx/core/graph"

	"cate/internal/config"
)

// transformer takes tokens [N, L, hidden] and returns what the first, [CLS], has become: [N, hidden].
func transformer(s Scope, h config.Head, tokens *graph.Node) *graph.Node {
	n := tokens.Shape().Dim(0)
	x := graph.Reshape(tokens, -1, h.Hidden)
	for i := range h.Layers {
		layer := s.In("layers", i)
		attention := layer.In("self_attn")
		attended := attention.attend(layer.In("norm1").LayerNorm(x), n, h.Heads)
		if i == h.Layers-1 { // nothing reads the other tokens from here on
			x, attended = firstTokens(x, n), firstTokens(attended, n)
		}
		x = graph.Add(x, attention.joinHeads(attended))
		wide := layer.In("linear1").Linear(layer.In("norm2").LayerNorm(x), 4*h.Hidden)
		x = graph.Add(x, layer.In("linear2").Linear(GELU(wide), h.Hidden))
	}
	return s.In("norm").LayerNorm(x)
}
