// The composition of the operations: τ = [τ¹, τ², ...], one t that applies them all, and the chosen encodings.

package augment

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gomlx/gomlx/core/graph"

	"cate/internal/config"
)

// A Pipeline is the sequence of operations that the settings turn on. It is safe for concurrent use.
type Pipeline struct {
	stages    []stage
	encodings []Encoding
	offered   []string // the names of all encodings, chosen or not
	seed      uint64
	stride    int
}

// A stage is an operation with its place in the whole τ.
type stage struct {
	operation
	from, to int
	encoded  bool
}

func (s stage) columns(tau *graph.Node) *graph.Node {
	return graph.SliceAxis(tau, 1, graph.AxisRange(s.from, s.to))
}

// New composes the built-in operations, then the custom ones.
func New(s config.Settings, custom ...Augmentation) (*Pipeline, error) {
	var builders []builder
	for _, place := range slices.Sorted(maps.Keys(builtIn)) {
		builders = append(builders, builtIn[place])
	}
	for _, c := range custom {
		builders = append(builders, c.build)
	}
	p := &Pipeline{seed: s.Seed, stride: s.Stride}
	var names []string
	for _, build := range builders {
		op, err := build(s)
		if err != nil {
			return nil, err
		}
		if slices.Contains(names, op.name) || slices.Contains(p.offered, op.name) {
			return nil, fmt.Errorf("two augmentations are named %q", op.name)
		}
		names = append(names, op.name)
		for _, e := range op.encodings {
			p.offered = append(p.offered, e.Name)
		}
		if op.width > 0 {
			p.stages = append(p.stages, stage{operation: op, from: p.Width(), to: p.Width() + op.width})
		}
	}
	if err := p.choose(s.Encode, s.Dropout); err != nil {
		return nil, err
	}
	return p, nil
}

// Offered lists the encodings of the built-in operations, in their order.
func Offered() (all []Encoding) {
	for _, place := range slices.Sorted(maps.Keys(builtIn)) {
		op, _ := builtIn[place](config.Small()) // every operation accepts these settings
		all = append(all, op.encodings...)
	}
	return all
}

// BuiltIn is New for the settings of a stored model. It leaves out the encodings that came with custom operations,
// and names them.
func BuiltIn(s config.Settings) (p *Pipeline, custom []string, err error) {
	encode := s.Encode
	s.Encode, s.Dropout = nil, nil
	if p, err = New(s); err != nil {
		return nil, nil, err
	}
	for _, name := range encode {
		if slices.Contains(p.offered, name) {
			s.Encode = append(s.Encode, name)
		} else {
			custom = append(custom, name)
		}
	}
	p, err = New(s)
	return p, custom, err
}

// choose picks the operations that are predictive. The model learns to be invariant to the others.
func (p *Pipeline) choose(encode []string, dropout config.Rates) error {
	for _, name := range slices.Concat(encode, slices.Sorted(maps.Keys(dropout))) {
		if !slices.Contains(p.offered, name) {
			choices := strings.Join(p.offered, ", ")
			return fmt.Errorf("unknown encoding %q in encode or dropout: choose from %s", name, choices)
		}
	}
	for i, st := range p.stages {
		for _, e := range st.encodings {
			if slices.Contains(encode, e.Name) {
				p.stages[i].encoded = true
				token := func(head Embedder, delta *graph.Node) *graph.Node {
					return e.Token(head, graph.SliceAxis(delta, 1, graph.AxisRange(st.from, st.to-st.aside)))
				}
				p.encodings = append(p.encodings, Encoding{Name: e.Name, Dropout: dropout[e.Name], Token: token})
			}
		}
	}
	return nil
}

// Width is the length of a view's whole τ.
func (p *Pipeline) Width() int {
	if len(p.stages) == 0 {
		return 0
	}
	return p.stages[len(p.stages)-1].to
}

// Span says where the named operation lies in τ. It is empty for one that is turned off.
func (p *Pipeline) Span(name string) (from, to int) {
	for _, st := range p.stages {
		if st.name == name {
			return st.from, st.to
		}
	}
	return 0, 0
}

// A Transformation is an operation in which two views can differ.
type Transformation struct {
	Name     string
	From, To int // where its amounts lie in τ
	Encoded  bool
}

// Transformations lists them in their order.
func (p *Pipeline) Transformations() (all []Transformation) {
	for _, st := range p.stages {
		if !st.shared {
			all = append(all, Transformation{st.name, st.from, st.to - st.aside, st.encoded})
		}
	}
	return all
}

// OnPixels names the operations that change a view's pixels, and not just where it is cut from.
func (p *Pipeline) OnPixels() (names []string) {
	for _, st := range p.stages {
		if st.edit != nil || st.paint != nil {
			names = append(names, st.name)
		}
	}
	return names
}

// Encodings returns the chosen encodings, in the order of the head's tokens.
func (p *Pipeline) Encodings() []Encoding { return p.encodings }

// Draw draws one view of the video in a slot of a step's global batch. Each operation has random numbers of its own,
// so turning one on or off leaves the others' draws as they were.
func (p *Pipeline) Draw(source Source, step, slot, view int) View {
	v := View{Source: source, Stride: p.stride, Tau: make([]float32, p.Width())}
	for _, st := range p.stages {
		tau := v.Tau[st.from:st.to:st.to]
		stream := view
		if st.shared {
			stream = 0
		}
		st.draw(Rand(p.seed, st.name, step, slot, stream), &v, tau)
		if st.cut != nil {
			st.cut(&v, tau)
		}
	}
	return v
}

// Edit applies, in place, the operations that work on a decoded clip's bytes.
func (p *Pipeline) Edit(c Clip, tau []float32) {
	for _, st := range p.stages {
		if st.edit != nil {
			st.edit(c, tau[st.from:st.to:st.to])
		}
	}
}

// Paint applies the operations that run on the device, to x, float32 [N, T, H, W, 3] in [0, 1], with tau [N, Width].
//
// They work on [N, 3, H, T, W], where mixing colours, rows or columns is each one batched product with no transpose,
// and no pass runs along an axis of 3.
func (p *Pipeline) Paint(x, tau *graph.Node) *graph.Node {
	if !slices.ContainsFunc(p.stages, func(st stage) bool { return st.paint != nil }) {
		return x
	}
	// Each change of layout is two transposes: XLA merges them, and the Go backend has fast paths for these alone.
	x = graph.Transpose(graph.TransposeAllAxes(x, 0, 4, 1, 2, 3), 2, 3)
	for _, st := range p.stages {
		if st.paint != nil {
			x = st.paint(x, st.columns(tau))
		}
	}
	return graph.TransposeAllAxes(graph.Transpose(x, 2, 3), 0, 2, 3, 4, 1)
}
