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
	featuresOf = "features:" // of an earlier micro-batch, or their gradient
	targetsOf  = "targets:"  // of an earlier micro-batch
	maskOf     = "mask:"
	metricOf   = "metric:"
)

// normDecay is that of batch norm's running statistics.
const normDecay = 0.9

// slotOf names one of the optimiser's tensors for a weight, also in checkpoints.
func slotOf(slot, weight string) string { return slot + ":" + weight }

func partOf(weight string) string {
	part, _, _ := strings.Cut(weight, ".")
	return part
}

// isLearnt reports whether a weight follows its gradient.
func (s *Stepper) isLearnt(weight string) bool {
	frozen := s.task.Norm == model.Frozen && partOf(weight) == "encoder" || model.IsBackbone(weight)
	return !frozen && partOf(weight) != Kept && !model.IsStatistic(weight)
}

// encoded is one micro-batch after the encoder.
type encoded struct {
	input      model.Input // augmented
	features   *graph.Node
	penalty    *graph.Node // on its stages, or nil
	statistics engine.Nodes
}

func (s *Stepper) encode(in engine.Nodes) encoded {
	scope := model.NewScope(s.device.Ops, s.task.Norm, in)
	input := model.InputOf(in)
	input.Clips = s.pipeline.Paint(input.Clips, in["tau"])
	input = input.Completed(scope, s.settings.Encoder)
	stages := model.MapsOf(scope, s.settings.Encoder, input)
	e := encoded{input: input, features: model.FeaturesOf(stages), statistics: scope.Statistics}
	if weight := s.settings.Decorrelate; weight > 0 {
		e.penalty = graph.MulScalar(model.Redundancy(scope, stages), weight/float64(s.micro*s.device.World.Size()))
	}
	return e
}

func (s *Stepper) targets(in engine.Nodes, input model.Input) *graph.Node {
	return graph.StopGradient(s.task.Targets(model.NewScope(s.device.Ops, s.task.Norm, in), input))
}

// forwardGraph gives an earlier micro-batch's features, and its targets if the objective has any.
func (s *Stepper) forwardGraph(_ *graph.Graph, in engine.Nodes) engine.Nodes {
	e := s.encode(in)
	out := engine.Nodes{featuresOf: e.features}
	if s.task.Targets != nil {
		out[targetsOf] = s.targets(in, e.input)
	}
	return out
}

// lossGraph encodes the last micro-batch and computes the loss. It starts the sums, and gives the gradient of the
// earlier micro-batches' features.
func (s *Stepper) lossGraph(_ *graph.Graph, in engine.Nodes) engine.Nodes {
	last, row := s.encode(in), in["row"]
	own := s.join(in, featuresOf, last.features)
	b := Batch{Features: s.gather(own, row), Delta: s.gather(in["delta"], row), Masks: engine.Under(maskOf, in)}
	b.Labels = graph.ConvertDType(graph.Squeeze(s.gather(engine.Float32(in["label"]), row), 1), dtypes.Int32)
	if s.task.Targets != nil {
		b.Targets = s.gather(s.join(in, targetsOf, s.targets(in, last.input)), row)
	}
	scope := model.NewScope(s.device.Ops, model.Local, in)
	loss, metrics := s.task.Loss(scope, b)

	wanted := s.learnt(in, func(name string) bool { return partOf(name) != "encoder" })
	wanted["features"] = own
	gradients := gradientsOf(graph.DivScalar(loss, s.device.World.Size()), wanted)
	perMicro := graph.Split(gradients["features"], 0, s.micro)
	delete(gradients, "features")

	sums := engine.Merge(gradients, scope.Statistics)
	out := engine.Merge(engine.Prefixed(metricOf, metrics), engine.Prefixed(sumOf, sums))
	if s.task.Norm == model.Frozen {
		return out
	}
	for i := range s.micro - 1 {
		out[fmt.Sprint(featuresOf, i)] = perMicro[i]
	}
	return engine.Merge(out, s.encoderTerms(in, last, perMicro[s.micro-1]))
}

// join puts the last micro-batch's rows after those that the earlier ones left under a prefix.
func (s *Stepper) join(in engine.Nodes, prefix string, last *graph.Node) *graph.Node {
	var parts []*graph.Node
	for i := range s.micro - 1 {
		parts = append(parts, in[fmt.Sprint(prefix, i)])
	}
	return graph.Concatenate(append(parts, last), 0)
}

// gather puts the rows of all processes in the order of the global batch.
func (s *Stepper) gather(own, row *graph.Node) *graph.Node {
	shape := own.Shape().Clone()
	shape.Dimensions[0] *= s.device.World.Size()
	return s.device.AllSum(graph.Scatter(row, own, shape, false, true))
}

// backwardGraph encodes an earlier micro-batch again, and adds to the sums.
func (s *Stepper) backwardGraph(_ *graph.Graph, in engine.Nodes) engine.Nodes {
	sums := s.encoderTerms(in, s.encode(in), in["gradient"])
	for name, term := range sums {
		sums[name] = graph.Add(in[name], term)
	}
	return sums
}

// encoderTerms gives one micro-batch's terms of the encoder's sums.
func (s *Stepper) encoderTerms(in engine.Nodes, e encoded, gradient *graph.Node) engine.Nodes {
	weights := s.learnt(in, func(name string) bool { return partOf(name) == "encoder" })
	total := graph.ReduceAllSum(graph.Mul(e.features, graph.StopGradient(gradient)))
	if e.penalty != nil {
		total = graph.Add(total, e.penalty)
	}
	terms := gradientsOf(total, weights)
	for name, measured := range e.statistics {
		terms[name] = graph.DivScalar(measured, s.micro)
	}
	return engine.Prefixed(sumOf, terms)
}

func (s *Stepper) learnt(in engine.Nodes, wanted func(name string) bool) engine.Nodes {
	found := engine.Nodes{}
	for name := range s.spec {
		if wanted(name) && s.isLearnt(name) {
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
			maps.Copy(next, s.optimise(in, name, sum))
		}
		check = graph.Add(check, graph.ReduceAllSum(next[name]))
	}
	if s.task.Keep != nil {
		kept := s.task.Keep(engine.Under(Kept+".", in), engine.Merge(in, next), in["progress"])
		for _, name := range slices.Sorted(maps.Keys(kept)) {
			next[Kept+"."+name] = kept[name]
			check = graph.Add(check, graph.ReduceAllSum(kept[name]))
		}
	}
	next[metricOf+"check"] = check
	return next
}

// optimise gives the next values of a weight and of its slots.
func (s *Stepper) optimise(in engine.Nodes, name string, gradient *graph.Node) engine.Nodes {
	optimiser := s.task.optimiser(name)
	u := Update{Weight: in[name], Gradient: gradient, Slots: engine.Nodes{}, Rate: in["rate"], Step: in["step"]}
	for _, slot := range optimiser.Slots {
		u.Slots[slot] = in[slotOf(slot, name)]
	}
	weight, slots := optimiser.Update(u)
	next := engine.Nodes{name: weight}
	for _, slot := range optimiser.Slots {
		next[slotOf(slot, name)] = slots[slot]
	}
	return next
}
