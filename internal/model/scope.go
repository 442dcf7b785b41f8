// Package model is the paper's network, written once as a graph: the encoder f (encoder.go), the head g (head.go)
// and the loss (loss.go). It also has the file that holds their weights (file.go).
//
// An encoder is one file that registers an [Architecture], as resnet.go does. Its layers are the methods of [Scope].
//
// Weights have PyTorch's names and layouts everywhere, so that nothing is converted on the way to or from disk.
package model

import (
	"fmt"
	"slices"

	"github.com/gomlx/gomlx/core/graph"

	"cate/internal/engine"
)

// Norm says where batch norm takes its statistics from.
type Norm int

// The paper pretrains with global statistics, fine-tunes with local ones, and evaluates with frozen ones.
const (
	Frozen Norm = iota // the running statistics
	Local              // this process's batch
	Global             // the batches of all processes
)

// Scope is what a layer needs to add itself to a graph: its weights, by a name that In extends.
type Scope struct {
	engine.Ops
	Norm Norm

	// Statistics receives what each batch norm measured, under the names of its running statistics.
	Statistics engine.Nodes

	prefix string
	weight func(name string, fill Initialiser, dims []int) *graph.Node
}

// NewScope returns the outermost scope over weights.
func NewScope(ops engine.Ops, norm Norm, weights engine.Nodes) Scope {
	find := func(name string, _ Initialiser, dims []int) *graph.Node {
		w := weights[name]
		if w == nil || !slices.Equal(w.Shape().Dimensions, dims) {
			panic(fmt.Errorf("the weights lack %s of shape %v", name, dims))
		}
		return w
	}
	return Scope{Ops: ops, Norm: norm, Statistics: engine.Nodes{}, weight: find}
}

// In returns the scope of a part, such as In("blocks", 2).
func (s Scope) In(path ...any) Scope {
	for _, name := range path {
		s.prefix += fmt.Sprint(name, ".")
	}
	return s
}

// Param returns the float32 weight of this name and shape. fill says how it starts in a new model.
func (s Scope) Param(name string, fill Initialiser, dims ...int) *graph.Node {
	return s.weight(s.prefix+name, fill, dims)
}
