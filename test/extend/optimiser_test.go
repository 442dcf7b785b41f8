// A new optimiser, with two slots: RMSprop with momentum.

package extend

import (
	"math"
	"testing"

	"github.com/gomlx/gomlx/core/graph"
	"github.com/stretchr/testify/require"

	"cate"
	"cate/internal/config"
	"cate/internal/dataset/datasettest"
	"cate/internal/engine"
	"cate/internal/rundir"
	"cate/internal/train"
)

func init() { train.RegisterOptimiser("rmsprop", rmsProp) }

const rmsMomentum, rmsDecay, rmsEpsilon = 0.9, 0.99, 1e-8

func rmsProp(config.Training) train.Optimiser {
	update := func(u train.Update) (*graph.Node, engine.Nodes) {
		square := graph.MulScalar(u.Slots["square"], rmsDecay)
		square = graph.Add(square, graph.MulScalar(graph.Square(u.Gradient), 1-rmsDecay))
		scaled := graph.Div(u.Gradient, graph.AddScalar(graph.Sqrt(square), rmsEpsilon))
		drift := graph.Add(graph.MulScalar(u.Slots["drift"], rmsMomentum), scaled)
		return graph.Sub(u.Weight, graph.Mul(drift, u.Rate)), engine.Nodes{"drift": drift, "square": square}
	}
	return train.Optimiser{Slots: []string{"drift", "square"}, Update: update}
}

func TestANewOptimiserKeepsTwoSlots(t *testing.T) {
	const step, name = 3, "head.out.weight"
	data := openData(t, datasettest.Write(t, "list"))
	o := tiny(func(s *cate.Settings) { s.Optimiser, s.LR = "rmsprop", 0.001 })
	run := pretrain(t, data, o)
	metrics, err := rundir.ReadMetrics(run)
	require.NoError(t, err)

	before, after := checkpoint(t, run, step-1), checkpoint(t, run, step)
	require.NotContains(t, after, "velocity:"+name)
	require.NotEmpty(t, before[name].Data)
	for i, w := range before[name].Data {
		drift, square := float64(after["drift:"+name].Data[i]), float64(after["square:"+name].Data[i])
		gradient := (drift - rmsMomentum*float64(before["drift:"+name].Data[i])) * (math.Sqrt(square) + rmsEpsilon)
		want := rmsDecay*float64(before["square:"+name].Data[i]) + (1-rmsDecay)*gradient*gradient
		require.InEpsilon(t, want, square, 1e-3)
		require.InDelta(t, float64(w)-metrics[step-1].Rate*drift, after[name].Data[i], 1e-5)
	}
	requireExactResume(t, data, o, run)
}
