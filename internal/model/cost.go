// What a clip costs in arithmetic and in memory, read from the graph of a training step.

package model

import (
	"maps"
	"slices"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/compute/shapes"
	"github.com/gomlx/gomlx/core/autodiff"
	"github.com/gomlx/gomlx/core/graph"

	"cate/internal/config"
	"cate/internal/engine/trace"
)

// Cost is the encoder's forward pass for one clip.
type Cost struct {
	MACs        int64 // multiply-adds of the products and the plain convolutions
	Activations int64 // elements that the backward pass needs
}

// tracedClips is the batch that costs are traced at. It is a prime above any layer's width, so the values whose size
// it divides are those that grow with the batch.
const tracedClips = 100_003

// CostOf traces the encoder and its gradient, and runs neither.
func CostOf(settings config.Settings) (Cost, error) {
	step, err := traceGradient(tracedInput(settings.Clip), func(s Scope, clips *graph.Node) *graph.Node {
		return graph.ReduceAllSum(Encode(s, settings.Encoder, clips))
	})
	if err != nil {
		return Cost{}, err
	}
	clips, loss := step.Inputs[0], step.Outputs[0]
	cost := Cost{Activations: sizePerClip(clips)} // for the pixels that augmentation makes the clips from
	for _, n := range nodesOf(step) {
		if n.ID <= loss.ID {
			cost.MACs += sizePerClip(n) * termsPerElement(n)
		}
	}
	for n := range keptForGradient(step) {
		cost.Activations += sizePerClip(n)
	}
	return cost, nil
}

// keptForGradient gives the values of the forward pass that the backward pass reads.
func keptForGradient(step *trace.Trace) map[*trace.Node]bool {
	loss, kept := step.Outputs[0], map[*trace.Node]bool{}
	for _, n := range nodesOf(step) {
		for _, in := range n.Inputs {
			if in.ID <= loss.ID && loss.ID < n.ID {
				kept[trace.Source(in)] = true
			}
		}
	}
	return kept
}

// LossBytes estimates the memory of a loss on features of the given dimensions, and of its gradient, in float32.
func LossBytes(dims []int, loss func(s Scope, features *graph.Node) *graph.Node) (int64, error) {
	step, err := traceGradient(shapes.Make(dtypes.Float32, dims...), loss)
	if err != nil {
		return 0, err
	}
	var whole Cost
	for n := range keptForGradient(step) {
		if n.Op != compute.OpTypeParameter {
			whole.Activations += int64(n.Shape.Size())
		}
	}
	return whole.TrainingBytes(dtypes.Float32), nil
}

// TrainingBytes estimates the memory that each clip of a micro-batch takes, with activations of the given type. Half
// as much again as the activations covers their gradients.
func (c Cost) TrainingBytes(dtype dtypes.DType) int64 {
	return c.Activations * int64(dtype.Size()) * 3 / 2
}

// traceGradient records a graph whose outputs are a loss on its first input, and then the weights' gradients.
func traceGradient(input shapes.Shape, build func(s Scope, input *graph.Node) *graph.Node) (*trace.Trace, error) {
	return trace.Record([]shapes.Shape{input}, func(g *graph.Graph, in []*graph.Node) []*graph.Node {
		d := newDeclarations(g)
		loss := build(d.scope(), in[0])
		weights := slices.Collect(maps.Values(d.nodes))
		if len(weights) == 0 { // an objective need have none of its own
			weights = in
		}
		return append([]*graph.Node{loss}, autodiff.Gradient(loss, weights...)...)
	})
}

// frozenElements counts all that the frozen encoder computes for one clip. It takes a fraction of CostOf's time.
func frozenElements(settings config.Settings) (elements int64, err error) {
	inputs := []shapes.Shape{tracedInput(settings.Clip)}
	forward, err := trace.Record(inputs, func(g *graph.Graph, in []*graph.Node) []*graph.Node {
		s := newDeclarations(g).scope()
		s.Norm = Frozen
		return []*graph.Node{Encode(s, settings.Encoder, in[0])}
	})
	if err != nil {
		return 0, err
	}
	for _, n := range nodesOf(forward) {
		if trace.Source(n) == n {
			elements += sizePerClip(n)
		}
	}
	return elements, nil
}

func tracedInput(c config.Clip) shapes.Shape {
	return shapes.Make(dtypes.Float32, ClipDims(c, tracedClips)...)
}

func nodesOf(t *trace.Trace) []*trace.Node {
	return trace.Reachable(t.Outputs, func(n *trace.Node) []*trace.Node { return n.Inputs })
}

// sizePerClip is each clip's share of n's elements, or 0 if n does not grow with the batch.
func sizePerClip(n *trace.Node) int64 {
	size := int64(n.Shape.Size())
	if size%tracedClips != 0 {
		return 0
	}
	return size / tracedClips
}

// termsPerElement is how many multiply-adds make one element of a product or a convolution. Other nodes have none.
func termsPerElement(n *trace.Node) int64 {
	switch n.Op {
	case compute.OpTypeDotGeneral:
		terms := 1
		for _, axis := range n.Attr.(trace.Dot).Contracting[0] {
			terms *= n.Inputs[0].Shape.Dim(axis)
		}
		return int64(terms)
	case compute.OpTypeConvGeneral:
		kernel, axes := n.Inputs[1].Shape, n.Attr.(trace.Window).Axes
		return int64(kernel.Size() / kernel.Dim(axes.KernelOutputChannels))
	}
	return 0
}
