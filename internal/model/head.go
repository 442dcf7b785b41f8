// The projection head g, and the linear classifier that takes its place in supervised training.

package model

import (
	"math"

	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/gomlx/core/graph"

	"cate/internal/augment"
	"cate/internal/config"
	"cate/internal/engine"
)

// Tokens are the encodings e(τj − τi) of delta [N, len(τ)], each [N, hidden]. keep has, under the name of each
// encoding that is to have dropout, its mask [N, hidden] of zeros and 1/(1 − rate).
func Tokens(s Scope, h config.Head, encodings []augment.Encoding, delta *graph.Node, keep engine.Nodes) []*graph.Node {
	tokens := make([]*graph.Node, len(encodings))
	for i, e := range encodings {
		tokens[i] = e.Token(embedder{s.In("head"), h.Hidden}, delta)
		if mask := keep[e.Name]; mask != nil {
			tokens[i] = graph.Mul(tokens[i], mask)
		}
	}
	return tokens
}

// Project is g: features [N, F] and any number of tokens, to projections [N, out].
func Project(s Scope, h config.Head, features *graph.Node, tokens []*graph.Node) *graph.Node {
	s = s.In("head")
	x, width := features, features.Shape().Dim(1)
	if h.Kind.HasTransformer() {
		visual := s.In("visual").linear(features, h.Hidden)
		cls := graph.BroadcastToShape(s.param("cls", normal(1), 1, h.Hidden), visual.Shape())
		x = transformer(s, h, graph.Stack(append([]*graph.Node{cls, visual}, tokens...), 1))
	}
	for i := 0; i < 2 && h.Kind.HasMLP(); i++ { // the third layer is the one that every head ends with
		norm, z := s.In("mlp_norm", i), s.In("mlp", i).product(x, width)
		x = s.ReLU(norm.batchNorm(width, constant(1), func() moments { return norm.momentsOf(z) }).apply(z))
	}
	return Standardise(s.In("out_norm"), s.In("out").product(x, h.Out))
}

// Standardise is batch norm without gain or bias, for x [N, C].
func Standardise(s Scope, x *graph.Node) *graph.Node {
	return s.standardise(x.Shape().Dim(1), func() moments { return s.momentsOf(x) }).apply(x)
}

// Classify gives the logits [N, classes] of a linear classifier that starts at zero.
func Classify(s Scope, features *graph.Node, classes int) *graph.Node {
	s.DType = dtypes.Float32
	w := s.param("weight", constant(0), classes, features.Shape().Dim(1))
	return addBias(s.timesTransposed(features, w), s.param("bias", constant(0), classes))
}

// timesTransposed is x·wᵀ in float32, multiplied in the scope's type.
func (s Scope) timesTransposed(x, w *graph.Node) *graph.Node {
	dot := graph.Dot(graph.ConvertDType(x, s.DType), graph.ConvertDType(w, s.DType)).WithAccumulatorDType(dtypes.InvalidDType)
	return engine.Float32(dot.General([]int{1}, nil, []int{1}, nil))
}

func fanIn(x *graph.Node) initialiser { return uniform(1 / math.Sqrt(float64(x.Shape().Dim(1)))) }

// product is a linear layer without a bias, on x [N, in].
func (s Scope) product(x *graph.Node, out int) *graph.Node {
	return s.timesTransposed(x, s.param("weight", fanIn(x), out, x.Shape().Dim(1)))
}

func (s Scope) linear(x *graph.Node, out int) *graph.Node {
	return addBias(s.product(x, out), s.param("bias", fanIn(x), out))
}

// embedder lends an encoding its learnt layers.
type embedder struct {
	scope  Scope
	hidden int
}

func (e embedder) Linear(name string, x *graph.Node) *graph.Node {
	return e.scope.In(name).linear(x, e.hidden)
}

// Table picks rows with a product, whose gradient, unlike a scatter's, adds in a fixed order on every device.
func (e embedder) Table(name string, rows int, index *graph.Node) *graph.Node {
	return engine.MatMul(oneHot(index, rows), e.scope.In(name).param("weight", normal(1), rows, e.hidden))
}
