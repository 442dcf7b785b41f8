// The model and the optimiser against float64 PyTorch. bench/golden.py writes the fixture, and describes it.

package train

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/gomlx/gomlx/core/graph"
	"github.com/stretchr/testify/require"

	"cate/internal/augment"
	"cate/internal/config"
	"cate/internal/engine"
	"cate/internal/engine/enginetest"
	"cate/internal/loader"
	"cate/internal/model"
	"cate/internal/safetensors"
	"cate/internal/tensor"
)

const (
	goldenClips    = 12
	goldenSettings = `
frames: 4
size: 32
width: 4
blocks: [2, 1, 1, 1]
hidden: 16
heads: 2
layers: 2
out: 8
max-shift: 15
encode: [crop, time]
dropout: none
batch: 6
norm-group: 6
weight-decay: 0.1`

	tolerance = 2e-4 // of the relative error of any one tensor
)

// golden is the fixture, with a device to repeat it on.
type golden struct {
	tensor.Named
	t        *testing.T
	device   *engine.Device
	settings config.Settings
	pipeline *augment.Pipeline
	batch    *loader.Batch
}

// loadGolden reads the fixture in testdata, or the one that CATE_TEST_GOLDEN names.
func loadGolden(t *testing.T, d *engine.Device) *golden {
	tensors, _, err := safetensors.ReadFile(cmp.Or(os.Getenv("CATE_TEST_GOLDEN"), "testdata/golden.safetensors"))
	require.NoError(t, err)
	g := &golden{Named: tensors, t: t, device: d, settings: config.Small()}
	require.NoError(t, g.settings.Apply("golden", []byte(goldenSettings)))
	g.pipeline, err = augment.New(g.settings)
	require.NoError(t, err)

	const n = goldenClips
	width := g.pipeline.Width()
	g.batch = &loader.Batch{Label: make([]int32, n), Tau: make([]float32, n*width), Delta: make([]float32, n*width)}
	crop, _ := g.pipeline.Span("crop")
	start, _ := g.pipeline.Span("time")
	for i := range n {
		g.batch.Row = append(g.batch.Row, int32(i))
		copy(g.batch.Tau[i*width+crop:], tensors["input.boxes"].Data[4*i:4*i+4])
		g.batch.Tau[i*width+start] = tensors["input.starts"].Data[i]
		for j := range width {
			g.batch.Delta[i*width+j] = g.batch.Tau[i*width+j] - g.batch.Tau[i%(n/2)*width+j]
		}
	}
	return g
}

// weights are those of the network with the real ReLU and pool. No gain is zero, so every weight has a gradient.
func (g *golden) weights() tensor.Named { return engine.Under("real.init.", g.Named) }

// perClip gives values a row for each clip.
func perClip(values []float32) tensor.Tensor {
	return tensor.Tensor{Dims: []int{goldenClips, len(values) / goldenClips}, Data: values}
}

func (g *golden) upload(tensors tensor.Named) engine.Arrays {
	arrays, err := g.device.UploadAll(tensors)
	require.NoError(g.t, err)
	return arrays
}

// evaluate runs a graph once.
func (g *golden) evaluate(in tensor.Named, build func(in engine.Nodes) engine.Nodes) tensor.Named {
	f := g.device.Jit("the test's graph", func(_ *graph.Graph, in engine.Nodes) engine.Nodes { return build(in) })
	out, err := f.Call(g.upload(in))
	require.NoError(g.t, err)
	tensors, err := out.Download()
	require.NoError(g.t, err)
	return tensors
}

// input deals the golden clips out to the stepper's micro-batches, in order.
func (g *golden) input(s *Stepper) Input {
	return inputOf(g.t, s, g.batch, func(micro, of int) (engine.Arrays, error) {
		pixels, tau := rowsOf(g.Named["input.clips"], micro, of), rowsOf(perClip(g.batch.Tau), micro, of)
		return g.device.UploadAll(tensor.Named{"pixels": pixels, "tau": tau})
	})
}

func rowsOf(t tensor.Tensor, part, parts int) tensor.Tensor {
	size := len(t.Data) / parts
	return tensor.Tensor{Dims: append([]int{t.Dims[0] / parts}, t.Dims[1:]...), Data: t.Data[part*size:][:size]}
}

