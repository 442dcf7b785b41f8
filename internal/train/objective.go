// What an objective is. A new one is a file that calls RegisterObjective.

package train

import (
	"slices"

	"github.com/gomlx/gomlx/core/graph"

	"cate/internal/augment"
	"cate/internal/config"
	"cate/internal/engine"
	"cate/internal/model"
	"cate/internal/registry"
	"cate/internal/tensor"
	"cate/internal/work"
)

// An Objective is everything between the encoder's features and the loss. Only Loss is required.
//
// It declares a weight by using it. Those under "head" and "classifier" go into the finished model; all go into
// checkpoints. Those under [Kept] are its own state, such as a momentum copy: they get no gradient, and each starts
// as a copy of the weight that has the rest of its name, if there is one.
type Objective struct {
	// Loss gives the scalar to minimise, and the scalars "loss" and "accuracy" for the log.
	Loss func(s model.Scope, b Batch) (total *graph.Node, metrics engine.Nodes)
	// Symmetric makes each of two views an anchor in Batch.Delta, as each of three or more always is.
	Symmetric bool
	// Masks draws random inputs for a step's whole batch.
	Masks func(step int) tensor.Named
	// Annotate adds to a step's metrics what follows from its loss.
	Annotate func(m *work.Metrics)

	// Targets encodes the augmented clips a second way, to [N, F]. No gradient passes through it.
	Targets func(s model.Scope, in model.Input) *graph.Node
	// Keep gives the next value of each kept tensor that changes, from the weights after a step. Its maps are by
	// names without Kept. progress is the share of the run that was done before the step.
	Keep func(kept, weights engine.Nodes, progress *graph.Node) engine.Nodes
}

// Kept is the part that holds an objective's own state: s.In(Kept) is its scope.
const Kept = "kept"

// Batch is the global batch, with a row for each clip: first views, then second views, and so on.
type Batch struct {
	Features *graph.Node  // [N, F]
	Targets  *graph.Node  // from Objective.Targets, or nil
	Delta    *graph.Node  // [N, anchors·len(τ)]: τj − τi, for each anchor view i
	Labels   *graph.Node  // int32 [N], negative where there is none
	Masks    engine.Nodes // from Objective.Masks
}

// ByAnchor repeats the batch for each anchor view i, giving f(vj) and τj − τi, both with anchors·N rows.
func (b Batch) ByAnchor(anchors int) (features, delta *graph.Node) {
	if anchors == 1 {
		return b.Features, b.Delta
	}
	features = graph.Concatenate(slices.Repeat([]*graph.Node{b.Features}, anchors), 0)
	return features, graph.Concatenate(graph.Split(b.Delta, 1, anchors), 0)
}

var objectives = registry.New[func(config.Settings, *augment.Pipeline) Objective]("objective")

// RegisterObjective offers an objective for pretraining, under the name that the setting `objective` takes.
func RegisterObjective(name string, build func(config.Settings, *augment.Pipeline) Objective) {
	objectives.Add(name, build)
}

// Objectives lists their names.
func Objectives() []string { return objectives.Names() }
