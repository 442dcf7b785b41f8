// All that the tests of arithmetic and of plans need of the stepper's insides.

package train

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/compute/shapes"
	"github.com/gomlx/gomlx/core/graph"
	"github.com/stretchr/testify/require"

	"cate/internal/augment"
	"cate/internal/config"
	"cate/internal/engine"
	"cate/internal/loader"
	"cate/internal/model"
	"cate/internal/tensor"
)

var velocityOf = slotOf("velocity", "")

func pretrainer(t *testing.T, d *engine.Device, c config.Settings, from tensor.Named) *Stepper {
	return pretrainerWithNorm(t, d, c, from, model.Global)
}

func pretrainerWithNorm(t *testing.T, d *engine.Device, c config.Settings, from tensor.Named, n model.Norm) *Stepper {
	p, err := augment.New(c)
	require.NoError(t, err)
	task, err := Pretraining(c, p, 0)
	require.NoError(t, err)
	task.Norm = n
	s, err := NewStepper(d, task, c, p, from)
	require.NoError(t, err)
	return s
}

func weightNames(s *Stepper) []string { return slices.Collect(maps.Keys(s.spec)) }

// inputOf uploads a batch, and calls clips for each micro-batch when the step asks for it.
func inputOf(t *testing.T, s *Stepper, b *loader.Batch, clips func(micro, of int) (engine.Arrays, error)) Input {
	batch, err := s.uploadBatch(b)
	require.NoError(t, err)
	calls := 0
	return Input{Batch: batch, NextClips: func() (engine.Arrays, error) {
		micro := calls % s.micro
		calls++
		return clips(micro, s.micro)
	}}
}

// inputOfBytes is inputOf for pixels as the loader gives them, by micro-batch.
func inputOfBytes(t *testing.T, s *Stepper, b *loader.Batch, pixels [][]byte) Input {
	return inputOf(t, s, b, func(micro, _ int) (engine.Arrays, error) {
		return s.uploadClips(pixels[micro], b.Tau, micro)
	})
}

// sumsOf gives this process's gradients and batch statistics by their weights' names, and "loss".
func sumsOf(t *testing.T, s *Stepper, in Input) tensor.Named {
	arrays, err := s.sums(in)
	require.NoError(t, err)
	out, err := arrays.Download()
	require.NoError(t, err)
	return engine.Merge(engine.Under(sumOf, out), tensor.Named{"loss": out[metricOf+"loss"]})
}

// takeStep gives the loss, and the state afterwards. The weights include the running statistics.
func takeStep(t *testing.T, s *Stepper, in Input, rate float64) (loss float64, weights, velocities tensor.Named) {
	metrics, err := s.Step(in, rate)
	require.NoError(t, err)
	weights, err = s.State()
	require.NoError(t, err)
	velocities = engine.Under(velocityOf, weights)
	maps.DeleteFunc(weights, func(name string, _ tensor.Tensor) bool { return strings.HasPrefix(name, velocityOf) })
	return metrics["loss"], weights, velocities
}

// setState is resuming from a checkpoint, without compiling again.
func setState(t *testing.T, s *Stepper, weights, velocities tensor.Named) {
	state, err := s.device.UploadAll(s.initialState(engine.Merge(weights, engine.Prefixed(velocityOf, velocities))))
	require.NoError(t, err)
	s.state.Free()
	s.state = state
}

// lossOf builds the head and the loss over a whole batch's features.
func lossOf(s *Stepper, weights engine.Nodes, features, delta *graph.Node, masks engine.Nodes) (
	loss *graph.Node, metrics engine.Nodes,
) {
	scope := model.NewScope(s.device.Ops, model.Local, weights)
	return s.task.Loss(scope, Batch{Features: features, Delta: delta, Masks: masks})
}

func masksOf(s *Stepper) tensor.Named { return s.task.Masks(0) }

func allGradients(s *Stepper, loss *graph.Node, weights engine.Nodes) engine.Nodes {
	return gradientsOf(loss, s.learnt(weights, func(string) bool { return true }))
}

// stepGraph gives the graph of a pretraining step in one micro-batch, and the shapes of its inputs. It allocates
// nothing, so it suits any size.
func stepGraph(t *testing.T, d *engine.Device, c config.Settings) (graphBuilder, map[string]shapes.Shape) {
	p, err := augment.New(c)
	require.NoError(t, err)
	task, err := Pretraining(c, p, 0)
	require.NoError(t, err)
	s := &Stepper{device: d, task: task, settings: c, pipeline: p, micro: 1}
	s.spec, err = s.task.Spec(c, p)
	require.NoError(t, err)

	n := c.Views * c.Batch
	inputs := shapesOf(s.spec)
	inputs["pixels"] = shapes.Make(dtypes.Uint8, n, c.Frames, c.Size, c.Size, 3)
	inputs["tau"] = shapes.Make(dtypes.Float32, n, p.Width())
	inputs["delta"] = shapes.Make(dtypes.Float32, n, task.anchors()*p.Width())
	inputs["row"] = shapes.Make(dtypes.Int32, n, 1)
	inputs["label"] = shapes.Make(dtypes.Int32, n, 1)
	return s.lossGraph, inputs
}
