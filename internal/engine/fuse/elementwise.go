// Element-wise operations and column sums: what batch norm and ReLU, and their gradients, are made of.

package fuse

import (
	"slices"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/dtypes"

	"cate/internal/engine/kernel"
	"cate/internal/engine/trace"
)

// sharedRow returns the one row that operand gives to every row of n, or nil if it is not such a broadcast.
func sharedRow(operand, n *trace.Node) *trace.Node {
	if operand.Op == compute.OpTypeBroadcastInDim {
		axes := operand.Attr.([]int)
		if len(axes) == 0 || axes[len(axes)-1] != n.Shape.Rank()-1 {
			return nil
		}
		operand = operand.Inputs[0]
	}
	if operand.Shape.Rank() == 0 || colsOf(operand) != colsOf(n) || rowsOf(operand) != 1 {
		return nil
	}
	return trace.Source(operand)
}

func (g *Graph) lowerArithmetic(n *trace.Node) *op {
	a, b := n.Inputs[0], n.Inputs[1]
	if !g.IsTall(a) || g.IsTall(b) && trace.Source(b).ID > trace.Source(a).ID {
		a, b = b, a // a is the later of the two, so folding b into it delays nothing
	}
	row := sharedRow(b, n)
	if !a.Shape.Equal(n.Shape) || row == nil && !b.Shape.Equal(n.Shape) {
		return nil
	}
	form, do := "multiply", kernel.Mul
	if n.Op == compute.OpTypeAdd {
		form, do = "add", kernel.Add
		p := g.openProduct(a, n)
		switch {
		case p != nil && row != nil && p.bias == nil:
			p.bias = row
			return p.op()
		case p != nil && row == nil && p.addend == nil:
			p.addend = trace.Source(b)
			return p.op()
		}
	}
	if row == nil {
		return pairwise(form, n, do, a, b)
	}
	prepare := func(_ *shared, whole [][]float32) body {
		return func(_ tile, dst []float32, in [][]float32) { do(dst, in[0], whole[0]) }
	}
	return &op{form: form + "-row", rows: rowsOf(n), tiles: sources(a), whole: sources(row), prepare: prepare}
}

func pairwise(form string, n *trace.Node, do kernel.Elementwise, a, b *trace.Node) *op {
	apply := func(_ tile, dst []float32, in [][]float32) { do(dst, in[0], in[1]) }
	return &op{form: form, rows: rowsOf(n), tiles: sources(a, b), prepare: always(apply)}
}

// lowerReLU recognises Max(x, 0).
func (g *Graph) lowerReLU(n *trace.Node) *op {
	x := n.Inputs[0]
	if !isZero(n.Inputs[1]) || !x.Shape.Equal(n.Shape) {
		return nil
	}
	if p := g.openProduct(x, n); p != nil {
		p.relu = true
		return p.op()
	}
	rectify := func(_ tile, dst []float32, in [][]float32) { kernel.ReLU(dst, in[0]) }
	return &op{form: "relu", rows: rowsOf(n), tiles: sources(x), prepare: always(rectify)}
}

// lowerGate recognises ReLU's gradient, Where(y > 0, dy, 0).
func (g *Graph) lowerGate(n *trace.Node) *op {
	test, dy := n.Inputs[0], n.Inputs[1]
	if test.Op != compute.OpTypeGreaterThan || !isZero(test.Inputs[1]) || !isZero(n.Inputs[2]) {
		return nil
	}
	y := test.Inputs[0]
	if !g.IsTall(y) || !y.Shape.Equal(n.Shape) || !dy.Shape.Equal(n.Shape) {
		return nil
	}
	return pairwise("relu-gradient", n, kernel.Gate, y, dy)
}

// lowerColumnSum recognises a sum over every axis but the last.
func lowerColumnSum(n *trace.Node) *op {
	x, axes := n.Inputs[0], n.Attr.([]int)
	if n.Shape.Rank() != 1 || slices.Contains(axes, x.Shape.Rank()-1) {
		return nil
	}
	addRows := func(_ tile, dst []float32, in [][]float32) { kernel.AddRows(dst, in[0]) }
	return &op{form: "column-sum", kind: sum, rows: rowsOf(x), tiles: sources(x), prepare: always(addRows)}
}

// adoptPixels looks among o's inputs for bytes that are converted to floats and scaled. A loop does both in one pass.
func (g *Graph) adoptPixels(o *op) {
	for _, n := range o.whole {
		if n.Op != compute.OpTypeMul || n.Inputs[0].Op != compute.OpTypeConvertDType {
			continue
		}
		pixels := trace.Source(n.Inputs[0].Inputs[0])
		scale, isScalar := scalarOf(n.Inputs[1])
		if !isScalar || pixels.Shape.DType != dtypes.Uint8 {
			continue
		}
		var levels [256]float32
		for i := range levels {
			levels[i] = float32(i) * scale
		}
		cols := colsOf(n)
		prepare := func(s *shared, _ [][]float32) body {
			bytes := s.bytes[pixels]
			return func(t tile, dst []float32, _ [][]float32) {
				for i, level := range bytes[t.from*cols:][:len(dst)] {
					dst[i] = levels[level]
				}
			}
		}
		g.ops[n] = &op{form: "pixels", rows: rowsOf(n), whole: sources(pixels), prepare: prepare}
	}
}
