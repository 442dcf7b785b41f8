// SGD with Nesterov momentum. Vectors get no weight decay.

package train

import (
	"github.com/gomlx/gomlx/core/graph"

	"cate/internal/config"
	"cate/internal/engine"
)

func init() {
	RegisterOptimiser("nesterov", func(s config.Training) Optimiser { return nesterov(s.WeightDecay, 1) })
}

const nesterovMomentum = 0.9

// nesterov steps at a multiple of the run's rate.
func nesterov(decay, multiple float64) Optimiser {
	return Optimiser{Slots: []string{"velocity"}, Update: func(u Update) (*graph.Node, engine.Nodes) {
		gradient := u.Gradient
		if u.Weight.Rank() > 1 {
			gradient = graph.Add(gradient, graph.MulScalar(u.Weight, decay))
		}
		velocity := graph.Add(graph.MulScalar(u.Slots["velocity"], nesterovMomentum), gradient)
		ahead := graph.Add(graph.MulScalar(velocity, nesterovMomentum), gradient)
		change := graph.Mul(ahead, graph.MulScalar(u.Rate, multiple))
		return graph.Sub(u.Weight, change), engine.Nodes{"velocity": velocity}
	}}
}
