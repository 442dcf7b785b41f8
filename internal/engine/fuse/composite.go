// Functions that the trace names, so that their many operations need not be recognised one by one.

package fuse

import (
	"slices"

	"cate/internal/engine/kernel"
	"cate/internal/engine/trace"
)

// lowerComposite computes c in one operation, if it is a function of an activation.
func (g *Graph) lowerComposite(c *trace.Composite) *op {
	inputs := []*trace.Node{c.X}
	if c.DY != nil {
		inputs = append(inputs, c.DY)
	}
	if !kernel.HasRows || !slices.ContainsFunc(inputs, g.IsTall) || slices.ContainsFunc(inputs, notFloat32) {
		return nil
	}
	if f, ok := c.Function.(trace.Attention); ok {
		return lowerAttention(f, c)
	}
	if c.X.Shape.Rank() != 2 || colsOf(c.X)%kernel.Lanes != 0 {
		return nil
	}
	var form string
	var value, gradient body
	switch f := c.Function.(type) {
	case trace.GELU:
		form = "gelu"
		value = func(_ tile, y []float32, in [][]float32) { kernel.GELU(y, in[0]) }
		gradient = func(_ tile, dx []float32, in [][]float32) { kernel.GELUGradient(dx, in[0], in[1]) }
	case trace.Standardise:
		form = "standardise"
		cols, epsilon := colsOf(c.X), float32(f.Epsilon)
		value = func(_ tile, y []float32, in [][]float32) { kernel.Standardise(y, in[0], cols, epsilon) }
		gradient = func(_ tile, dx []float32, in [][]float32) {
			kernel.StandardiseGradient(dx, in[0], in[1], cols, epsilon)
		}
	}
	if c.DY != nil {
		return &op{form: form + "-gradient", rows: rowsOf(c.X), tiles: sources(inputs...), prepare: always(gradient)}
	}
	return &op{form: form, rows: rowsOf(c.X), tiles: sources(inputs...), prepare: always(value)}
}
