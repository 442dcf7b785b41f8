// The optimisers and the schedule, as SimCLR has them.

package train

import (
	"math"

	"github.com/gomlx/gomlx/core/graph"
)

const (
	momentum  = 0.9
	trust     = 0.001
	normDecay = 0.9 // of batch norm's running statistics
)

// An optimiser gives a weight's next value and velocity.
type optimiser func(w, gradient, velocity, rate *graph.Node) (nextW, nextVelocity *graph.Node)

// lars scales each matrix's step to the matrix's own size. Vectors get neither that nor weight decay.
func lars(decay float64) optimiser {
	return func(w, gradient, velocity, rate *graph.Node) (*graph.Node, *graph.Node) {
		if w.Rank() > 1 {
			gradient = graph.Add(gradient, graph.MulScalar(w, decay))
			wNorm, gNorm := graph.L2Norm(w), graph.L2Norm(gradient)
			usable := graph.And(graph.IsPositive(wNorm), graph.IsPositive(gNorm))
			rate = graph.Mul(rate, graph.Where(usable, graph.MulScalar(graph.Div(wNorm, gNorm), trust), graph.OnesLike(wNorm)))
		}
		velocity = graph.Add(graph.MulScalar(velocity, momentum), graph.Mul(gradient, rate))
		return graph.Sub(w, velocity), velocity
	}
}

// nesterov is SGD with Nesterov momentum, at a multiple of the run's rate.
func nesterov(decay, multiple float64) optimiser {
	return func(w, gradient, velocity, rate *graph.Node) (*graph.Node, *graph.Node) {
		if w.Rank() > 1 {
			gradient = graph.Add(gradient, graph.MulScalar(w, decay))
		}
		velocity = graph.Add(graph.MulScalar(velocity, momentum), gradient)
		ahead := graph.Add(graph.MulScalar(velocity, momentum), gradient)
		return graph.Sub(w, graph.Mul(ahead, graph.MulScalar(rate, multiple))), velocity
	}
}

// schedule is the share of the peak rate at a step, counted from 0: a linear warm-up, then a cosine down to 0.
func schedule(step, warmup, steps int) float64 {
	if step < warmup {
		return float64(step) / float64(warmup)
	}
	return (1 + math.Cos(math.Pi*float64(step-warmup)/float64(steps-warmup))) / 2
}