// forward gives the features and the projections.
func (g *golden) forward(norm model.Norm) tensor.Named {
	in := engine.Merge(g.weights(), tensor.Named{"pixels": g.Named["input.clips"], "delta": perClip(g.batch.Delta)})
	return g.evaluate(in, func(in engine.Nodes) engine.Nodes {
		s := model.NewScope(g.device.Ops, norm, in)
		features := model.Encode(s, g.settings.Encoder, model.Unit(in["pixels"]))
		tokens := model.Tokens(s, g.settings.Head, g.pipeline.Encodings(), in["delta"], nil)
		return engine.Nodes{"features": features, "projected": model.Project(s, g.settings.Head, features, tokens)}
	})
}

func norm(t tensor.Tensor) float64 {
	var squares float64
	for _, v := range t.Data {
		squares += float64(v) * float64(v)
	}
	return math.Sqrt(squares)
}

func minus(a, b tensor.Tensor) tensor.Tensor {
	difference := tensor.Tensor{Dims: a.Dims, Data: slices.Clone(a.Data)}
	for i, v := range b.Data {
		difference.Data[i] -= v
	}
	return difference
}

// scaleOf is what a tensor's error is measured against: its own norm, except that a normalisation's gain and bias
// count as one vector. Alone, the gradient of a few biases can be near zero by chance, and head.norm.bias's is zero.
func scaleOf(tensors tensor.Named, name string) float64 {
	layer := strings.TrimSuffix(name, path.Ext(name))
	gain, bias := tensors[layer+".weight"], tensors[layer+".bias"]
	if len(gain.Dims) == 1 && !model.IsStatistic(name) {
		return math.Hypot(norm(gain), norm(bias))
	}
	return norm(tensors[name])
}

// requireEach checks the relative error of each of want's tensors.
func requireEach(t *testing.T, what string, want, got tensor.Named, tolerance float64) {
	t.Helper()
	require.NotEmpty(t, want)
	worst := 0.0
	for name, w := range want {
		require.Len(t, got[name].Data, len(w.Data), name)
		relative := norm(minus(got[name], w)) / scaleOf(want, name)
		require.Less(t, relative, tolerance, "%s: %s", what, name)
		worst = max(worst, relative)
	}
	t.Logf("%s: at worst %.1e", what, worst)
}

func openDevice(t testing.TB, o engine.Options) *engine.Device {
	d, err := engine.Open(o)
	require.NoError(t, err)
	t.Cleanup(d.Close)
	return d
}

// smooth gives a device stand-ins for ReLU and the pool, so that its gradients are continuous.
func smooth(d *engine.Device) *engine.Device {
	d.StandIns.ReLU, d.StandIns.MaxPool = enginetest.SmoothReLU, enginetest.SmoothPool
	return d
}

func skipWithoutGPU(t *testing.T) {
	if len(engine.GPUs()) == 0 || engine.CUDAPlugin() == "" {
		t.Skip("no GPU, or no CUDA plugin")
	}
}

// onEachDevice runs test in float32, with each form that a device may use.
func onEachDevice(t *testing.T, test func(t *testing.T, d *engine.Device)) {
	t.Run("cpu", func(t *testing.T) { test(t, openDevice(t, engine.Options{Device: "cpu"})) })
	t.Run("the forms for tensor cores, on a cpu", func(t *testing.T) {
		d := openDevice(t, engine.Options{Device: "cpu"})
		d.TensorCores = true
		test(t, d)
	})
	t.Run("cuda", func(t *testing.T) {
		skipWithoutGPU(t)
		test(t, openDevice(t, engine.Options{Device: "cuda", Precision: "float32"}))
	})
}

// The real ReLU and pool, on clips and biases that were built to stay clear of their kinks.
func TestGolden(t *testing.T) {
	onEachDevice(t, func(t *testing.T, d *engine.Device) {
		g := loadGolden(t, d)
		want := engine.Under("real.", g.Named)
		outputs := tensor.Named{"features": want["features"], "projected": want["projected"]}
		requireEach(t, "outputs", outputs, g.forward(model.Local), tolerance)
		frozen := tensor.Named{"features": want["frozen_features"]}
		requireEach(t, "frozen features", frozen, g.forward(model.Frozen), tolerance)

		s := pretrainer(t, d, g.settings, g.weights())
		require.ElementsMatch(t, slices.Collect(maps.Keys(g.weights())), weightNames(s))
		got := sumsOf(t, s, g.input(s))
		requireEach(t, "loss", tensor.Named{"loss": want["loss"]}, got, 2e-5)
		requireEach(t, "gradients", engine.Under("grad.", want), got, tolerance)
	})
}

