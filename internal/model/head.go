// The projection head g, and the linear classifier that takes its place in supervised training.

package model

import (
	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/gomlx/core/graph"

	"cate/internal/augment"
	"cate/internal/config"
	"cate/internal/engine"
)

// Tokens gives the encodings e(τj − τi) of delta [N, len(τ)], each [N, hidden]. keep holds the dropout masks by the
// encoding's name: [N, hidden], of zeros and 1/(1 − rate). An encoding with no mask has no dropout.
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
		visual := s.In("visual").Linear(features, h.Hidden)
		cls := graph.BroadcastToShape(s.Param("cls", Normal(1), 1, h.Hidden), visual.Shape())
		x = transformer(s, h, graph.Stack(append([]*graph.Node{cls, visual}, tokens...), 1))
	}
	for i := 0; i < 2 && h.Kind.HasMLP(); i++ { // the third layer is the one that every head ends with
		z := s.In("mlp", i).Product(x, width)
		x = s.ReLU(s.In("mlp_norm", i).BatchNorm(z))
	}
	return Standardise(s.In("out_norm"), s.In("out").Product(x, h.Out))
}

// Classify gives the logits [N, classes] of a linear classifier that starts at zero.
func Classify(s Scope, features *graph.Node, classes int) *graph.Node {
	s.DType = dtypes.Float32
	w := s.Param("weight", Constant(0), classes, features.Shape().Dim(1))
	return AddBias(s.timesTransposed(features, w), s.Param("bias", Constant(0), classes))
}

// embedder lends an encoding its learnt layers.
type embedder struct {
	scope  Scope
	hidden int
}

func (e embedder) Linear(name string, x *graph.Node) *graph.Node {
	return e.scope.In(name).Linear(x, e.hidden)
}

// Table picks rows with a product. Its gradient then adds in a fixed order on every device, which a scatter does not.
func (e embedder) Table(name string, rows int, index *graph.Node) *graph.Node {
	return engine.MatMul(oneHot(index, rows), e.scope.In(name).Param("weight", Normal(1), rows, e.hidden))
}
