// Package plan turns a trace into a program. It cuts the graph wherever something other than the backend must
// act, which is at fused loops on the CPU and at sums over processes, and compiles the pieces in between. On one
// GPU, the whole graph is one piece.
package plan

import (
	"errors"
	"maps"
	"slices"

	"github.com/gomlx/compute"

	"cate/internal/engine/fuse"
	"cate/internal/engine/trace"
)

// Options say where a program runs.
type Options struct {
	Backend compute.Backend
	Workers int                   // cores for fused loops; 0 leaves everything to the backend
	Fixed   int                   // how many of the first inputs are the same in every run
	Int16   bool                  // whether loops round the operands of products with fixed weights
	Sum     func([]float32) error // replaces values with their sum over all processes
}

// step is one piece of a program.
type step struct {
	Step
	reads, writes []*trace.Node
	run           func(*frame) error
	lastUse       []*trace.Node // what can be freed afterwards
}

type planner struct {
	Options
	loops *fuse.Graph
	nodes []*trace.Node
	users map[*trace.Node][]*trace.Node // with nil for the caller
	done  map[*trace.Node]bool
	p     *Program
}

// Compile plans and compiles t.
func Compile(t *trace.Trace, o Options) (*Program, error) {
	separateOutputs(t)
	b := planner{
		Options: o, loops: &fuse.Graph{}, users: map[*trace.Node][]*trace.Node{}, done: map[*trace.Node]bool{},
		p: &Program{trace: t, backend: o.Backend},
	}
	if o.Workers > 0 {
		b.loops = fuse.Lower(t)
	}
	b.nodes = trace.Reachable(t.Outputs, b.loops.Inputs)
	for _, n := range b.nodes {
		for _, in := range b.loops.Inputs(n) {
			b.users[in] = append(b.users[in], n)
		}
	}
	for _, out := range t.Outputs {
		b.users[out] = append(b.users[out], nil)
	}
	if err := b.addInputs(); err != nil {
		return nil, err
	}
	// Whatever is ready goes first to the backend, then to loops, and only then to the other processes, so that
	// each round trip carries all that it can.
	for slices.ContainsFunc(t.Outputs, func(n *trace.Node) bool { return !b.done[n] }) {
		added, err := b.addPiece()
		if err != nil {
			b.p.Free()
			return nil, err
		}
		for b.addLoop() {
			added = true
		}
		if !added {
			added = b.addSum()
		}
		if !added {
			return nil, errors.New("the graph cannot be ordered")
		}
	}
	b.markLastUses()
	return b.p, nil
}

// addInputs first plans what follows from the fixed inputs alone, which only the first run computes.
func (b *planner) addInputs() (err error) {
	for i, n := range b.p.trace.Inputs {
		if i == b.Fixed && i > 0 {
			_, err = b.addPiece()
			b.p.once, b.p.steps = b.p.steps, nil
			b.loops.Fixed = maps.Clone(b.done)
		}
		b.done[n] = true
	}
	return err
}

func (b *planner) add(s *step, kind Kind, computed []*trace.Node) {
	s.Kind = kind
	for _, n := range s.writes {
		s.Stored += n.Shape.Size()
	}
	b.p.steps = append(b.p.steps, s)
	for _, n := range computed {
		b.done[n] = true
		s.Ops = append(s.Ops, b.describe(n))
	}
}

func (b *planner) markLastUses() {
	kept := map[*trace.Node]bool{}
	for _, n := range slices.Concat(b.p.trace.Inputs, b.p.trace.Outputs) {
		kept[n] = true
	}
	for _, s := range b.p.steps {
		for _, n := range s.reads {
			kept[n] = kept[n] || b.loops.Fixed[n]
		}
	}
	for _, s := range slices.Backward(slices.Concat(b.p.once, b.p.steps)) {
		for _, n := range slices.Concat(s.reads, s.writes) {
			if !kept[n] {
				kept[n] = true
				s.lastUse = append(s.lastUse, n)
			}
		}
	}
}

func (b *planner) addLoop() bool {
	loop := b.loops.Next(b.nodes, b.users, b.done)
	if loop == nil {
		return false
	}
	leaves := map[*trace.Node]bool{} // values that something other than a loop will read
	for _, n := range loop.Writes {
		leaves[n] = slices.ContainsFunc(b.users[n], func(user *trace.Node) bool { return !b.loops.Owns(user) })
	}
	workers, rounds := b.Workers, b.Int16
	s := &step{reads: loop.Reads, writes: loop.Writes}
	s.run = func(f *frame) error {
		if err := f.expose(loop.Reads); err != nil {
			return err
		}
		for _, n := range loop.Writes {
			if err := f.allocate(n, leaves[n]); err != nil {
				return err
			}
		}
		loop.Run(f.pool, workers, f.floats, f.bytes)
		return nil
	}
	b.add(s, Loop, loop.Nodes)
	b.p.once = append(b.p.once, &step{reads: loop.Weights, run: func(f *frame) error {
		if err := f.expose(loop.Weights); err != nil {
			return err
		}
		loop.LayOut(f.pool, workers, f.floats, rounds)
		return nil
	}})
	return true
}

// addSum adds one exchange between processes for all the sums that are ready.
func (b *planner) addSum() bool {
	s, size := &step{}, 0
	for _, n := range b.nodes {
		if n.Op == compute.OpTypeAllReduce && !b.done[n] && b.done[n.Inputs[0]] {
			s.reads = append(s.reads, n.Inputs[0])
			s.writes = append(s.writes, n)
			size += n.Shape.Size()
		}
	}
	if size == 0 {
		return false
	}
	message, sum := make([]float32, size), b.Sum
	parts, rest := make([][]float32, len(s.reads)), message
	for i, n := range s.reads {
		parts[i], rest = rest[:n.Shape.Size()], rest[n.Shape.Size():]
	}
	s.run = func(f *frame) (err error) {
		for i, n := range s.reads {
			if err = f.buffers[n].ToFlatData(parts[i]); err != nil {
				return err
			}
		}
		err = sum(message)
		for i := 0; i < len(parts) && err == nil; i++ {
			f.buffers[s.writes[i]], err = f.backend.BufferFromFlatData(0, parts[i], s.writes[i].Shape)
		}
		return err
	}
	b.add(s, Sum, s.writes)
	return true
}