// Each step starts from PyTorch's state, so that no error is carried from one to the next.
func TestGoldenSteps(t *testing.T) {
	onEachDevice(t, func(t *testing.T, d *engine.Device) {
		g := loadGolden(t, smooth(d))
		g.settings.Width = 2
		weights := engine.Under("smooth.init.", g.Named)
		s := pretrainer(t, d, g.settings, weights)
		losses := g.Named["smooth.losses"].Data
		require.Len(t, losses, 10)
		lossRounding := 2e-5 * float64(losses[0]) // the loss falls, but the rounding of its logits does not
		for step, rate := range g.Named["input.rates"].Data {
			loss, gotWeights, gotVelocities := takeStep(t, s, g.input(s), float64(rate))

			want := engine.Under(fmt.Sprintf("smooth.%d.", step), g.Named)
			velocities, statistics := engine.Under("velocity.", want), engine.Under("statistic.", want)
			require.InDelta(t, losses[step], loss, lossRounding, "loss of step %d", step)
			requireEach(t, fmt.Sprint("velocities of step ", step), velocities, gotVelocities, tolerance)
			requireEach(t, fmt.Sprint("statistics of step ", step), statistics, gotWeights, tolerance)
			for name, velocity := range velocities {
				weights[name] = minus(weights[name], velocity)
				rounding := norm(weights[name]) / (1 << 23) // the last bit of every element
				allowed := tolerance*scaleOf(velocities, name) + rounding
				off := norm(minus(gotWeights[name], weights[name]))
				require.Less(t, off, allowed, "weights of step %d: %s", step, name)
			}

			maps.Copy(weights, statistics)
			setState(t, s, weights, velocities)
		}
	})
}

// The tiny golden network magnifies rounding, so in bfloat16 only the features and the loss are held to it.
// PyTorch's own features are 4e-2 off in bfloat16.
func TestGoldenInBFloat16(t *testing.T) {
	for _, device := range []string{"cpu", "cuda"} {
		t.Run(device, func(t *testing.T) {
			if device == "cuda" {
				skipWithoutGPU(t)
			}
			d := openDevice(t, engine.Options{Device: device, Precision: "bfloat16"})
			d.TensorCores = true
			g := loadGolden(t, d)
			features := tensor.Named{"features": g.Named["real.features"]}
			requireEach(t, "bfloat16 features", features, g.forward(model.Local), 6e-2)
			s := pretrainer(t, d, g.settings, g.weights())
			loss, _, _ := takeStep(t, s, g.input(s), 0.002)
			got := tensor.Named{"loss": {Data: []float32{float32(loss)}}}
			requireEach(t, "bfloat16 loss", tensor.Named{"loss": g.Named["real.loss"]}, got, 0.1)
		})
	}
}

// Gradient caching, against one graph that holds all the micro-batches, each with its own batch statistics.
func TestMicroBatchesGiveTheWholeBatchsGradient(t *testing.T) {
	g := loadGolden(t, smooth(openDevice(t, engine.Options{Device: "cpu"})))
	g.settings.NormGroup = 2
	s, weights := pretrainer(t, g.device, g.settings, g.weights()), g.weights()
	in := engine.Merge(weights, tensor.Named{"pixels": g.Named["input.clips"], "delta": perClip(g.batch.Delta)})
	want := g.evaluate(in, func(in engine.Nodes) engine.Nodes {
		var features []*graph.Node
		means := engine.Nodes{}
		for _, group := range graph.Split(model.Unit(in["pixels"]), 0, 3) {
			scope := model.NewScope(g.device.Ops, model.Local, in)
			features = append(features, model.Encode(scope, g.settings.Encoder, group))
			for name, measured := range scope.Statistics {
				means[name] = graph.Add(cmp.Or(means[name], graph.ZerosLike(measured)), graph.DivScalar(measured, 3))
			}
		}
		loss, _ := lossOf(s, in, graph.Concatenate(features, 0), in["delta"], nil)
		return engine.Merge(means, allGradients(s, loss, in))
	})
	requireEach(t, "micro-batches' sums", want, sumsOf(t, s, g.input(s)), tolerance)

	_, after, _ := takeStep(t, s, g.input(s), 0)
	const name = "encoder.blocks.0.norm.running_var"
	updatedOnce := 0.9*weights[name].Data[0] + 0.1*want[name].Data[0]
	require.InEpsilon(t, updatedOnce, after[name].Data[0], 1e-4)
}
