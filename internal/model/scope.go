// Package model is the paper's network: the encoder f (encoder.go), the head g (head.go) and the loss (loss.go),
// each written once as a graph, and the file that holds their weights.
//
// Weights have PyTorch's names and layouts everywhere, so that nothing is converted on the way to or from disk.
package model

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/compute/shapes"
	"github.com/gomlx/gomlx/core/graph"

	"cate/internal/augment"
	"cate/internal/engine"
	"cate/internal/tensor"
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
	weight func(name string, fill initialiser, dims []int) *graph.Node
}

// NewScope returns the outermost scope over weights.
func NewScope(ops engine.Ops, norm Norm, weights engine.Nodes) Scope {
	return Scope{Ops: ops, Norm: norm, Statistics: engine.Nodes{}, weight: func(name string, _ initialiser, dims []int) *graph.Node {
		w := weights[name]
		if w == nil || !slices.Equal(w.Shape().Dimensions, dims) {
			panic(fmt.Errorf("the weights lack %s of shape %v", name, dims))
		}
		return w
	}}
}

// In returns the scope of a part, such as In("blocks", 2).
func (s Scope) In(path ...any) Scope {
	for _, name := range path {
		s.prefix += fmt.Sprint(name, ".")
	}
	return s
}

func (s Scope) param(name string, fill initialiser, dims ...int) *graph.Node {
	return s.weight(s.prefix+name, fill, dims)
}

// IsStatistic tells the weights that batch norm measures from those that are learnt.
func IsStatistic(name string) bool { return strings.Contains(name, ".running_") }

// An initialiser draws one element of a new weight.
type initialiser func(*rand.Rand) float64

func constant(v float64) initialiser { return func(*rand.Rand) float64 { return v } }

func normal(deviation float64) initialiser {
	return func(r *rand.Rand) float64 { return deviation * r.NormFloat64() }
}

func uniform(bound float64) initialiser {
	return func(r *rand.Rand) float64 { return bound * (2*r.Float64() - 1) }
}

// Spec lists a network's weights.
type Spec map[string]Weight

// Weight is the shape of a weight, and how it starts.
type Weight struct {
	Dims []int
	fill initialiser
}

// Declare finds a network's weights by building it once: a layer declares a weight by using it. zeros makes an
// input for it.
func Declare(build func(s Scope, zeros func(dims ...int) *graph.Node) *graph.Node) (Spec, error) {
	spec := Spec{}
	return spec, engine.Sketch(func(g *graph.Graph) *graph.Node {
		zeros := func(dims ...int) *graph.Node { return graph.Zeros(g, shapes.Make(dtypes.Float32, dims...)) }
		s := NewScope(engine.Ops{DType: dtypes.Float32, World: engine.Alone{}}, Local, nil)
		s.weight = func(name string, fill initialiser, dims []int) *graph.Node {
			spec[name] = Weight{dims, fill}
			return zeros(dims...)
		}
		return build(s, zeros)
	})
}

// Size is the number of elements.
func (w Weight) Size() int { return shapes.Make(dtypes.Float32, w.Dims...).Size() }

// Parameters counts the elements that are learnt.
func (spec Spec) Parameters() (n int) {
	for name, w := range spec {
		if !IsStatistic(name) {
			n += w.Size()
		}
	}
	return n
}

// Init draws new weights as PyTorch would. Each depends on the seed and its own name alone.
func (spec Spec) Init(seed uint64) tensor.Named {
	weights := tensor.Named{}
	for name, w := range spec {
		r, t := augment.Rand(seed, name), tensor.Tensor{Dims: w.Dims, Data: make([]float32, w.Size())}
		for i := range t.Data {
			t.Data[i] = float32(w.fill(r))
		}
		weights[name] = t
	}
	return weights
}

// Check returns an error that names a weight that is missing, has another shape or is not finite.
func (spec Spec) Check(weights tensor.Named) error {
	for _, name := range slices.Sorted(maps.Keys(spec)) {
		switch t, ok := weights[name]; {
		case !ok:
			return fmt.Errorf("the tensor %s is missing", name)
		case !slices.Equal(t.Dims, spec[name].Dims):
			return fmt.Errorf("the tensor %s has the shape %v, not %v", name, t.Dims, spec[name].Dims)
		case slices.ContainsFunc(t.Data, func(v float32) bool { return math.IsNaN(float64(v - v)) }):
			return fmt.Errorf("the tensor %s is not finite", name)
		}
	}
	return nil
}
