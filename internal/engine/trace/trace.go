// Package trace records a GoMLX graph, gradients included, as plain nodes. GoMLX hands each operation straight to
// a backend; recording them first lets the engine decide who computes what.
package trace

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/gobackend"
	"github.com/gomlx/compute/notimplemented"
	"github.com/gomlx/compute/shapes"
	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/support/exceptions"
)

// Node is one operation and the value that it gives.
type Node struct {
	ID     int // inputs have lower IDs than the nodes that use them
	Op     compute.OpType
	Inputs []*Node
	Shape  shapes.Shape
	Attr   any // what else the operation was given; see the recorder's method for its type

	Composite  *Composite // what the node and those before it amount to, or nil
	Activation bool       // whether it is known to have a row for each pixel or token

	// Replay adds the same operation to a backend's function.
	Replay func(f compute.Function, in []compute.Value) (compute.Value, error)
}

// Trace is a whole recorded graph.
type Trace struct {
	Inputs, Outputs []*Node
}

// Record calls build with a parameter for each shape, and returns what it built.
func Record(inputs []shapes.Shape, build func(g *graph.Graph, in []*graph.Node) []*graph.Node) (*Trace, error) {
	r := &recorder{shaper: gobackend.GetBackend()}
	r.ErrFn = func(op compute.OpType) error { return fmt.Errorf("%s: %w", op, compute.ErrNotImplemented) }
	var compiled error
	built := exceptions.TryCatch[error](func() {
		g := graph.NewGraph(backend{Backend: r.shaper, recorder: r}, "trace")
		r.sumMark = r.newMark(g)
		in := make([]*graph.Node, len(inputs))
		for i, shape := range inputs {
			in[i] = graph.Parameter(g, fmt.Sprint("in", i), shape)
		}
		compiled = g.Compile(build(g, in)...)
	})
	return &r.trace, errors.Join(built, compiled)
}

// Reachable lists the nodes that roots depend on, roots included, in the order of their recording.
func Reachable(roots []*Node, inputs func(*Node) []*Node) []*Node {
	seen := map[*Node]bool{}
	var nodes []*Node
	var visit func(*Node)
	visit = func(n *Node) {
		if seen[n] {
			return
		}
		seen[n] = true
		nodes = append(nodes, n)
		for _, in := range inputs(n) {
			visit(in)
		}
	}
	for _, root := range roots {
		visit(root)
	}
	slices.SortFunc(nodes, func(a, b *Node) int { return a.ID - b.ID })
	return nodes
}

// Source looks through reshapes, which move no data.
func Source(n *Node) *Node {
	for n.Op == compute.OpTypeReshape {
		n = n.Inputs[0]
	}
	return n
}

// backend and builder are the least that GoMLX needs in order to reach the recorder.
type backend struct {
	compute.Backend
	recorder *recorder
}

func (b backend) Builder(string) compute.Builder { return builder{recorder: b.recorder} }

type builder struct {
	notimplemented.Builder
	recorder *recorder
}

func (b builder) Main() compute.Function                        { return b.recorder }
func (b builder) OpShape(v compute.Value) (shapes.Shape, error) { return b.recorder.Shape(v) }
func (builder) Compile() (compute.Executable, error)            { return nil, nil }
