// Notes on what several recorded operations amount to. They change nothing that is computed: whoever reads the trace
// may replay the operations, or compute the whole in a way of its own.

package trace

import "github.com/gomlx/gomlx/core/graph"

// Composite says that a node's elements are a known function of the rows of X [rows, columns].
type Composite struct {
	Function
	X *Node
	// DY is nil for the function's value. If it is the gradient of that value, the node is the gradient of X.
	DY *Node
}

// Function is one of GELU, Standardise and Attention.
type Function interface{ isFunction() }

type (
	// GELU is x·Φ(x).
	GELU struct{}
	// Standardise gives each row a mean of 0 and a variance of 1, with Epsilon added to the variance that it had.
	Standardise struct{ Epsilon float64 }
	// Attention is softmax(q·kᵀ/√d)·v for each sequence and head. A row of X has a token's q, k and v, in that order,
	// each with d columns for each head.
	Attention struct{ Sequences, Heads int }
)

func (GELU) isFunction()        {}
func (Standardise) isFunction() {}
func (Attention) isFunction()   {}

// NoteValue notes that y is f(x).
func NoteValue(y *graph.Node, f Function, x *graph.Node) {
	recorded(y).Composite = &Composite{Function: f, X: nodeOf(x)}
}

// NoteGradient notes that dx is the gradient of x, where dy is that of f(x).
func NoteGradient(dx *graph.Node, f Function, x, dy *graph.Node) {
	recorded(dx).Composite = &Composite{Function: f, X: nodeOf(x), DY: nodeOf(dy)}
}

// NoteActivation notes that x has a row for each pixel or token.
func NoteActivation(x *graph.Node) { recorded(x).Activation = true }

// recorded is the node that holds the elements of x.
func recorded(x *graph.Node) *Node { return Source(nodeOf(x)) }

// nodeOf finds x in the trace. GoMLX does not tell a node's value in the backend, but hands it to Identity.
func nodeOf(x *graph.Node) *Node {
	graph.Identity(x)
	return x.Graph().Backend().(backend).recorder.identified
}
