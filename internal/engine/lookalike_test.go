// Graphs that resemble a fused pattern but mean something else.

package engine

import (
	"math/rand/v2"
	"testing"

	"github.com/gomlx/gomlx/core/graph"

	"cate/internal/engine/enginetest"
	"cate/internal/tensor"
)

func TestLookalikesKeepTheirMeaning(t *testing.T) {
	const side = 16 // of the square y, so that a row and a column have the same length
	rng := rand.New(rand.NewPCG(enginetest.Seed(t), 0))
	in := tensor.Named{
		"x": random(rng, 1, 4, 4, 8), "kernel": random(rng, 3, 3, 8, side),
		"v": random(rng, side), "m": random(rng, side, side),
	}
	relu, add := Ops{}.ReLU, graph.Add
	row := func(v node) node { return graph.Reshape(v, 1, side) }
	column := func(v node) node { return graph.Reshape(v, side, 1) }
	columns := func(v node) node { return graph.BroadcastToDims(column(v), side, side) }
	firstEight := func(m node) node { return graph.Slice(m, graph.AxisElem(0), graph.AxisRange(0, 8)) }
	for name, f := range map[string]func(y, v, m node) node{
		"addend after ReLU":    func(y, _, m node) node { return add(relu(y), m) },
		"bias after ReLU":      func(y, v, _ node) node { return add(relu(y), row(v)) },
		"two of each":          func(y, v, m node) node { return add(add(add(add(y, m), row(v)), m), row(v)) },
		"folded and also used": func(y, v, _ node) node { return graph.Mul(relu(add(y, row(v))), y) },
		"added to itself":      func(y, _, _ node) node { return add(y, y) },
		"a column":             func(y, v, _ node) node { return add(y, column(v)) },
		"a broadcast column":   func(y, v, _ node) node { return graph.Mul(y, columns(v)) },
		"another last axis":    func(y, _, m node) node { return add(graph.Reshape(y, -1, 8), firstEight(m)) },
		"sums of other rows":   func(y, _, _ node) node { return graph.ReduceSum(graph.Reshape(y, -1, 32), 0) },
		"sums along rows":      func(y, _, _ node) node { return graph.ReduceSum(y, 1) },
		"a floor of one":       func(y, _, _ node) node { return graph.MaxScalar(y, 1) },
		"its own weights":      func(y, _, _ node) node { return MatMul(y, y) },
	} {
		t.Run(name, func(t *testing.T) {
			net := func(o Ops, in Nodes) node {
				y := f(graph.Reshape(o.Conv(in["x"], in["kernel"], 1), side, side), in["v"], in["m"])
				means := add(graph.ReduceAllMean(in["v"]), graph.ReduceAllMean(in["m"])) // so that each has a gradient
				return add(y, means)
			}
			plain := openCPU(t)
			plain.workers = 0
			requireClose(t, withGradients(t, plain, in, net), withGradients(t, openCPU(t), in, net))
		})
	}
}
