// Package train has the one training loop, which serves pretraining, fine-tuning and the paper's linear protocol,
// on one process or many; and the run folder that lets it stop and go on.
package train

import (
	"slices"

	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/gomlx/core/graph"

	"cate/internal/augment"
	"cate/internal/config"
	"cate/internal/engine"
	"cate/internal/model"
	"cate/internal/tensor"
)

// Task is what a run learns: everything between the encoder's features and the loss.
type Task struct {
	Name  string
	Views int        // of each video
	Norm  model.Norm // of the encoder, which learns unless this is Frozen

	loss      func(s model.Scope, b rows) (total *graph.Node, metrics engine.Nodes)
	optimiser func(weight string) optimiser
	masks     func(step int) tensor.Named // random inputs for the whole batch, if any
}

// rows is the global batch, first views, then second views, and so on.
type rows struct {
	features *graph.Node  // [N, F]
	delta    *graph.Node  // [N, anchors·len(τ)]: τj − τi, for each anchor view i
	labels   *graph.Node  // int32 [N], negative where there is none
	masks    engine.Nodes // from Task.masks
}

// byAnchor repeats the batch for each anchor view i, giving f(vj) and τj − τi, both with anchors·N rows.
func (b rows) byAnchor(anchors int) (features, delta *graph.Node) {
	if anchors == 1 {
		return b.features, b.delta
	}
	return graph.Concatenate(slices.Repeat([]*graph.Node{b.features}, anchors), 0), graph.Concatenate(graph.Split(b.delta, 1, anchors), 0)
}

// Pretraining is the paper's method. If the videos have classes, a linear probe learns them on the side, from
// features that pass no gradient back.
func Pretraining(s config.Settings, p *augment.Pipeline, classes int) Task {
	return Task{
		Name: "pretrain", Views: s.Views, Norm: model.Global,
		loss: func(scope model.Scope, b rows) (*graph.Node, engine.Nodes) {
			features, delta := b.byAnchor(augment.Anchors(s.Views))
			tokens := model.Tokens(scope, s.Head, p.Encodings(), delta, b.masks)
			loss, accuracy := model.Contrast(model.Project(scope, s.Head, features, tokens), s.Views, s.Temperature)
			metrics := engine.Nodes{"loss": loss, "accuracy": accuracy, "spread": model.Spread(b.features)}
			if classes < 2 {
				return loss, metrics
			}
			probe := scope.In(probePart)
			logits := model.Classify(probe, model.Standardise(probe, graph.StopGradient(b.features)), classes)
			probeLoss, probeAccuracy := model.CrossEntropy(logits, b.labels)
			metrics["probe"] = probeAccuracy
			return graph.Add(loss, probeLoss), metrics
		},
		optimiser: func(weight string) optimiser {
			if partOf(weight) == probePart {
				return nesterov(s.WeightDecay, probeRate/float64(model.Features(s.Encoder)))
			}
			return lars(s.WeightDecay)
		},
		masks: func(step int) tensor.Named { return dropoutMasks(s, p.Encodings(), step) },
	}
}

const (
	probePart = "probe"
	probeRate = 8 // times the run's rate, over the squared length of a standardised feature vector
)

// dropoutMasks are drawn on the host, so that they depend on the seed and the step alone, like every other draw.
func dropoutMasks(s config.Settings, encodings []augment.Encoding, step int) tensor.Named {
	masks, projections := tensor.Named{}, augment.Anchors(s.Views)*s.Views*s.Batch
	for _, e := range encodings {
		if e.Dropout == 0 {
			continue
		}
		r, mask := augment.Rand(s.Seed, "dropout "+e.Name, step), make([]float32, projections*s.Hidden)
		for i := range mask {
			if r.Float64() >= e.Dropout {
				mask[i] = float32(1 / (1 - e.Dropout))
			}
		}
		masks[e.Name] = tensor.Tensor{Dims: []int{projections, s.Hidden}, Data: mask}
	}
	return masks
}

// Finetuning trains the encoder and a linear classifier on labels, with each process's own batch statistics.
func Finetuning(s config.Settings, classes int) Task {
	return Task{
		Name: "finetune", Views: 1, Norm: model.Local,
		loss: func(scope model.Scope, b rows) (*graph.Node, engine.Nodes) {
			loss, accuracy := model.CrossEntropy(model.Classify(scope.In("classifier"), b.features, classes), b.labels)
			return loss, engine.Nodes{"loss": loss, "accuracy": accuracy}
		},
		optimiser: func(string) optimiser { return nesterov(s.WeightDecay, 1) },
	}
}

// LinearProtocol is Finetuning with the encoder frozen.
func LinearProtocol(s config.Settings, classes int) Task {
	t := Finetuning(s, classes)
	t.Name, t.Norm = "linear", model.Frozen
	return t
}

// Spec lists the weights that the task needs, the encoder's among them.
func (t Task) Spec(s config.Settings, p *augment.Pipeline) (model.Spec, error) {
	return model.Declare(func(scope model.Scope, zeros func(...int) *graph.Node) *graph.Node {
		n := 2 * max(t.Views, 2)
		features, delta := model.Encode(scope, s.Encoder, zeros(n, 1, 32, 32, 3)), zeros(n, augment.Anchors(t.Views)*p.Width())
		loss, _ := t.loss(scope, rows{features: features, delta: delta, labels: graph.ConvertDType(zeros(n), dtypes.Int32)})
		return loss
	})
}
