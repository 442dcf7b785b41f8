// Which axes follow the batch size. A trace has fixed shapes, so the network is traced at two sizes and compared.

package onnx

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/compute/shapes"
	"github.com/gomlx/gomlx/core/graph"

	"cate/internal/engine"
	"cate/internal/engine/trace"
)

// The two sizes are primes that no layer is likely to have, since GoMLX leaves out a reshape that changes nothing.
const tracedBatch, otherBatch = 101, 103

// free stands for the length of an axis that is a multiple of the batch size. It is also what ONNX's Reshape takes
// for the one length that it is to work out.
const free = -1

// traced is a network's trace at tracedBatch.
type traced struct {
	*trace.Trace
	weights  map[*trace.Node][]float32
	freeAxis map[*trace.Node]int  // of the nodes that have one
	varies   map[*trace.Node]bool // the node depends on the input, or on its size
}

func traceNetwork(network Network) (*traced, error) {
	names := slices.Sorted(maps.Keys(network.Weights))
	first, err := record(network, names, tracedBatch)
	if err != nil {
		return nil, err
	}
	second, err := record(network, names, otherBatch)
	if err != nil {
		return nil, err
	}
	t := &traced{first, map[*trace.Node][]float32{}, map[*trace.Node]int{}, map[*trace.Node]bool{}}
	for i, name := range names {
		t.weights[first.Inputs[len(network.Inputs)+i]] = network.Weights[name].Data
	}
	for i, n := range first.Outputs {
		if err := t.compare(n, second.Outputs[i]); err != nil {
			return nil, err
		}
	}
	return t, nil
}

// record traces the network. The trace's inputs are the network's, and then the named weights.
func record(network Network, weights []string, batch int) (*trace.Trace, error) {
	var inputs []shapes.Shape
	var names []string
	for _, input := range network.Inputs {
		inputs = append(inputs, shapes.Make(dtypes.Float32, slices.Concat([]int{batch}, input.Dims)...))
		names = append(names, input.Name)
	}
	for _, name := range weights {
		inputs = append(inputs, shapes.Make(dtypes.Float32, network.Weights[name].Dims...))
	}
	return trace.Record(inputs, func(_ *graph.Graph, parameters []*graph.Node) (outputs []*graph.Node) {
		in := engine.Nodes{}
		for i, name := range slices.Concat(names, weights) {
			in[name] = parameters[i]
		}
		out := network.Build(in)
		for _, name := range network.Outputs {
			outputs = append(outputs, out[name])
		}
		return outputs
	})
}

// sameOperation reports whether two nodes differ in nothing but the lengths of their axes.
func sameOperation(a, b *trace.Node) bool {
	if a.Op != b.Op || len(a.Inputs) != len(b.Inputs) || a.Shape.Rank() != b.Shape.Rank() {
		return false
	}
	return a.Op == compute.OpTypeReshape || reflect.DeepEqual(a.Attr, b.Attr)
}

// compare notes how n, and all that it depends on, differs from the same node at otherBatch.
func (t *traced) compare(n, other *trace.Node) error {
	if _, done := t.varies[n]; done {
		return nil
	}
	if !sameOperation(n, other) {
		return untranslatable(n, "it changes with the batch size")
	}
	t.varies[n] = false
	for i, in := range n.Inputs {
		if err := t.compare(in, other.Inputs[i]); err != nil {
			return err
		}
		t.varies[n] = t.varies[n] || t.varies[in]
	}
	for axis, length := range n.Shape.Dimensions {
		otherLength := other.Shape.Dim(axis)
		if length == otherLength {
			continue
		}
		if _, second := t.freeAxis[n]; second || length*otherBatch != otherLength*tracedBatch {
			return untranslatable(n, "its size is not a multiple of the batch size along one axis")
		}
		t.freeAxis[n] = axis
		t.varies[n] = true
	}
	return nil
}

// dimsOf is n's shape at any batch size.
func (t *traced) dimsOf(n *trace.Node) []int {
	dims := slices.Clone(n.Shape.Dimensions)
	if axis, ok := t.freeAxis[n]; ok {
		dims[axis] = free
	}
	return dims
}

// merged is the length of the one axis that a reshape makes of several.
func merged(dims []int) int {
	if slices.Contains(dims, free) {
		return free
	}
	length := 1
	for _, dim := range dims {
		length *= dim
	}
	return length
}

func untranslatable(n *trace.Node, why string) error {
	return fmt.Errorf("the operation %s cannot be exported to ONNX: %s", n.Op, why)
}
