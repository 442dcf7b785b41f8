// Package train has the one training loop, which serves pretraining, fine-tuning and the paper's linear protocol, on
// one process or many. Objectives and optimisers register themselves, each from a file of its own.
package train

import (
	"errors"

	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/compute/shapes"
	"github.com/gomlx/gomlx/core/graph"

	"cate/internal/augment"
	"cate/internal/config"
	"cate/internal/engine"
	"cate/internal/model"
)

// Task is what a run learns, and how.
type Task struct {
	Name  string
	Views int        // of each video
	Norm  model.Norm // of the encoder, which learns unless this is Frozen
	Objective

	optimiser       func(weight string) Optimiser
	keepsStatistics bool // the encoder's batch norm is frozen, though its weights learn
}

// scope is that of the encoder.
func (t Task) scope(ops engine.Ops, weights engine.Nodes) model.Scope {
	if t.keepsStatistics {
		return model.NewScope(ops, model.Frozen, weights)
	}
	return model.NewScope(ops, t.Norm, weights)
}

// anchors is the number of views that differences in τ are taken from.
func (t Task) anchors() int {
	if t.Symmetric {
		return t.Views
	}
	return augment.Anchors(t.Views)
}

// A TaskBuilder makes a task for a set with so many classes.
type TaskBuilder func(s config.Settings, p *augment.Pipeline, classes int) (Task, error)

// PretrainName is the Name of Pretraining's tasks.
const PretrainName = "pretrain"

const (
	probePart = "probe"
	probeRate = 8 // times the run's rate, over the squared length of a standardised feature vector
)

// Pretraining learns from the objective that the settings name. If the videos have classes, a linear probe learns
// them on the side, from features that pass no gradient back.
func Pretraining(s config.Settings, p *augment.Pipeline, classes int) (Task, error) {
	if s.Batch < 2 {
		return Task{}, errors.New("pretraining needs a batch of at least 2")
	}
	build, err := objectives.Find(s.Objective)
	if err != nil {
		return Task{}, err
	}
	usual := "lars"
	if model.IsTransformer(s.Encoder) { // LARS gives biases the whole rate, and with no batch norm they swamp the clip
		usual = "adamw"
	}
	optimiser, err := chooseOptimiser(s.Training, usual)
	if err != nil {
		return Task{}, err
	}
	streams, err := model.Streams(s)
	if err != nil {
		return Task{}, err
	}
	objective := monitored(ByStream(build(s, p), streams), classes)
	ofProbe := nesterov(s.WeightDecay, probeRate/float64(model.Features(s.Encoder)))
	return Task{
		Name: PretrainName, Views: s.Views, Norm: model.Global, Objective: objective,
		optimiser: func(weight string) Optimiser {
			if partOf(weight) == probePart {
				return ofProbe
			}
			return optimiser
		},
	}, nil
}

// monitored adds the features' spread and the online probe to an objective.
func monitored(o Objective, classes int) Objective {
	own := o.Loss
	o.Loss = func(scope model.Scope, b Batch) (*graph.Node, engine.Nodes) {
		loss, metrics := own(scope, b)
		metrics["spread"] = model.Spread(b.Features)
		if classes < 2 {
			return loss, metrics
		}
		probe := scope.In(probePart)
		logits := model.Classify(probe, model.Standardise(probe, graph.StopGradient(b.Features)), classes)
		probeLoss, probeAccuracy := model.CrossEntropy(logits, b.Labels)
		metrics["probe"] = probeAccuracy
		return graph.Add(loss, probeLoss), metrics
	}
	return o
}

// Finetuning trains the encoder and a linear classifier on labels, with each process's own batch statistics.
func Finetuning(s config.Settings, _ *augment.Pipeline, classes int) (Task, error) {
	optimiser, err := chooseOptimiser(s.Training, "nesterov")
	classify := func(scope model.Scope, b Batch) (*graph.Node, engine.Nodes) {
		loss, accuracy := model.CrossEntropy(model.Classify(scope.In("classifier"), b.Features, classes), b.Labels)
		return loss, engine.Nodes{"loss": loss, "accuracy": accuracy}
	}
	return Task{
		Name: "finetune", Views: 1, Norm: model.Local, Objective: Objective{Loss: classify},
		optimiser: func(string) Optimiser { return optimiser },
	}, err
}

// LinearProtocol is Finetuning with the encoder frozen.
func LinearProtocol(s config.Settings, p *augment.Pipeline, classes int) (Task, error) {
	t, err := Finetuning(s, p, classes)
	t.Name, t.Norm = "linear", model.Frozen
	return t, err
}

// Spec lists the weights that the task needs, the encoder's and the objective's own state among them.
func (t Task) Spec(s config.Settings, p *augment.Pipeline) (model.Spec, error) {
	return model.Declare(func(scope model.Scope, zeros func(...int) *graph.Node) *graph.Node {
		n := 2 * max(t.Views, 2)
		in := model.Input{Clips: zeros(model.ClipDims(s.Clip, n)...)}.Completed(scope, s.Encoder)
		b := t.blankBatch(model.FeaturesOf(model.MapsOf(scope, s.Encoder, in)), p)
		if t.Targets != nil {
			b.Targets = t.Targets(scope, in)
		}
		loss, _ := t.Loss(scope, b)
		return loss
	})
}

// lossBytes estimates the memory that the loss takes, with its gradient.
func (t Task) lossBytes(s config.Settings, p *augment.Pipeline) (int64, error) {
	dims := []int{t.Views * s.Batch, model.Features(s.Encoder)}
	return model.LossBytes(dims, func(scope model.Scope, features *graph.Node) *graph.Node {
		b := t.blankBatch(features, p)
		if t.Targets != nil {
			b.Targets = graph.StopGradient(features)
		}
		loss, _ := t.Loss(scope, b)
		return loss
	})
}

// blankBatch completes features with zeros, for a graph that is never run.
func (t Task) blankBatch(features *graph.Node, p *augment.Pipeline) Batch {
	g, n := features.Graph(), features.Shape().Dim(0)
	return Batch{
		Features: features,
		Delta:    graph.Zeros(g, shapes.Make(dtypes.Float32, n, t.anchors()*p.Width())),
		Labels:   graph.Zeros(g, shapes.Make(dtypes.Int32, n)),
	}
}
