// Package fuse runs a network on the CPU as XLA would on a GPU: many operations to one pass over memory.
//
// An activation [N, H, W, C] is a tall matrix with a row per pixel, and a transformer's has a row per token. Nearly
// everything that the encoder and its gradient do to one is done row by row (a product, a convolution, a gain, a ReLU)
// or is a sum over rows (batch statistics, a weight's gradient). A Loop takes a tile of rows through many such
// operations while it is in the cache, and stores only what is needed later. Whatever the package does not
// recognise is left to GoMLX.
package fuse

import (
	"math"
	"slices"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/dtypes"

	"cate/internal/engine/kernel"
	"cate/internal/engine/trace"
)

// kind says where an operation's result goes.
type kind int

const (
	byRow   kind = iota // a tile of rows in, the same rows out
	sum                 // every tile adds to one small result
	scatter             // a tile writes to the images that its rows belong to
)

// op is a node as a Loop computes it.
type op struct {
	form    string // such as "product+bias", for people to read
	kind    kind
	rows    int           // of the loop
	tiles   []*trace.Node // inputs that are read a tile at a time, so may come from the same loop
	whole   []*trace.Node // inputs that must be complete before the loop starts
	scratch int           // floats of working memory per row
	pixels  int           // for a scatter, the rows that write to the same places

	tileScratch int // floats of working memory besides, however many rows a tile has

	// layOut, if set, packs the first of whole, which is a product's weights. Each tile is given the result.
	layOut func(s *shared, weights []float32) []kernel.Weights
	// prepare is called before each run of the loop, with the values of whole.
	prepare func(s *shared, whole [][]float32) body

	// A sum may be taken in another form, of so many floats, which finish turns into the result.
	sums   int
	finish func(result, sums []float32)

	product *product // set where more may be folded into the epilogue
}

// body does an operation on one tile. For a sum or a scatter, dst is the whole result.
type body func(t tile, dst []float32, in [][]float32)

// tile is some rows of a loop, with one worker's memory.
type tile struct {
	from, to int
	scratch  []float32
	panel    *kernel.Panel
	weights  []kernel.Weights
}

// Graph is a trace with the nodes picked out that loops can compute.
type Graph struct {
	Fixed map[*trace.Node]bool // the values that are the same in every run

	ops  map[*trace.Node]*op
	uses map[*trace.Node]int // how often each value is read, looking through reshapes
}

// Lower picks out the nodes that loops can compute: convolutions, and the row-wise operations that follow from them
// or from a transformer's tokens.
func Lower(t *trace.Trace) *Graph {
	g := &Graph{ops: map[*trace.Node]*op{}, uses: map[*trace.Node]int{}}
	nodes := trace.Reachable(t.Outputs, func(n *trace.Node) []*trace.Node { return n.Inputs })
	for _, n := range nodes {
		for _, in := range n.Inputs {
			if n.Op != compute.OpTypeReshape {
				g.uses[trace.Source(in)]++
			}
		}
	}
	for _, out := range t.Outputs {
		g.uses[trace.Source(out)]++
	}
	for _, n := range nodes {
		o := g.lower(n)
		if o == nil || !g.fits(o) {
			continue
		}
		if o.kind == sum && o.finish == nil {
			o.sums = n.Shape.Size()
			o.finish = func(result, sums []float32) { copy(result, sums) }
		}
		g.ops[n] = o
		g.adoptPixels(o)
	}
	return g
}

func (g *Graph) lower(n *trace.Node) *op {
	if n.Composite != nil {
		return g.lowerComposite(n.Composite)
	}
	if n.Shape.DType != dtypes.Float32 || slices.ContainsFunc(n.Inputs, notFloat32) && n.Op != compute.OpTypeWhere {
		return nil
	}
	if isHuge(n) || slices.ContainsFunc(n.Inputs, isHuge) {
		return nil
	}
	switch n.Op {
	case compute.OpTypeConvGeneral:
		return lowerConvolution(n)
	case compute.OpTypeWhere:
		return g.lowerGate(n)
	}
	if !slices.ContainsFunc(n.Inputs, g.IsTall) {
		return nil
	}
	switch n.Op {
	case compute.OpTypeDotGeneral:
		return lowerDot(n)
	case compute.OpTypeAdd, compute.OpTypeMul:
		return g.lowerArithmetic(n)
	case compute.OpTypeMax:
		return g.lowerReLU(n)
	case compute.OpTypeReduceSum:
		return lowerColumnSum(n)
	case compute.OpTypeSlice, compute.OpTypePad:
		return lowerResampling(n)
	case compute.OpTypeReduceWindow, compute.OpTypeSelectAndScatterMax:
		return lowerMaxPool(n)
	}
	return nil
}

// fits reports whether o agrees with the loops that feed it on what a row is.
func (g *Graph) fits(o *op) bool {
	return !slices.ContainsFunc(o.tiles, func(in *trace.Node) bool {
		from := g.ops[in]
		return from != nil && from.kind == byRow && from.rows != o.rows
	})
}

// Owns reports whether a loop computes n.
func (g *Graph) Owns(n *trace.Node) bool { return g.ops[n] != nil }

// Form names the way that a loop computes n, such as "convolution+bias+relu".
func (g *Graph) Form(n *trace.Node) string { return g.ops[n].form }

// Inputs are the values that computing n really reads.
func (g *Graph) Inputs(n *trace.Node) []*trace.Node {
	if o := g.ops[n]; o != nil {
		return slices.Concat(o.tiles, o.whole)
	}
	return n.Inputs
}

// IsTall reports whether n is an activation: one that a loop computes, or that the trace notes as such.
func (g *Graph) IsTall(n *trace.Node) bool {
	n = trace.Source(n)
	return n.Activation || g.ops[n] != nil && g.ops[n].kind != sum
}

func notFloat32(n *trace.Node) bool { return n.Shape.DType != dtypes.Float32 }

// isHuge reports whether n is images that the kernels' 32-bit offsets cannot span.
func isHuge(n *trace.Node) bool {
	return n.Shape.Rank() == 4 && n.Shape.Size() > n.Shape.Dim(0)*math.MaxInt32
}

func sources(nodes ...*trace.Node) []*trace.Node {
	found := make([]*trace.Node, len(nodes))
	for i, n := range nodes {
		found[i] = trace.Source(n)
	}
	return found
}

func colsOf(n *trace.Node) int { return n.Shape.Dim(-1) }
func rowsOf(n *trace.Node) int { return n.Shape.Size() / colsOf(n) }

// scalarOf returns the value of n if it is one constant, however broadcast.
func scalarOf(n *trace.Node) (float32, bool) {
	for n.Op == compute.OpTypeBroadcastInDim || n.Op == compute.OpTypeReshape {
		n = n.Inputs[0]
	}
	if flat, ok := n.Attr.([]float32); ok && len(flat) == 1 {
		return flat[0], true
	}
	return 0, false
}

func isZero(n *trace.Node) bool {
	v, ok := scalarOf(n)
	return ok && v == 0
}

// always is the prepare of an operation that needs no preparation.
func always(b body) func(*shared, [][]float32) body {
	return func(*shared, [][]float32) body { return b }
}
