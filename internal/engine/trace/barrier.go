// Barriers, which GoMLX's gradient checkpoints are made of, and the sum over processes.

package trace

import (
	"slices"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/compute/shapes"
	"github.com/gomlx/gomlx/core/graph"
)

// AllSum records the sum of x over all processes, as an AllReduce. The caller states its gradient.
//
// GoMLX has no such operation between hosts, and no way to add one. So the sum travels through GoMLX as a barrier
// that waits for a mark, which only this function can reach. A checkpoint's copy of the barrier is a sum too.
func AllSum(x *graph.Node) *graph.Node {
	r := x.Graph().Backend().(backend).recorder
	return graph.SchedulingBarrier(x, r.sumMark.inGraph)
}

// mark is a value that is never computed, as GoMLX and the recorder each know it.
type mark struct {
	inGraph *graph.Node
	inTrace *Node
}

// newMark comes before the graph's real parameters.
func (r *recorder) newMark(g *graph.Graph) mark {
	parameter := graph.Parameter(g, "mark", shapes.Make(dtypes.Float32))
	m := mark{inGraph: parameter, inTrace: r.trace.Inputs[0]}
	r.trace.Inputs = nil
	return m
}

// SchedulingBarrier gives x once the dependencies have been computed.
func (r *recorder) SchedulingBarrier(x value, dependencies ...value) (value, error) {
	if len(dependencies) == 1 && dependencies[0] == r.sumMark.inTrace {
		return r.unary(compute.OpTypeAllReduce, function.Identity, x)
	}
	inputs := slices.Concat([]value{x}, dependencies)
	return r.add(compute.OpTypeSchedulingBarrier, nil, inputs, func(f function, in []value) (value, error) {
		return f.SchedulingBarrier(in[0], in[1:]...)
	})
}

// OptimizationBarrier records a node for each operand, whose Attr is that operand's index. Each waits for them all.
func (r *recorder) OptimizationBarrier(operands ...value) ([]value, error) {
	results := make([]value, len(operands))
	for i := range operands {
		replay := func(f function, in []value) (value, error) {
			all, err := f.OptimizationBarrier(in...)
			if err != nil {
				return nil, err
			}
			return all[i], nil
		}
		result, err := r.add(compute.OpTypeOptimizationBarrier, i, operands, replay)
		if err != nil {
			return nil, err
		}
		results[i] = result
	}
	return results, nil
}
