// Running a program, and the life of its values.

package plan

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/gomlx/compute"
	"github.com/gomlx/gomlx/support/exceptions"

	"cate/internal/engine/fuse"
	"cate/internal/engine/trace"
)

// Program is a compiled trace. Runs take turns, since each one fills the device.
type Program struct {
	trace       *trace.Trace
	backend     compute.Backend
	once, steps []*step
	executables []compute.Executable

	mu    sync.Mutex
	pool  fuse.Pool
	fixed map[*trace.Node]compute.Buffer // what once wrote
	timed bool
}

// Run computes the outputs, which belong to the caller, as the inputs still do.
func (p *Program) Run(inputs []compute.Buffer) ([]compute.Buffer, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	f := &frame{
		backend: p.backend, pool: &p.pool, timed: p.timed,
		buffers: map[*trace.Node]compute.Buffer{}, floats: map[*trace.Node][]float32{}, bytes: map[*trace.Node][]byte{},
	}
	for i, n := range p.trace.Inputs {
		f.buffers[n] = inputs[i]
	}
	if p.fixed == nil {
		if err := f.run(p.once); err != nil {
			return nil, err
		}
		p.fixed = maps.Clone(f.buffers)
		maps.DeleteFunc(p.fixed, func(n *trace.Node, _ compute.Buffer) bool { return n.Op == compute.OpTypeParameter })
	}
	maps.Copy(f.buffers, p.fixed)
	if err := f.run(p.steps); err != nil {
		return nil, err
	}
	outputs := make([]compute.Buffer, len(p.trace.Outputs))
	for i, n := range p.trace.Outputs {
		outputs[i] = f.buffers[n]
	}
	return outputs, nil
}

// Free releases the program's code and memory.
func (p *Program) Free() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, e := range p.executables {
		e.Finalize()
	}
	for _, buffer := range p.fixed {
		_ = buffer.Finalize()
	}
	p.pool.Release()
}

// separateOutputs makes a copy of each output that is also an input or an earlier output, so that the caller
// can free them one by one.
func separateOutputs(t *trace.Trace) {
	last := slices.MaxFunc(t.Outputs, func(a, b *trace.Node) int { return a.ID - b.ID }).ID
	for i, n := range t.Outputs {
		if n.Op == compute.OpTypeParameter || slices.Contains(t.Outputs[:i], n) {
			t.Outputs[i] = &trace.Node{
				ID: last + 1 + i, Op: compute.OpTypeIdentity, Inputs: []*trace.Node{n}, Shape: n.Shape,
				Replay: replayIdentity,
			}
		}
	}
}

func replayIdentity(f compute.Function, in []compute.Value) (compute.Value, error) {
	return f.Identity(in[0])
}

// frame holds the live values of one run. A value has a buffer, floats from the pool, or a buffer and its floats.
type frame struct {
	backend compute.Backend
	pool    *fuse.Pool
	timed   bool
	buffers map[*trace.Node]compute.Buffer
	floats  map[*trace.Node][]float32
	bytes   map[*trace.Node][]byte
}

func (f *frame) run(steps []*step) error {
	for i, s := range steps {
		var start time.Time
		if f.timed {
			start = time.Now()
		}
		var err error
		panicked := exceptions.TryCatch[error](func() { err = s.run(f) })
		if panicked != nil {
			err = panicked
		}
		if err != nil {
			for _, s := range steps[:i+1] {
				f.free(s.writes)
			}
			return err
		}
		f.free(s.lastUse)
		if f.timed {
			s.Calls++
			s.Spent += time.Since(start)
		}
	}
	return nil
}

// expose lets loops read the values in place.
func (f *frame) expose(nodes []*trace.Node) error {
	for _, n := range nodes {
		if f.floats[n] != nil {
			continue
		}
		flat, err := f.buffers[n].Data()
		if err != nil {
			return err
		}
		f.floats[n], _ = flat.([]float32)
		f.bytes[n], _ = flat.([]byte)
	}
	return nil
}

// allocate makes a place for a loop to write n: a buffer, if the backend or the caller will read it.
func (f *frame) allocate(n *trace.Node, asBuffer bool) (err error) {
	if !asBuffer {
		f.floats[n] = f.pool.Get(n.Shape.Size())
		return nil
	}
	var flat any
	f.buffers[n], flat, err = f.backend.NewSharedBuffer(0, n.Shape)
	f.floats[n], _ = flat.([]float32)
	return err
}

func (f *frame) free(nodes []*trace.Node) {
	for _, n := range nodes {
		if buffer := f.buffers[n]; buffer != nil {
			_ = buffer.Finalize() // nothing could be done about it
		} else if floats := f.floats[n]; floats != nil {
			f.pool.Put(floats)
		}
		delete(f.buffers, n)
		delete(f.floats, n)
	}
}
