// The operations of a transformer. Each is written here in GoMLX's terms, and GoMLX derives its gradient. The trace
// notes what those terms amount to, so that on a CPU a fused loop can take their place.

package engine

import (
	"math"

	"github.com/gomlx/gomlx/core/graph"

	"cate/internal/engine/trace"
)

// Tokens returns x [tokens, width], and says that it is large enough for what follows from it to gain from fused
// loops, as all that follows from a convolution does.
func Tokens(x *graph.Node) *graph.Node {
	trace.NoteActivation(x)
	return x
}

// GELU is x·Φ(x), in its exact form.
func GELU(x *graph.Node) *graph.Node {
	return composite(trace.GELU{}, x, func(x *graph.Node) *graph.Node {
		half := graph.MulScalar(x, 0.5)
		return graph.Mul(half, graph.OnePlus(graph.Erf(graph.MulScalar(x, 1/math.Sqrt2))))
	})
}

// Standardise is layer norm without a gain or a bias, on the rows of x [M, C] and in float32.
func Standardise(x *graph.Node, epsilon float64) *graph.Node {
	return composite(trace.Standardise{Epsilon: epsilon}, Float32(x), func(x *graph.Node) *graph.Node {
		x = graph.Sub(x, graph.ReduceAndKeep(x, graph.ReduceMean, 1))
		variance := graph.ReduceAndKeep(graph.Square(x), graph.ReduceMean, 1)
		return graph.Mul(x, graph.Rsqrt(graph.AddScalar(variance, epsilon)))
	})
}

// Attend lets the tokens of each of n sequences read one another. A row of qkv [n·L, 3·width] has a token's query,
// key and value, each divided among the heads. The result is [n·L, width].
func Attend(qkv *graph.Node, n, heads int) *graph.Node {
	width := qkv.Shape().Dim(1) / 3
	return composite(trace.Attention{Sequences: n, Heads: heads}, qkv, func(qkv *graph.Node) *graph.Node {
		parts := graph.Split(graph.Reshape(qkv, n, -1, 3*heads, width/heads), 2, 3)
		queries, keys, values := parts[0], parts[1], parts[2]
		scores := graph.MulScalar(graph.Einsum("nqhd,nkhd->nhqk", queries, keys), 1/math.Sqrt(float64(width/heads)))
		return graph.Reshape(graph.Einsum("nhqk,nkhd->nqhd", graph.Softmax(scores, 3), values), -1, width)
	})
}

// composite returns plain(x), and notes in the trace that it and its gradient are those of f.
func composite(f trace.Function, x *graph.Node, plain func(x *graph.Node) *graph.Node) *graph.Node {
	var dy *graph.Node
	y := plain(graph.IdentityWithCustomGradient(x, func(x, dx *graph.Node) *graph.Node {
		trace.NoteGradient(dx, f, x, dy)
		return dx
	}))
	trace.NoteValue(y, f, x)
	return graph.IdentityWithCustomGradient(y, func(_, given *graph.Node) *graph.Node {
		dy = given
		return dy
	})
}
