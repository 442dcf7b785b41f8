// AdamW, with PyTorch's formula and constants. Vectors, tokens and positions get no weight decay.

package train

import (
	"math"

	"github.com/gomlx/gomlx/core/graph"

	"cate/internal/config"
	"cate/internal/engine"
)

func init() { RegisterOptimiser("adamw", adamW) }

const (
	adamBeta1, adamBeta2, adamEpsilon = 0.9, 0.999, 1e-8

	// adamShare is the share of the run's rate that Adam steps at, so that the presets' rates suit it. The decay takes
	// the whole rate. In PyTorch's terms, lr is rate·adamShare and weight_decay is the setting over adamShare.
	adamShare = 0.001
)

// isTokens tells a transformer's learnt tokens and positions by their shape, [1, tokens, width].
func isTokens(weight *graph.Node) bool { return weight.Rank() == 3 && weight.Shape().Dim(0) == 1 }

func adamW(s config.Training) Optimiser {
	return Optimiser{Slots: []string{"mean", "square"}, Update: func(u Update) (*graph.Node, engine.Nodes) {
		average := func(old, value *graph.Node, beta float64) (next, unbiased *graph.Node) {
			next = graph.Add(graph.MulScalar(old, beta), graph.MulScalar(value, 1-beta))
			return next, graph.Div(next, graph.OneMinus(graph.Exp(graph.MulScalar(u.Step, math.Log(beta)))))
		}
		mean, m := average(u.Slots["mean"], u.Gradient, adamBeta1)
		square, v := average(u.Slots["square"], graph.Square(u.Gradient), adamBeta2)
		change := graph.MulScalar(graph.Div(m, graph.AddScalar(graph.Sqrt(v), adamEpsilon)), adamShare)
		if u.Weight.Rank() > 1 && !isTokens(u.Weight) {
			change = graph.Add(change, graph.MulScalar(u.Weight, s.WeightDecay))
		}
		return graph.Sub(u.Weight, graph.Mul(change, u.Rate)), engine.Nodes{"mean": mean, "square": square}
	}}
}
