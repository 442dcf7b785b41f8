// Package augment holds the paper's atomic data operations (section 3.3), one to a file. Each file says how its τ
// is drawn, how t(v; τ) applies it, and how e(τj − τi) encodes it. A Pipeline composes them.
//
// A new operation is one new file that calls register.
package augment

import (
	"math/rand/v2"

	"github.com/gomlx/gomlx/core/graph"

	"cate/internal/config"
)

// An operation is one atomic data operation. Its functions see only its own part of τ.
type operation struct {
	name  string
	width int // of its τ; 0 when the settings turn it off
	aside int // numbers at the end of τ that are not amounts, so that their difference means nothing

	// draw draws τ into zeros. It sees the view as the operations before it have cut it.
	draw func(r *rand.Rand, v *View, tau []float32)
	// shared gives all views of a video the same random numbers.
	shared bool

	// t is one of these three, which run in this order.
	cut   func(v *View, tau []float32)         // before decoding: chooses frames and region
	edit  func(c Clip, tau []float32)          // after decoding, on the host
	paint func(x, tau *graph.Node) *graph.Node // on the device: x [N, 3, H, T, W] in [0, 1], tau [N, width]

	// reflect, for a reflection, corrects other operations' parts of τj − τi when the first view is reflected.
	reflect func(first, second View, delta func(operation string) []float32)

	// describe puts a pair's difference into words for a report, or gives "" to be left out. Without it, an operation
	// that can be encoded shows its amounts.
	describe func(first, second, delta []float32) string

	// encodings are the choices of e. The head reads those that the settings name.
	encodings []Encoding
}

// An Encoding is one e: it turns the difference between two views into a token for the head.
type Encoding struct {
	Name    string
	Dropout float64
	Partial bool // another encoding includes this one, so trials pass it over
	// Token takes τj − τi [N, Width], which is zero for first views, and gives [N, hidden].
	Token func(e Embedder, delta *graph.Node) *graph.Node
}

// An Embedder lends an Encoding learnt layers. Both give [N, hidden], and a name always means the same weights.
type Embedder interface {
	// Linear projects x, float32 [N, k].
	Linear(name string, x *graph.Node) *graph.Node
	// Table looks up index, int32 [N].
	Table(name string, rows int, index *graph.Node) *graph.Node
}

// linear is the plainest e: one linear layer over the difference.
func linear(layer string) func(Embedder, *graph.Node) *graph.Node {
	return func(e Embedder, delta *graph.Node) *graph.Node { return e.Linear(layer, delta) }
}

// Source is the stretch of video that views are drawn from.
type Source struct {
	Width, Height int // as displayed
	First, Ticks  int // its first tick, and how many it lasts
}

// A View is t(v; τ) before decoding: what to cut from the source, and the τ that says what to do with it then.
type View struct {
	Source        Source
	Start, Stride int // frame i shows tick Start + i·Stride, looping at the source's end
	Box           Box
	Tau           []float32
}

// A Clip is a decoded view.
type Clip struct {
	Frames, Size int
	Pixels       []byte // [Frames, Size, Size, 3] RGB
}

// A builder configures an operation.
type builder func(config.Settings) (operation, error)

// builtIn holds the operations of this package by their place in the sequence.
var builtIn = map[int]builder{}

// register gives an operation a place in the sequence, which orders τ, the steps of t and the head's tokens.
func register(place int, b builder) {
	if builtIn[place] != nil {
		panic("augment: two operations have one place")
	}
	builtIn[place] = b
}
