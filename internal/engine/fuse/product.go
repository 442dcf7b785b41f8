// Matrix products and convolutions. A convolution is a product whose left operand is gathered, a tile at a time,
// from patches of its input.

package fuse

import (
	"slices"

	"github.com/gomlx/compute"

	"cate/internal/engine/kernel"
	"cate/internal/engine/trace"
)

// product is relu(x·weights + bias + addend), of which the last three parts are optional.
type product struct {
	rows, depth, cols int
	x, weights        *trace.Node
	patches           *patches // of x, in a convolution
	transposed        int      // if not 0, weights is so many blocks [cols, depth/transposed]
	bias, addend      *trace.Node
	relu              bool
}

// openProduct returns a copy of the product that computes x, if its only user n may be folded into it.
func (g *Graph) openProduct(x, n *trace.Node) *product {
	o := g.ops[trace.Source(x)]
	if o == nil || o.product == nil || o.product.relu || o.product.cols != colsOf(n) || g.uses[trace.Source(x)] > 1 {
		return nil
	}
	return new(*o.product)
}

func (p *product) op() *op {
	o := &op{form: "product", rows: p.rows, whole: sources(p.weights), product: p}
	if p.patches != nil {
		o.form, o.scratch = "convolution", p.depth
		o.whole = append(o.whole, trace.Source(p.x))
	} else {
		o.tiles = sources(p.x)
	}
	if p.bias != nil {
		o.form += "+bias"
		o.whole = append(o.whole, p.bias)
	}
	if p.addend != nil {
		o.form += "+addend"
		o.tiles = append(o.tiles, p.addend)
	}
	if p.relu {
		o.form += "+relu"
	}
	o.layOut = packed(p.depth, p.cols, p.transposed)
	o.prepare = func(_ *shared, whole [][]float32) body {
		return func(t tile, dst []float32, in [][]float32) {
			e := kernel.Epilogue{ReLU: p.relu}
			if p.bias != nil {
				e.Bias = whole[len(whole)-1]
			}
			if p.addend != nil {
				e.Addend = in[len(in)-1]
			}
			if p.patches != nil {
				kernel.Product(dst, p.patches.gather(t, t.scratch, whole[1]), p.depth, t.weights[0], e, t.panel)
			} else {
				kernel.Product(dst, in[0], p.depth, t.weights[0], e, t.panel)
			}
		}
	}
	return o
}

// packed is the layOut of a single product.
func packed(rows, cols, transposed int) func(*shared, []float32) []kernel.Weights {
	return func(s *shared, w []float32) []kernel.Weights {
		return []kernel.Weights{s.pack(w, rows, cols, transposed)}
	}
}

// pack lays out a product's right operand for the kernel.
func (s *shared) pack(src []float32, rows, cols, transposed int) kernel.Weights {
	exact := kernel.Weights{Rows: rows, Cols: cols}
	rounded := kernel.Weights{Rows: rows, Cols: cols, Rounded: true}
	rounds := s.rounds && kernel.CanRound(rows)
	switch size := kernel.PackedSize(rows, cols); {
	case rounds:
		exact.Data, rounded.Data = s.floats(size), s.pool.keep(kernel.RoundedSize(rows, cols))
	case s.lasting:
		exact.Data = s.pool.keep(size)
	default:
		exact.Data = s.floats(size)
	}
	s.forEach(kernel.Panels(cols), len(src), func(_, panel int) {
		if transposed > 0 {
			exact.PackTransposed(panel, src, transposed)
		} else {
			exact.Pack(panel, src)
		}
		if rounds {
			rounded.Round(panel, exact)
		}
	})
	if rounds {
		return rounded
	}
	return exact
}

// lowerDot recognises x·w, x·wᵀ and xᵀ·y.
func lowerDot(n *trace.Node) *op {
	dot, x, y := n.Attr.(trace.Dot), n.Inputs[0], n.Inputs[1]
	if x.Shape.Rank() != 2 || y.Shape.Rank() != 2 || len(dot.Batch[0]) != 0 || len(dot.Contracting[0]) != 1 {
		return nil
	}
	left, right := dot.Contracting[0][0], dot.Contracting[1][0]
	switch {
	case left == 1:
		p := &product{rows: rowsOf(x), depth: colsOf(x), cols: colsOf(n), x: x, weights: y, transposed: right}
		return p.op()
	case right == 0:
		addOuter := func(t tile, dst []float32, in [][]float32) {
			kernel.AddOuter(dst, in[0], colsOf(x), in[1], colsOf(y), t.panel)
		}
		return &op{form: "outer-product", kind: sum, rows: rowsOf(x), tiles: sources(x, y), prepare: always(addOuter)}
	}
	return nil
}

