// BYOL (Grill et al., 2020) for any number of views, as in PySlowFast. From each view, the head predicts what a slowly
// moving copy of the encoder and the projector makes of each other view. It is told how the two differ.

package train

import (
	"maps"
	"math"
	"slices"

	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/compute/shapes"
	"github.com/gomlx/gomlx/core/graph"

	"cate/internal/augment"
	"cate/internal/config"
	"cate/internal/engine"
	"cate/internal/model"
	"cate/internal/tensor"
	"cate/internal/work"
)

// BYOL names the objective that predicts a momentum encoder's projections.
const BYOL = "byol"

func init() { RegisterObjective(BYOL, byol) }

// byolChance is the squared distance between two unit vectors at right angles.
const byolChance = 2

func byol(s config.Settings, p *augment.Pipeline) Objective {
	return Objective{
		Symmetric: true,
		Targets: func(scope model.Scope, in model.Input) *graph.Node {
			return model.FeaturesOf(model.MapsOf(scope.In(Kept), s.Encoder, in))
		},
		Loss: func(scope model.Scope, b Batch) (*graph.Node, engine.Nodes) {
			pairs := orderedPairs(s.Views)
			online := graph.Split(projector(scope, s.Head, b.Features), 0, s.Views)
			targets := graph.StopGradient(projector(scope.In(Kept), s.Head, b.Targets))
			var from, delta []*graph.Node
			for _, pair := range pairs {
				from = append(from, online[pair.from])
				ofTarget := graph.Split(b.Delta, 0, s.Views)[pair.to]
				delta = append(delta, graph.Split(ofTarget, 1, s.Views)[pair.from])
			}
			tokens := model.Tokens(scope, s.Head, p.Encodings(), graph.Concatenate(delta, 0), b.Masks)
			predictions := model.Project(scope, s.Head, graph.Concatenate(from, 0), tokens)
			loss, accuracy := scorePredictions(predictions, graph.Split(targets, 0, s.Views), pairs)
			return loss, engine.Nodes{"loss": loss, "accuracy": accuracy}
		},
		Masks: func(step int) tensor.Named {
			masks, rows := dropoutMasks(s, p.Encodings(), step), s.Views*(s.Views-1)*s.Batch
			for name, mask := range masks { // no view predicts itself, so some rows may be spare
				masks[name] = tensor.Tensor{Dims: []int{rows, s.Hidden}, Data: mask.Data[:rows*s.Hidden]}
			}
			return masks
		},
		Annotate: func(m *work.Metrics) { m.Chance = byolChance },
		Keep: func(kept, weights engine.Nodes, progress *graph.Node) engine.Nodes {
			cosine := graph.Cos(graph.MulScalar(progress, math.Pi))
			share, next := graph.MulScalar(graph.OnePlus(cosine), firstShare(s.Steps)/2), engine.Nodes{}
			for _, name := range slices.Sorted(maps.Keys(kept)) {
				next[name] = graph.Add(kept[name], graph.Mul(graph.Sub(weights[name], kept[name]), share))
			}
			return next
		},
	}
}

// firstShare is 1 − momentum at a run's first step, from where it falls to 0 along a cosine. The rule follows BYOL's
// own choices, which go from 0.03 for 12,500 steps to 0.004 for 312,000. A fixed 0.004 would leave the copy half
// untrained at the end of a run of 300 steps.
func firstShare(steps int) float64 { return min(2/math.Sqrt(float64(max(steps, 1))), 1) }

// projector maps features [N, F] to projections [N, out]. It is BYOL's, but ends by standardising as the head does:
// predictions have a mean of zero, so they could not match any other.
func projector(s model.Scope, h config.Head, features *graph.Node) *graph.Node {
	s = s.In("head", "projector")
	wide := s.In("hidden").Product(features, 2*features.Shape().Dim(1))
	wide = s.ReLU(s.In("hidden_norm").BatchNorm(wide))
	return model.Standardise(s.In("out_norm"), s.In("out").Product(wide, h.Out))
}

// A viewPair is a view that predicts, and the view that it predicts.
type viewPair struct{ from, to int }

func orderedPairs(views int) (pairs []viewPair) {
	for n := range views * views {
		if from, to := n/views, n%views; from != to {
			pairs = append(pairs, viewPair{from, to})
		}
	}
	return pairs
}

// scorePredictions takes a block of predictions [N, D] for each pair, and targets [N, D] for each view. The loss is
// the mean squared distance between the directions of a prediction and its target. The accuracy is the percentage of
// predictions that are nearer their target than the other videos' targets in the pair's two views: one among 2N − 1,
// as in the contrastive loss.
func scorePredictions(predictions *graph.Node, targets []*graph.Node, pairs []viewPair) (loss, accuracy *graph.Node) {
	g, n := predictions.Graph(), targets[0].Shape().Dim(0)
	unit := func(x *graph.Node) *graph.Node { return graph.L2Normalize(x, 1) }
	var own, nearness []*graph.Node
	predictions = unit(predictions)
	for i, block := range graph.Split(graph.StopGradient(predictions), 0, len(pairs)) {
		from, to := unit(targets[pairs[i].from]), unit(targets[pairs[i].to])
		own = append(own, to)
		ofSource := graph.Einsum("id,jd->ij", block, from)
		ofSource = graph.Where(graph.Diagonal(g, n), graph.Scalar(g, dtypes.Float32, -2), ofSource)
		nearness = append(nearness, graph.Concatenate([]*graph.Node{graph.Einsum("id,jd->ij", block, to), ofSource}, 1))
	}
	cosine := graph.ReduceAllMean(graph.ReduceSum(graph.Mul(predictions, graph.Concatenate(own, 0)), 1))
	video := graph.ModScalar(graph.Iota(g, shapes.Make(dtypes.Int32, len(pairs)*n), 0), n)
	_, accuracy = model.CrossEntropy(graph.Concatenate(nearness, 0), video)
	return graph.MulScalar(graph.OneMinus(cosine), 2), accuracy
}

// PredictSecondViews scores a finished BYOL model's head on features [2N, F], first views then second views, and
// their differences in τ from the first. The model has no momentum copy, so its own projections are the targets.
func PredictSecondViews(
	scope model.Scope, s config.Settings, encodings []augment.Encoding, features, delta *graph.Node,
) (loss, accuracy *graph.Node) {
	views := graph.Split(projector(scope, s.Head, features), 0, 2)
	tokens := model.Tokens(scope, s.Head, encodings, graph.Split(delta, 0, 2)[1], nil)
	return scorePredictions(model.Project(scope, s.Head, views[0], tokens), views, []viewPair{{0, 1}})
}
