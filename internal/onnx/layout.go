// Operations that move elements and compute nothing.

package onnx

import (
	"slices"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/shapes"

	"cate/internal/engine/trace"
)

// transposed is the value of n with its axes in the given order. For a constant, it is a constant too.
func (t *translator) transposed(n *trace.Node, order []int) value {
	if t.varies[n] || slices.IsSorted(order) {
		return t.transpose(t.valueOf(n), order)
	}
	return t.valueOf(&trace.Node{
		Op:     compute.OpTypeTranspose,
		Inputs: []*trace.Node{n},
		Shape:  shapes.Make(n.Shape.DType, pick(n.Shape.Dimensions, order)...),
		Replay: func(f compute.Function, in []compute.Value) (compute.Value, error) {
			return f.Transpose(in[0], order...)
		},
	})
}

func (t *translator) transpose(v value, order []int) value {
	if slices.IsSorted(order) {
		return v
	}
	return t.emit("Transpose", pick(v.dims, order), []value{v}, intsAttribute("perm", order))
}

func (t *translator) slice(n *trace.Node) value {
	x, attr, dims := t.valueOf(n.Inputs[0]), n.Attr.(trace.Slice), t.dimsOf(n)
	var starts, ends, axes, steps []int
	for axis, length := range n.Shape.Dimensions {
		if length == n.Inputs[0].Shape.Dim(axis) {
			continue
		}
		if dims[axis] == free {
			return t.refuse(n, "it cuts an axis that follows the batch size")
		}
		start, step := attr.Starts[axis], attr.Strides[axis]
		starts = append(starts, start)
		ends = append(ends, start+(length-1)*step+1)
		axes = append(axes, axis)
		steps = append(steps, step)
	}
	if len(axes) == 0 {
		return x
	}
	operands := []value{x, t.integers(starts...), t.integers(ends...), t.integers(axes...), t.integers(steps...)}
	return t.emit("Slice", dims, operands)
}

func (t *translator) pad(n *trace.Node) value {
	rank := n.Shape.Rank()
	pads := make([]int, 2*rank) // before each axis, and then after each
	for axis, p := range n.Attr.([]compute.PadAxis) {
		if p.Interior != 0 {
			return t.refuse(n, "it pads between elements")
		}
		pads[axis], pads[rank+axis] = p.Start, p.End
	}
	x, fill := t.valueOf(n.Inputs[0]), t.valueOf(n.Inputs[1])
	return t.emit("Pad", t.dimsOf(n), []value{x, t.integers(pads...), fill})
}

// concatenate joins its parts along the axis on which the result is longer than the first.
func (t *translator) concatenate(n *trace.Node) value {
	for axis, length := range n.Shape.Dimensions {
		if length > n.Inputs[0].Shape.Dim(axis) {
			return t.emit("Concat", t.dimsOf(n), t.operandsOf(n), intAttribute("axis", axis))
		}
	}
	return t.valueOf(n.Inputs[0])
}

func (t *translator) broadcast(n *trace.Node) value {
	x := t.valueOf(n.Inputs[0])
	aligned := slices.Repeat([]int{1}, n.Shape.Rank())
	for i, axis := range n.Attr.([]int) {
		aligned[axis] = x.dims[i]
	}
	return t.emit("Expand", t.dimsOf(n), []value{x.reshaped(aligned...), t.shapeOf(n)})
}

// shapeOf is n's shape as the runtime computes it: fixed + perItem·N.
func (t *translator) shapeOf(n *trace.Node) value {
	fixed := slices.Clone(n.Shape.Dimensions)
	axis, ok := t.freeAxis[n]
	if !ok {
		return t.integers(fixed...)
	}
	perItem := make([]int, len(fixed))
	perItem[axis] = fixed[axis] / tracedBatch
	fixed[axis] = 0

	input, list := t.valueOf(t.Inputs[0]), []int{len(fixed)}
	inputShape := t.emit("Shape", []int{len(input.dims)}, []value{input})
	batch := t.emit("Gather", []int{1}, []value{inputShape, t.integers(0)})
	growing := t.emit("Mul", list, []value{t.integers(perItem...), batch})
	return t.emit("Add", list, []value{t.integers(fixed...), growing})
}

// pick returns the values at the given places.
func pick[T any](values []T, places []int) []T {
	picked := make([]T, len(places))
	for i, place := range places {
		picked[i] = values[place]
	}
	return picked
}

func allAxes(rank int) []int {
	axes := make([]int, rank)
	for i := range axes {
		axes[i] = i
	}
	return axes
}

// otherAxes lists, in order, the axes that are not among those given.
func otherAxes(rank int, given []int) []int {
	return slices.DeleteFunc(allAxes(rank), func(axis int) bool { return slices.Contains(given, axis) })
}

// inverse is the order that undoes a transposition.
func inverse(order []int) []int {
	undo := make([]int, len(order))
	for i, axis := range order {
		undo[axis] = i
	}
	return undo
}
