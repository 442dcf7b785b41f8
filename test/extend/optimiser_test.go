// A new optimiser, with two slots: AdamW.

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

func init() { train.RegisterOptimiser("adamw", adamW) }

const beta1, beta2, adamEpsilon = 0.9, 0.99, 1e-8

func adamW(c config.Training) train.Optimiser {
	update := func(u train.Update) (*graph.Node, engine.Nodes) {
		average := func(old, value *graph.Node, beta float64) (next, unbiased *graph.Node) {
			next = graph.Add(graph.MulScalar(old, beta), graph.MulScalar(value, 1-beta))
			return next, graph.Div(next, graph.OneMinus(graph.Exp(graph.MulScalar(u.Step, math.Log(beta)))))
		}
		mean, m := average(u.Slots["mean"], u.Gradient, beta1)
		square, v := average(u.Slots["square"], graph.Square(u.Gradient), beta2)
		change := graph.Div(m, graph.AddScalar(graph.Sqrt(v), adamEpsilon))
		change = graph.Add(change, graph.MulScalar(u.Weight, c.WeightDecay))
		return graph.Sub(u.Weight, graph.Mul(change, u.Rate)), engine.Nodes{"mean": mean, "square": square}
	}
	return train.Optimiser{Slots: []string{"mean", "square"}, Update: update}
}

func TestANewOptimiserKeepsTwoSlots(t *testing.T) {
	const decay, step, name = 0.1, 3, "head.out.weight"
	data := openData(t, datasettest.Write(t, "list"))
	o := tiny(func(s *cate.Settings) { s.Optimiser, s.LR, s.WeightDecay = "adamw", 0.01, decay })
	run := pretrain(t, data, o)
	metrics, err := rundir.ReadMetrics(run)
	require.NoError(t, err)

	before, after := checkpoint(t, run, step-1), checkpoint(t, run, step)
	require.NotContains(t, after, "velocity:"+name)
	require.NotEmpty(t, before[name].Data)
	for i, w := range before[name].Data {
		mean, square := float64(after["mean:"+name].Data[i]), float64(after["square:"+name].Data[i])
		gradient := (mean - beta1*float64(before["mean:"+name].Data[i])) / (1 - beta1)
		require.InEpsilon(t, beta2*float64(before["square:"+name].Data[i])+(1-beta2)*gradient*gradient, square, 1e-3)

		m, v := mean/(1-math.Pow(beta1, step)), square/(1-math.Pow(beta2, step))
		want := float64(w) - metrics[step-1].Rate*(m/(math.Sqrt(v)+adamEpsilon)+decay*float64(w))
		require.InDelta(t, want, after[name].Data[i], 1e-5)
	}
	requireExactResume(t, data, o, run)
}
