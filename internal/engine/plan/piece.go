// The pieces of a graph that the backend compiles.

package plan

import (
	"fmt"
	"slices"

	"github.com/gomlx/compute"

	"cate/internal/engine/trace"
)

// isBackends reports whether the backend computes n. A nil n stands for the caller.
func (b *planner) isBackends(n *trace.Node) bool {
	return n != nil && !b.loops.Owns(n) && n.Op != compute.OpTypeAllReduce && n.Op != compute.OpTypeParameter
}

// isRepeated reports whether n is computed again in each piece that uses it, being dearer to store than its input.
func (b *planner) isRepeated(n *trace.Node) bool {
	if !slices.Contains(cheapOps, n.Op) {
		return false
	}
	shrinks := len(n.Inputs) > 0 && n.Shape.ByteSize() < n.Inputs[0].Shape.ByteSize()
	leavesBackend := slices.ContainsFunc(b.users[n], func(user *trace.Node) bool { return !b.isBackends(user) })
	return !shrinks && !leavesBackend
}

var cheapOps = []compute.OpType{
	compute.OpTypeConstant, compute.OpTypeIota, compute.OpTypeBroadcastInDim, compute.OpTypeReshape,
	compute.OpTypeConvertDType,
}

// addPiece compiles all that the backend can compute now, and reports whether there was anything.
func (b *planner) addPiece() (bool, error) {
	ready := map[*trace.Node]bool{}
	isMissing := func(n *trace.Node) bool { return !ready[n] }
	var computed []*trace.Node
	for _, n := range b.nodes {
		ready[n] = b.done[n] || b.isBackends(n) && !slices.ContainsFunc(n.Inputs, isMissing)
		if ready[n] && !b.done[n] && !b.isRepeated(n) {
			computed = append(computed, n)
		}
	}
	if len(computed) == 0 {
		return false, nil
	}
	var isLater func(user *trace.Node) bool
	isLater = func(user *trace.Node) bool {
		return !ready[user] || b.isRepeated(user) && slices.ContainsFunc(b.users[user], isLater)
	}
	s := &step{writes: slices.DeleteFunc(slices.Clone(computed), func(n *trace.Node) bool {
		return !slices.ContainsFunc(b.users[n], isLater)
	})}
	executable, err := b.compile(s)
	if err != nil {
		return false, err
	}
	b.p.executables = append(b.p.executables, executable)
	s.run = func(f *frame) error {
		in := make([]compute.Buffer, len(s.reads))
		for i, n := range s.reads {
			in[i] = f.buffers[n]
		}
		out, err := executable.Execute(in, nil, 0)
		for i, buffer := range out {
			f.buffers[s.writes[i]] = buffer
		}
		return err
	}
	b.add(s, Backend, computed)
	return true, nil
}

// compile builds the step's writes from values that are done, which it notes as the step's reads.
func (b *planner) compile(s *step) (compute.Executable, error) {
	builder := b.Backend.Builder(fmt.Sprint("piece", len(b.p.steps)))
	f, values := builder.Main(), map[*trace.Node]compute.Value{}
	valuesOf := func(nodes []*trace.Node) []compute.Value {
		found := make([]compute.Value, len(nodes))
		for i, n := range nodes {
			found[i] = values[n]
		}
		return found
	}
	nodes := trace.Reachable(s.writes, func(n *trace.Node) []*trace.Node {
		if b.done[n] {
			return nil
		}
		return n.Inputs
	})
	for _, n := range nodes {
		var err error
		if b.done[n] {
			s.reads = append(s.reads, n)
			values[n], err = f.Parameter(fmt.Sprint("value", n.ID), n.Shape, nil)
		} else {
			values[n], err = n.Replay(f, valuesOf(n.Inputs))
		}
		if err != nil {
			return nil, err
		}
	}
	// The backend merges equal operations, but each output needs a buffer of its own.
	outputs, seen := valuesOf(s.writes), map[compute.Value]bool{}
	for i, out := range outputs {
		if seen[out] {
			duplicate, err := f.Identity(out)
			if err != nil {
				return nil, err
			}
			outputs[i] = duplicate
		}
		seen[out] = true
	}
	if err := f.Return(outputs, nil); err != nil {
		return nil, err
	}
	return builder.Compile()
}