// lowerConvolution recognises a 2D convolution with channels last, and the two gradients that GoMLX writes for it.
func lowerConvolution(n *trace.Node) *op {
	w, x, k := n.Attr.(trace.Window), n.Inputs[0], n.Inputs[1]
	a := w.Axes
	layout := slices.Concat(
		[]int{a.InputBatch}, a.InputSpatial, []int{a.InputChannels},
		a.KernelSpatial, []int{a.KernelInputChannels, a.KernelOutputChannels},
		[]int{a.OutputBatch}, a.OutputSpatial, []int{a.OutputChannels})
	forward := slices.Equal(layout, []int{0, 1, 2, 3, 0, 1, 2, 3, 0, 1, 2, 3})
	ofInput := slices.Equal(layout, []int{0, 1, 2, 3, 0, 1, 3, 2, 0, 1, 2, 3})
	ofKernel := slices.Equal(layout, []int{3, 1, 2, 0, 1, 2, 0, 3, 2, 0, 1, 3})
	if w.Grouped || !forward && !ofInput && !ofKernel {
		return nil
	}
	strides, spread, dilation := pair(w.Strides), pair(w.InputDilations), pair(w.KernelDilations)
	size, unit := [2]int(k.Shape.Dimensions), [2]int{1, 1}
	switch {
	case ofKernel && strides == unit && spread == unit:
		return kernelGradient(x, k, newWindow(x, k, [2]int(n.Shape.Dimensions), dilation, w.Paddings))
	case !ofKernel && spread == unit && dilation == unit:
		win := newWindow(x, n, size, strides, w.Paddings)
		if b, suits := win.bands(x.Shape.Dim(0), colsOf(n)); suits {
			return b.convolution(x, k, ofInput)
		}
		p := &product{rows: rowsOf(n), cols: colsOf(n), x: x, weights: k, patches: win.patches()}
		p.depth = p.patches.cols
		if ofInput {
			p.transposed = size[0] * size[1]
		}
		return p.op()
	case ofInput && strides == unit && dilation == unit && isFlipped(k) && colsOf(n)%kernel.Slack == 0:
		win := newWindow(n, x, size, spread, w.Paddings)
		win.pad = [2]int{size[0] - 1 - win.pad[0], size[1] - 1 - win.pad[1]}
		return stridedInputGradient(x, k.Inputs[0], win.patches())
	}
	return nil
}

func isFlipped(k *trace.Node) bool {
	return k.Op == compute.OpTypeReverse && slices.Equal(k.Attr.([]int), []int{0, 1})
}

// kernelGradient is patches(x)ᵀ·dy.
func kernelGradient(x, dy *trace.Node, w window) *op {
	if b, suits := w.bands(x.Shape.Dim(0), colsOf(dy)); suits {
		return b.kernelGradient(x, dy)
	}
	p := w.patches()
	return &op{
		form: "kernel-gradient",
		kind: sum, rows: rowsOf(dy), tiles: sources(dy), whole: sources(x), scratch: p.cols,
		prepare: func(_ *shared, whole [][]float32) body {
			return func(t tile, dst []float32, in [][]float32) {
				kernel.AddOuter(dst, p.gather(t, t.scratch, whole[0]), p.cols, in[0], colsOf(dy), t.panel)
			}
		},
	}
}

// stridedInputGradient adds the patches dy·kᵀ back to their places. As a convolution over dy spread out with
// zeros, it would take four times the arithmetic.
func stridedInputGradient(dy, k *trace.Node, p *patches) *op {
	return &op{
		form: "strided-input-gradient",
		kind: scatter, rows: rowsOf(dy), pixels: p.pixels, tiles: sources(dy), whole: sources(k), scratch: p.cols,
		layOut: packed(colsOf(dy), p.cols, 1),
		prepare: always(func(t tile, dst []float32, in [][]float32) {
			patches := t.scratch[:(t.to-t.from)*p.cols]
			kernel.Product(patches, in[0], colsOf(dy), t.weights[0], kernel.Epilogue{}, t.panel)
			p.scatterAdd(t, dst, patches)
		}),
	}
}
