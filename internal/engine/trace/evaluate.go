// Computing part of a trace on the host, with no device and no plan.

package trace

import (
	"fmt"
	"reflect"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/gobackend"
)

// Evaluate computes root, and returns its elements as a flat slice of its type. given has the elements of the
// parameters that root depends on.
func Evaluate(root *Node, given map[*Node][]float32) (flat any, err error) {
	builder := gobackend.GetBackend().Builder("evaluate")
	e := evaluation{builder.Main(), given, map[*Node]compute.Value{}}
	result, err := e.replay(root)
	if err != nil {
		return nil, err
	}
	if err := e.function.Return([]compute.Value{result}, nil); err != nil {
		return nil, err
	}
	executable, err := builder.Compile()
	if err != nil {
		return nil, err
	}
	defer executable.Finalize()
	outputs, err := executable.Execute(nil, nil, 0)
	if err != nil {
		return nil, err
	}
	defer func() { _ = outputs[0].Finalize() }()
	size := root.Shape.Size()
	flat = reflect.MakeSlice(reflect.SliceOf(root.Shape.DType.GoType()), size, size).Interface()
	return flat, outputs[0].ToFlatData(flat)
}

// evaluation adds nodes to a function, with constants in the place of parameters.
type evaluation struct {
	function compute.Function
	given    map[*Node][]float32
	done     map[*Node]compute.Value
}

func (e evaluation) replay(n *Node) (result compute.Value, err error) {
	if result, ok := e.done[n]; ok {
		return result, nil
	}
	inputs := make([]compute.Value, len(n.Inputs))
	for i, in := range n.Inputs {
		if inputs[i], err = e.replay(in); err != nil {
			return nil, err
		}
	}
	switch {
	case n.Op != compute.OpTypeParameter:
		result, err = n.Replay(e.function, inputs)
	case e.given[n] != nil:
		result, err = e.function.Constant(e.given[n], n.Shape.Dimensions...)
	default:
		err = fmt.Errorf("a parameter of the shape %s has no value", n.Shape)
	}
	e.done[n] = result
	return result, err
}
