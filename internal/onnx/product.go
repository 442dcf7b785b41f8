// Products over any axes, as batches of matrix products.

package onnx

import (
	"slices"

	"cate/internal/engine/trace"
)

// product multiplies [batch..., M, K] by [batch..., K, N]. GoMLX's result has its axes in that order too.
func (t *translator) product(n *trace.Node) value {
	dot, x, y := n.Attr.(trace.Dot), n.Inputs[0], n.Inputs[1]
	if x.Shape.DType != n.Shape.DType {
		return t.refuse(n, "its result has another type than its operands")
	}
	xKept := otherAxes(x.Shape.Rank(), slices.Concat(dot.Batch[0], dot.Contracting[0]))
	yKept := otherAxes(y.Shape.Rank(), slices.Concat(dot.Batch[1], dot.Contracting[1]))
	left := t.matrices(x, dot.Batch[0], xKept, dot.Contracting[0])
	right := t.matrices(y, dot.Batch[1], dot.Contracting[1], yKept)

	last := len(left.dims) - 1
	dims := slices.Concat(left.dims[:last], right.dims[last:])
	return t.emit("MatMul", dims, []value{left, right}).reshaped(t.dimsOf(n)...)
}

// matrices arranges n as [batch..., rows, columns], from the axes that make up each.
func (t *translator) matrices(n *trace.Node, batch, rows, columns []int) value {
	dims := t.dimsOf(n)
	matrix := []int{merged(pick(dims, rows)), merged(pick(dims, columns))}
	return t.transposed(n, slices.Concat(batch, rows, columns)).reshaped(slices.Concat(pick(dims, batch), matrix)...)
}
