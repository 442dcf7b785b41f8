// Operations on each element by itself, and reductions.

package onnx

import (
	"slices"

	"github.com/gomlx/compute"

	"cate/internal/engine/trace"
)

// counterparts are the ONNX operations that do the same as one of GoMLX's, applied in turn. Both stretch an axis of
// length 1 to match the other operand's.
var counterparts = map[compute.OpType][]string{
	compute.OpTypeAbs:      {"Abs"},
	compute.OpTypeCeil:     {"Ceil"},
	compute.OpTypeCos:      {"Cos"},
	compute.OpTypeErf:      {"Erf"},
	compute.OpTypeExp:      {"Exp"},
	compute.OpTypeFloor:    {"Floor"},
	compute.OpTypeLog:      {"Log"},
	compute.OpTypeLogistic: {"Sigmoid"},
	compute.OpTypeNeg:      {"Neg"},
	compute.OpTypeRsqrt:    {"Sqrt", "Reciprocal"},
	compute.OpTypeSign:     {"Sign"},
	compute.OpTypeSin:      {"Sin"},
	compute.OpTypeSqrt:     {"Sqrt"},
	compute.OpTypeTanh:     {"Tanh"},

	compute.OpTypeAdd: {"Add"},
	compute.OpTypeDiv: {"Div"},
	compute.OpTypeMax: {"Max"},
	compute.OpTypeMin: {"Min"},
	compute.OpTypeMul: {"Mul"},
	compute.OpTypePow: {"Pow"},
	compute.OpTypeSub: {"Sub"},

	compute.OpTypeEqual:          {"Equal"},
	compute.OpTypeGreaterOrEqual: {"GreaterOrEqual"},
	compute.OpTypeGreaterThan:    {"Greater"},
	compute.OpTypeLessOrEqual:    {"LessOrEqual"},
	compute.OpTypeLessThan:       {"Less"},
	compute.OpTypeLogicalAnd:     {"And"},
	compute.OpTypeLogicalNot:     {"Not"},
	compute.OpTypeLogicalOr:      {"Or"},
	compute.OpTypeNotEqual:       {"Equal", "Not"},
	compute.OpTypeWhere:          {"Where"},
}

func (t *translator) elementwise(n *trace.Node) value {
	dims, operands := t.dimsOf(n), t.operandsOf(n)
	switch {
	case n.Op == compute.OpTypeMax && isZero(n.Inputs[1]): // runtimes fuse Relu into the layer before, but not Max
		return t.emit("Relu", dims, operands[:1])
	case n.Op == compute.OpTypeConvertDType:
		return t.emit("Cast", dims, operands, intAttribute("to", int(t.elementType(n.Shape.DType))))
	case n.Op == compute.OpTypeClamp:
		raised := t.emit("Max", dims, operands[:2])
		return t.emit("Min", dims, []value{raised, operands[2]})
	case counterparts[n.Op] == nil:
		return t.refuse(n, "it has no translation")
	}
	for _, op := range counterparts[n.Op] {
		operands = []value{t.emit(op, dims, operands)}
	}
	return operands[0]
}

func isZero(n *trace.Node) bool {
	flat, _ := n.Attr.([]float32)
	return n.Shape.IsScalar() && slices.Equal(flat, []float32{0})
}

func (t *translator) reduce(n *trace.Node) value {
	x, axes := t.valueOf(n.Inputs[0]), n.Attr.([]int)
	if len(axes) == 0 {
		axes = allAxes(len(x.dims))
	}
	dims, dropAxes := t.dimsOf(n), intAttribute("keepdims", 0)
	switch n.Op {
	case compute.OpTypeReduceMax:
		return t.emit("ReduceMax", dims, []value{x}, intsAttribute("axes", axes), dropAxes)
	case compute.OpTypeReduceMin:
		return t.emit("ReduceMin", dims, []value{x}, intsAttribute("axes", axes), dropAxes)
	}
	return t.emit("ReduceSum", dims, []value{x, t.integers(axes...)}, dropAxes)
}
