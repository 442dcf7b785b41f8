// The walk from a trace's outputs back to its input.

package onnx

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute-onnx/support/protos"

	"cate/internal/engine/trace"
)

// value is a tensor of the ONNX graph. It is added to the graph in a shape only when an operation reads it in that
// shape, so a chain of reshapes costs one at most.
type value struct {
	dims []int

	name     string      // of the tensor that holds the elements
	stored   []int       // that tensor's shape
	constant *trace.Node // what computes the elements, if they are the same for all inputs
}

func (v value) reshaped(dims ...int) value {
	v.dims = dims
	return v
}

// translator keeps its first error and carries on, so that each translation reads as an expression.
type translator struct {
	*traced
	graph  *protos.GraphProto
	values map[*trace.Node]value
	names  map[view]string
	err    error
}

// view identifies a value in one shape.
type view struct {
	name     string
	constant *trace.Node
	dims     string
}

func translate(network Network) (*protos.GraphProto, error) {
	traced, err := traceNetwork(network)
	if err != nil {
		return nil, err
	}
	t := &translator{
		traced: traced,
		graph:  &protos.GraphProto{Name: "cate"},
		values: map[*trace.Node]value{},
		names:  map[view]string{},
	}
	for i, input := range network.Inputs {
		dims := slices.Concat([]int{free}, input.Dims)
		t.values[t.Inputs[i]] = value{dims: dims, name: input.Name, stored: dims}
		t.graph.Input = append(t.graph.Input, t.describe(input.Name, t.Inputs[i]))
	}
	for i, name := range network.Outputs {
		result := t.nameOf(t.valueOf(t.Outputs[i]))
		naming := &protos.NodeProto{OpType: "Identity", Name: name, Input: []string{result}, Output: []string{name}}
		t.graph.Node = append(t.graph.Node, naming)
		t.graph.Output = append(t.graph.Output, t.describe(name, t.Outputs[i]))
	}
	return t.graph, t.err
}

// valueOf translates n, once.
func (t *translator) valueOf(n *trace.Node) value {
	v, done := t.values[n]
	switch {
	case done:
	case t.varies[n]:
		v = t.operation(n)
	default:
		v = value{dims: n.Shape.Dimensions, constant: n}
	}
	t.values[n] = v
	return v
}

func (t *translator) operation(n *trace.Node) value {
	switch n.Op {
	case compute.OpTypeReshape:
		return t.valueOf(n.Inputs[0]).reshaped(t.dimsOf(n)...)
	case compute.OpTypeTranspose:
		return t.transposed(n.Inputs[0], n.Attr.([]int))
	case compute.OpTypeSlice:
		return t.slice(n)
	case compute.OpTypePad:
		return t.pad(n)
	case compute.OpTypeConcatenate:
		return t.concatenate(n)
	case compute.OpTypeBroadcastInDim:
		return t.broadcast(n)
	case compute.OpTypeReduceSum, compute.OpTypeReduceMax, compute.OpTypeReduceMin:
		return t.reduce(n)
	case compute.OpTypeDotGeneral:
		return t.product(n)
	case compute.OpTypeConvGeneral:
		return t.convolution(n)
	case compute.OpTypeReduceWindow:
		return t.pool(n)
	}
	return t.elementwise(n)
}

func (t *translator) operandsOf(n *trace.Node) []value {
	operands := make([]value, len(n.Inputs))
	for i, in := range n.Inputs {
		operands[i] = t.valueOf(in)
	}
	return operands
}

// refuse notes that n has no translation, and returns a stand-in for it.
func (t *translator) refuse(n *trace.Node, why string) value {
	t.err = cmp.Or(t.err, untranslatable(n, why))
	return value{dims: t.dimsOf(n)}
}

// emit adds an ONNX operation whose result has the shape dims.
func (t *translator) emit(op string, dims []int, operands []value, attributes ...*protos.AttributeProto) value {
	node := &protos.NodeProto{OpType: op, Attribute: attributes}
	for _, operand := range operands {
		node.Input = append(node.Input, t.nameOf(operand))
	}
	node.Name = fmt.Sprint(op, "_", len(t.graph.Node))
	node.Output = []string{node.Name}
	t.graph.Node = append(t.graph.Node, node)
	return value{dims: dims, name: node.Name, stored: dims}
}

// nameOf returns the tensor that holds v in its shape, and adds it to the graph if need be.
func (t *translator) nameOf(v value) string {
	key := view{v.name, v.constant, fmt.Sprint(v.dims)}
	name, done := t.names[key]
	switch {
	case done:
	case v.constant != nil:
		name = t.fold(v)
	case slices.Equal(v.dims, v.stored):
		name = v.name
	default:
		name = t.emit("Reshape", v.dims, []value{v.reshaped(v.stored...), t.integers(v.dims...)}).name
	}
	t.names[key] = name
	return name
}

// fold computes a constant, and stores it in the graph.
func (t *translator) fold(v value) string {
	flat, err := trace.Evaluate(v.constant, t.weights)
	if err != nil {
		t.err = cmp.Or(t.err, err)
		return ""
	}
	return t.store(flat, v.constant.Shape.DType, v.dims).name
}
