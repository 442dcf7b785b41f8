// LARS, as SimCLR has it. It scales each matrix's step to the matrix's own size. Vectors get neither that nor weight
// decay.

package train

import (
	"github.com/gomlx/gomlx/core/graph"

	"cate/internal/config"
	"cate/internal/engine"
)

func init() { RegisterOptimiser("lars", lars) }

const larsMomentum, larsTrust = 0.9, 0.001

func lars(s config.Training) Optimiser {
	return Optimiser{Slots: []string{"velocity"}, Update: func(u Update) (*graph.Node, engine.Nodes) {
		w, gradient, rate := u.Weight, u.Gradient, u.Rate
		if w.Rank() > 1 {
			gradient = graph.Add(gradient, graph.MulScalar(w, s.WeightDecay))
			wNorm, gNorm := graph.L2Norm(w), graph.L2Norm(gradient)
			usable := graph.And(graph.IsPositive(wNorm), graph.IsPositive(gNorm))
			trust := graph.MulScalar(graph.Div(wNorm, gNorm), larsTrust)
			rate = graph.Mul(rate, graph.Where(usable, trust, graph.OnesLike(wNorm)))
		}
		velocity := graph.Add(graph.MulScalar(u.Slots["velocity"], larsMomentum), graph.Mul(gradient, rate))
		return graph.Sub(w, velocity), engine.Nodes{"velocity": velocity}
	}}
}
