// GoMLX's barriers and gradient checkpoints, which must not be taken for sums over processes.

package engine

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/compute/shapes"
	"github.com/gomlx/gomlx/core/autodiff"
	"github.com/gomlx/gomlx/core/graph"
	"github.com/stretchr/testify/require"

	"cate/internal/engine/enginetest"
	"cate/internal/engine/trace"
	"cate/internal/tensor"
)

// pair is one of two ranks in this process.
type pair struct {
	Alone
	rank    int
	inboxes [2]chan []float32
}

func (p pair) Rank() int { return p.rank }
func (pair) Size() int   { return 2 }

func (p pair) Sum(values []float32) error {
	p.inboxes[1-p.rank] <- slices.Clone(values)
	for i, theirs := range <-p.inboxes[p.rank] {
		values[i] += theirs
	}
	return nil
}

// onRanks runs test on one or two ranks at once, each with a device of its own.
func onRanks(t *testing.T, ranks int, test func(t *testing.T, d *Device)) {
	inboxes := [2]chan []float32{make(chan []float32, 1), make(chan []float32, 1)}
	var running sync.WaitGroup
	for rank := range ranks {
		d := openCPU(t)
		if ranks == 2 {
			d.World = pair{rank: rank, inboxes: inboxes}
		}
		running.Go(func() {
			defer close(inboxes[1-rank]) // so that the other rank does not wait for one that has failed
			t.Run(fmt.Sprintf("rank %d of %d", rank, ranks), func(t *testing.T) { test(t, d) })
		})
	}
	running.Wait()
}

func TestOnlyAllSumAddsOverRanks(t *testing.T) {
	in := tensor.Named{"a": {Dims: []int{2}, Data: []float32{1, 2}}, "b": {Data: []float32{5}}}
	for ranks := 1; ranks <= 2; ranks++ {
		onRanks(t, ranks, func(t *testing.T, d *Device) {
			valueOf := func(build func(a, b node) node) []float32 {
				return evaluate(t, d, in, func(in Nodes) Nodes { return Nodes{"y": build(in["a"], in["b"])} })["y"].Data
			}
			a, b := in["a"].Data, in["b"].Data
			require.Equal(t, a, valueOf(func(a, _ node) node { return a.Checkpoint() }))
			require.Equal(t, a, valueOf(func(a, b node) node { return graph.OptimizationBarriers(a, b)[0] }))
			require.Equal(t, b, valueOf(func(a, b node) node { return graph.OptimizationBarriers(a, b)[1] }))
			require.Equal(t, a, valueOf(func(a, b node) node { return graph.SchedulingBarrier(a, b) }))
			require.Equal(t, []float32{5 * float32(ranks)}, valueOf(func(_, b node) node { return d.AllSum(b) }))
		})
	}
}

// normalisedLayer has each operation of ours that states its own gradient. x is [N, H, W, 8].
func normalisedLayer(o Ops, x, kernel *graph.Node) *graph.Node {
	pooled := o.MaxPool(o.ReLU(o.Conv(x, kernel, 1)))
	rows := graph.Reshape(pooled, -1, 8)
	scale := graph.Rsqrt(o.AllSum(SumSquares(rows, nil)))
	rows = graph.Mul(rows, graph.ExpandAxes(scale, 0))
	return MatMul(rows, o.AllSum(Gram(rows, nil)))
}

func TestCheckpointChangesNoValueOrGradient(t *testing.T) {
	for ranks := 1; ranks <= 2; ranks++ {
		onRanks(t, ranks, func(t *testing.T, d *Device) {
			rng := rand.New(rand.NewPCG(enginetest.Seed(t), uint64(d.World.Rank())))
			in := tensor.Named{"images": random(rng, 2, 9, 9, 8), "kernel": random(rng, 3, 3, 8, 8)}
			want := withGradients(t, d, in, func(o Ops, in Nodes) *graph.Node {
				return normalisedLayer(o, in["images"], in["kernel"])
			})
			got := withGradients(t, d, in, func(o Ops, in Nodes) *graph.Node {
				return normalisedLayer(o, in["images"].Checkpoint(), in["kernel"]).StopCheckpoint()
			})
			requireClose(t, want, got)
		})
	}
}

// A checkpoint saves memory only if the gradient reads copies that are computed late, behind barriers that keep
// the backend from merging them with the originals.
func TestCheckpointedActivationsAreComputedAgain(t *testing.T) {
	inputs := []shapes.Shape{shapes.Make(dtypes.Float32, 2, 9, 9, 8), shapes.Make(dtypes.Float32, 3, 3, 8, 8)}
	recorded, err := trace.Record(inputs, func(_ *graph.Graph, in []*graph.Node) []*graph.Node {
		y := normalisedLayer(Ops{World: pair{}}, in[0].Checkpoint(), in[1]).StopCheckpoint()
		return []*graph.Node{y, autodiff.Gradient(graph.ReduceAllSum(y), in[1])[0]}
	})
	require.NoError(t, err)
	operands := func(n *trace.Node) []*trace.Node { return n.Inputs }
	forward := trace.Reachable(recorded.Outputs[:1], operands)
	backward := trace.Reachable(recorded.Outputs[1:], operands)

	var kept, all []compute.OpType
	for _, n := range backward {
		all = append(all, n.Op)
		if slices.Contains(forward, n) && n.Shape.Size() > 1 && n.Op != compute.OpTypeParameter {
			kept = append(kept, n.Op)
		}
	}
	require.Equal(t, []compute.OpType{compute.OpTypeOptimizationBarrier}, kept)
	require.Contains(t, all, compute.OpTypeSchedulingBarrier)
}
