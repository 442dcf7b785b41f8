// Functions from named arrays to named arrays, compiled when first called.

package engine

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/shapes"
	"github.com/gomlx/gomlx/core/graph"

	"cate/internal/engine/plan"
	"cate/internal/engine/trace"
)

// Nodes are a graph's values by name.
type Nodes map[string]*graph.Node

// Function is a graph that is compiled once for each set of input shapes. It is safe for concurrent use.
type Function struct {
	device *Device
	name   string
	build  func(g *graph.Graph, in Nodes) Nodes
	fixed  Arrays
	rounds bool // whether products with fixed weights are in Int16

	mu       sync.Mutex
	compiled map[string]*compiled // nil once freed
}

type compiled struct {
	program *plan.Program
	names   []string
	outputs []*trace.Node
	number  int    // among the function's programs
	largest string // its largest input that is not fixed, which tells it from the function's other programs
}

// Jit returns the function that build describes. The name appears in errors.
func (d *Device) Jit(name string, build func(g *graph.Graph, in Nodes) Nodes) *Function {
	f := &Function{device: d, name: name, build: build, rounds: d.rounds, compiled: map[string]*compiled{}}
	d.functions.Store(f, d.made.Add(1))
	return f
}

// Bind fixes some inputs for all calls, so that what follows from them alone is computed once. It comes before the
// first call, and every output must depend on some other input.
func (f *Function) Bind(fixed Arrays) *Function {
	f.fixed = fixed
	return f
}

// Round lets the function compute in Int16, where the device can and no precision was asked for. It comes before the
// first call, and returns the precision that the function then has.
func (f *Function) Round() string {
	f.rounds = f.rounds || f.device.mayRound
	if f.rounds {
		return Int16
	}
	return f.device.Precision()
}

// Call runs the function. The caller frees the outputs, and still owns the inputs.
func (f *Function) Call(in Arrays) (Arrays, error) {
	names := slices.Concat(slices.Sorted(maps.Keys(f.fixed)), slices.Sorted(maps.Keys(in)))
	in = Merge(f.fixed, in)
	buffers, inputs := make([]compute.Buffer, len(names)), make([]shapes.Shape, len(names))
	for i, name := range names {
		buffers[i], inputs[i] = in[name].buffer, in[name].shape
	}
	c, err := f.compile(names, inputs)
	if err == nil {
		buffers, err = c.program.Run(buffers)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.name, explain(err))
	}
	out := make(Arrays, len(buffers))
	for i, name := range c.names {
		out[name] = &Array{buffer: buffers[i], shape: c.outputs[i].Shape}
	}
	return out, nil
}

func (f *Function) compile(names []string, inputs []shapes.Shape) (*compiled, error) {
	var key strings.Builder
	for i, name := range names {
		fmt.Fprint(&key, name, inputs[i].DType, inputs[i].Dimensions)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.compiled == nil {
		return nil, errors.New("called after it was freed")
	}
	if c := f.compiled[key.String()]; c != nil {
		return c, nil
	}
	c := &compiled{number: len(f.compiled)}
	t, err := trace.Record(inputs, func(g *graph.Graph, params []*graph.Node) (outputs []*graph.Node) {
		in := Nodes{}
		for i, name := range names {
			in[name] = params[i]
		}
		out := f.build(g, in)
		c.names = slices.Sorted(maps.Keys(out))
		for _, name := range c.names {
			outputs = append(outputs, out[name])
		}
		return outputs
	})
	if err != nil {
		return nil, err
	}
	d := f.device
	o := plan.Options{Backend: d.backend, Workers: d.workers, Fixed: len(f.fixed), Int16: f.rounds, Sum: d.World.Sum}
	c.program, err = plan.Compile(t, o)
	if err != nil {
		return nil, err
	}
	if d.profiling.Load() {
		c.program.Profile()
	}
	c.outputs = t.Outputs
	c.largest = largestInput(names[len(f.fixed):], inputs[len(f.fixed):])
	f.compiled[key.String()] = c
	return c, nil
}

// Free releases the function's code and working memory. Closing the device does so too.
func (f *Function) Free() {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, c := range f.compiled {
		c.program.Free()
	}
	f.compiled = nil
	f.device.functions.Delete(f)
}

// Sketch lets build make a graph that is never run, to learn from its shapes.
func Sketch(build func(g *graph.Graph) *graph.Node) error {
	_, err := trace.Record(nil, func(g *graph.Graph, _ []*graph.Node) []*graph.Node {
		return []*graph.Node{build(g)}
	})
	return err
}
