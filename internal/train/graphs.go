// The graphs of one step.
//
// The loss needs the features of the whole batch, but a device holds the activations of one micro-batch. So the
// earlier micro-batches are encoded twice (gradient caching): once for their features, and again, when the loss's
// gradient for those is known, for the weights' gradient. The last is encoded once, together with the loss. A batch
// that fits is the case where there are no earlier ones.
//
// With several processes, each computes the whole loss and differentiates its share, 1/ranks, of it.

package train

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/gomlx/core/autodiff"
	"github.com/gomlx/gomlx/core/graph"

	"cate/internal/engine"
	"cate/internal/model"
)

// Prefixes keep apart the kinds of value that a graph takes and gives. Weights have none.
const (
	sumOf      = "sum:"      // of a weight's gradients, or of a statistic's measurements, so far
	velocityOf = "velocity:" // also in checkpoints
	featuresOf = "features:" // of an earlier micro-batch, or their gradient
	maskOf     = "mask:"
	metricOf   = "metric:"
)

func partOf(weight string) string {
	part, _, _ := strings.Cut(weight, ".")
	return part
}

// learns reports whether the step changes a weight or statistic.
func (s *Stepper) learns(weight string) bool {
	return s.task.Norm != model.Frozen || partOf(weight) != "encoder"
}

// encode augments and encodes one micro-batch.
func (s *Stepper) encode(in engine.Nodes) (features *graph.Node, statistics engine.Nodes) {
	scope := model.NewScope(s.device.Ops, s.task.Norm, in)
	return model.Encode(scope, s.settings.Encoder, s.pipeline.Paint(model.Unit(in["pixels"]), in["tau"])), scope.Statistics
}

// forwardGraph gives an earlier micro-batch's features.
func (s *Stepper) forwardGraph(_ *graph.Graph, in engine.Nodes) engine.Nodes {
	features, _ := s.encode(in)
	return engine.Nodes{"features": features}
}

// lossGraph encodes the last micro-batch and computes the loss. It starts the sums, and gives the gradient of the
// earlier micro-batches' features.
func (s *Stepper) lossGraph(_ *graph.Graph, in engine.Nodes) engine.Nodes {
	last, statistics := s.encode(in)
	var parts []*graph.Node
	for i := range s.micro - 1 {
		parts = append(parts, in[fmt.Sprint(featuresOf, i)])
	}
	own := graph.Concatenate(append(parts, last), 0)
	scope := model.NewScope(s.device.Ops, model.Local, in)
	loss, metrics := s.task.loss(scope, rows{
		features: s.gather(own, in["row"]),
		delta:    s.gather(in["delta"], in["row"]),
		labels:   graph.ConvertDType(graph.Squeeze(s.gather(engine.Float32(in["label"]), in["row"]), 1), dtypes.Int32),
		masks:    engine.Under(maskOf, in),
	})

	wanted := s.learnt(in, func(name string) bool { return partOf(name) != "encoder" })
	wanted["features"] = own
	gradients := gradientsOf(graph.DivScalar(loss, s.device.World.Size()), wanted)
	perMicro := graph.Split(gradients["features"], 0, s.micro)
	delete(gradients, "features")

	out := engine.Merge(engine.Prefixed(metricOf, metrics), engine.Prefixed(sumOf, engine.Merge(gradients, scope.Statistics)))
	if s.task.Norm == model.Frozen {
		return out
	}
	for i := range parts {
		out[fmt.Sprint(featuresOf, i)] = perMicro[i]
	}
	return engine.Merge(out, s.encoderTerms(in, last, statistics, perMicro[s.micro-1]))
}

// gather puts the rows of all processes in the order of the global batch.
func (s *Stepper) gather(own, row *graph.Node) *graph.Node {
	shape := own.Shape().Clone()
	shape.Dimensions[0] *= s.device.World.Size()
	return s.device.AllSum(graph.Scatter(row, own, shape, false, true))
}

// backwardGraph encodes an earlier micro-batch again, and adds to the sums.
func (s *Stepper) backwardGraph(_ *graph.Graph, in engine.Nodes) engine.Nodes {
	features, statistics := s.encode(in)
	sums := s.encoderTerms(in, features, statistics, in["gradient"])
	for name, term := range sums {
		sums[name] = graph.Add(in[name], term)
	}
	return sums
}

// encoderTerms gives one micro-batch's terms of the encoder's sums.
func (s *Stepper) encoderTerms(in engine.Nodes, features *graph.Node, statistics engine.Nodes, gradient *graph.Node) engine.Nodes {
	weights := s.learnt(in, func(name string) bool { return partOf(name) == "encoder" })
	terms := gradientsOf(graph.ReduceAllSum(graph.Mul(features, graph.StopGradient(gradient))), weights)
	for name, measured := range statistics {
		terms[name] = graph.DivScalar(measured, s.micro)
	}
	return engine.Prefixed(sumOf, terms)
}

func (s *Stepper) learnt(in engine.Nodes, wanted func(name string) bool) engine.Nodes {
	found := engine.Nodes{}
	for name := range s.spec {
		if wanted(name) && !model.IsStatistic(name) {
			found[name] = in[name]
		}
	}
	return found
}

func gradientsOf(loss *graph.Node, of engine.Nodes) engine.Nodes {
	names, gradients := slices.Sorted(maps.Keys(of)), engine.Nodes{}
	nodes := make([]*graph.Node, len(names))
	for i, name := range names {
		nodes[i] = of[name]
	}
	for i, gradient := range autodiff.Gradient(loss, nodes...) {
		gradients[names[i]] = gradient
	}
	return gradients
}

// updateGraph adds up the processes' sums and gives the next state, with a check that is finite only if all of it is.
func (s *Stepper) updateGraph(g *graph.Graph, in engine.Nodes) engine.Nodes {
	next, check := engine.Nodes{}, graph.ScalarZero(g, dtypes.Float32)
	for _, name := range slices.Sorted(maps.Keys(engine.Under(sumOf, in))) { // in one order on every process
		sum := s.device.AllSum(in[sumOf+name])
		if model.IsStatistic(name) {
			measured := graph.MulScalar(sum, (1-normDecay)/float64(s.device.World.Size()))
			next[name] = graph.Add(graph.MulScalar(in[name], normDecay), measured)
		} else {
			next[name], next[velocityOf+name] = s.task.optimiser(name)(in[name], sum, in[velocityOf+name], in["rate"])
		}
		check = graph.Add(check, graph.ReduceAllSum(next[name]))
	}
	next[metricOf+"check"] = check
	return next
}
