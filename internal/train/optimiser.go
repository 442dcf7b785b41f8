// What an optimiser is, and the schedule that gives its rate. A new one is a file that calls RegisterOptimiser.

package train

import (
	"math"

	"github.com/gomlx/gomlx/core/graph"

	"cate/internal/config"
	"cate/internal/engine"
	"cate/internal/registry"
)

// An Optimiser is a rule that updates one weight at a time.
type Optimiser struct {
	// Slots name the tensors that it keeps for each weight. They have the weight's shape, start at zero, and are
	// saved in checkpoints as SLOT:WEIGHT.
	Slots []string
	// Update gives the weight's next value, and that of each slot.
	Update func(u Update) (weight *graph.Node, slots engine.Nodes)
}

// Update is what an optimiser knows of one weight at one step.
type Update struct {
	Weight, Gradient *graph.Node
	Slots            engine.Nodes
	Rate             *graph.Node // a scalar, after the schedule
	Step             *graph.Node // a scalar, from 1
}

var optimisers = registry.New[func(config.Training) Optimiser]("optimiser")

// RegisterOptimiser offers an optimiser under the name that the setting `optimiser` takes.
func RegisterOptimiser(name string, build func(config.Training) Optimiser) {
	optimisers.Add(name, build)
}

// Optimisers lists their names.
func Optimisers() []string { return optimisers.Names() }

// chooseOptimiser builds the optimiser that the settings name, or the task's usual one.
func chooseOptimiser(s config.Training, usual string) (Optimiser, error) {
	name := s.Optimiser
	if name == config.Auto {
		name = usual
	}
	build, err := optimisers.Find(name)
	if err != nil {
		return Optimiser{}, err
	}
	return build(s), nil
}

// schedule is the share of the peak rate at a step, counted from 0: a linear warm-up, then a cosine down to 0.
func schedule(step, warmup, steps int) float64 {
	if step < warmup {
		return float64(step) / float64(warmup)
	}
	return (1 + math.Cos(math.Pi*float64(step-warmup)/float64(steps-warmup))) / 2
}
