// Which weights a network has, and how they start.

package model

import (
	"fmt"
	"maps"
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

// An Initialiser draws one element of a new weight.
type Initialiser func(*rand.Rand) float64

// Constant starts every element at v.
func Constant(v float64) Initialiser { return func(*rand.Rand) float64 { return v } }

// Normal draws from a Gaussian with a mean of zero.
func Normal(deviation float64) Initialiser {
	return func(r *rand.Rand) float64 { return deviation * r.NormFloat64() }
}

// Uniform draws from [−bound, bound).
func Uniform(bound float64) Initialiser {
	return func(r *rand.Rand) float64 { return bound * (2*r.Float64() - 1) }
}

// Spec lists a network's weights.
type Spec map[string]Weight

// Weight is the shape of a weight, and how it starts.
type Weight struct {
	Dims []int
	fill Initialiser
}

// Declare finds a network's weights by building it once: a layer declares a weight by using it. zeros makes an
// input for the network.
func Declare(build func(s Scope, zeros func(dims ...int) *graph.Node) *graph.Node) (Spec, error) {
	var spec Spec
	err := engine.Sketch(func(g *graph.Graph) *graph.Node {
		d := newDeclarations(g)
		spec = d.spec
		zeros := func(dims ...int) *graph.Node { return graph.Zeros(g, shapes.Make(dtypes.Float32, dims...)) }
		return build(d.scope(), zeros)
	})
	return spec, err
}

// declarations are the weights of a graph that is never run. Each becomes an input when a layer first uses it.
type declarations struct {
	graph *graph.Graph
	spec  Spec
	nodes engine.Nodes
}

func newDeclarations(g *graph.Graph) declarations { return declarations{g, Spec{}, engine.Nodes{}} }

// scope builds in float32, with the statistics of the batch.
func (d declarations) scope() Scope {
	s := NewScope(engine.Ops{DType: dtypes.Float32, World: engine.Alone{}}, Local, nil)
	s.weight = d.declare
	return s
}

func (d declarations) declare(name string, fill Initialiser, dims []int) *graph.Node {
	first, declared := d.spec[name]
	switch {
	case !declared:
		d.spec[name] = Weight{dims, fill}
		d.nodes[name] = graph.Parameter(d.graph, name, shapes.Make(dtypes.Float32, dims...))
	case !slices.Equal(first.Dims, dims):
		panic(fmt.Errorf("the weight %s is used with two shapes, %v and %v", name, first.Dims, dims))
	}
	return d.nodes[name]
}

// IsStatistic tells the weights that batch norm measures from those that are learnt.
func IsStatistic(name string) bool { return strings.Contains(name, ".running_") }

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
		r := augment.Rand(seed, name)
		t := tensor.Tensor{Dims: w.Dims, Data: make([]float32, w.Size())}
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
		case !allFinite(t.Data):
			return fmt.Errorf("the tensor %s is not finite", name)
		}
	}
	return nil
}

// allFinite relies on v − v being 0, unless v is infinite or NaN.
func allFinite(values []float32) bool {
	for _, v := range values {
		if v-v != 0 {
			return false
		}
	}
	return true
}
