package train

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"testing"

	"github.com/gomlx/gomlx/core/graph"
	"github.com/stretchr/testify/require"

	"cate/internal/augment"
	"cate/internal/config"
	"cate/internal/engine"
	"cate/internal/loader"
	"cate/internal/model"
	"cate/internal/safetensors"
	"cate/internal/tensor"
)

// golden is what bench/golden.py computed in PyTorch, in float64.
type golden struct {
	tensor.Named
	t        *testing.T
	device   *engine.Device
	settings config.Settings
	pipeline *augment.Pipeline
	clips    tensor.Tensor // [N, T, H, W, 3]
	batch    *loader.Batch
}

func loadGolden(t *testing.T, d *engine.Device) *golden {
	tensors, _, err := safetensors.ReadFile("testdata/golden.safetensors")
	require.NoError(t, err)
	g := &golden{Named: tensors, t: t, device: d, settings: config.Small()}
	require.NoError(t, g.settings.Apply("golden", []byte(`{frames: 4, size: 32, width: 4, blocks: [2, 1, 1, 1], hidden: 16, heads: 2,
		layers: 2, out: 8, max-shift: 15, encode: [crop, time], dropout: none, batch: 6, norm-group: 6}`)))
	g.pipeline, err = augment.New(g.settings)
	require.NoError(t, err)

	const n, pixels = 12, 4 * 32 * 32
	width := g.pipeline.Width()
	g.clips = tensor.Tensor{Dims: []int{n, 4, 32, 32, 3}, Data: make([]float32, n*pixels*3)}
	for i := range g.clips.Data {
		g.clips.Data[i] = tensors["input.clips"].Data[(i/(3*pixels)*3+i%3)*pixels+i/3%pixels]
	}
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

func (g *golden) upload(tensors tensor.Named) engine.Arrays {
	arrays, err := g.device.UploadAll(tensors)
	require.NoError(g.t, err)
	return arrays
}

func (g *golden) download(arrays engine.Arrays, err error) tensor.Named {
	require.NoError(g.t, err)
	tensors, err := arrays.Download()
	require.NoError(g.t, err)
	return tensors
}

func (g *golden) stepper(settings config.Settings) *Stepper {
	s, err := NewStepper(g.device, Pretraining(settings, g.pipeline, 0), settings, g.pipeline, engine.Under("init.", g.Named))
	require.NoError(g.t, err)
	require.ElementsMatch(g.t, slices.Collect(maps.Keys(engine.Under("init.", g.Named))), slices.Collect(maps.Keys(s.spec)))
	return s
}

// input deals the golden clips out to the stepper's micro-batches, in order.
func (g *golden) input(s *Stepper) Input {
	batch, err := s.uploadBatch(g.batch)
	require.NoError(g.t, err)
	calls := 0
	return Input{Batch: batch, NextClips: func() (engine.Arrays, error) {
		i := calls % (s.micro + s.repeats()) % s.micro
		calls++
		return g.upload(tensor.Named{
			"pixels": rowsOf(g.clips, i, s.micro),
			"tau":    rowsOf(tensor.Tensor{Dims: []int{12, g.pipeline.Width()}, Data: g.batch.Tau}, i, s.micro),
		}), nil
	}}
}

func rowsOf(t tensor.Tensor, part, parts int) tensor.Tensor {
	size := len(t.Data) / parts
	return tensor.Tensor{Dims: append([]int{t.Dims[0] / parts}, t.Dims[1:]...), Data: t.Data[part*size:][:size]}
}

// forward gives the features and the projections.
func (g *golden) forward(weights tensor.Named, norm model.Norm) tensor.Named {
	in := engine.Merge(weights, tensor.Named{"pixels": g.clips, "delta": {Dims: []int{12, g.pipeline.Width()}, Data: g.batch.Delta}})
	return g.download(g.device.Jit("forward", func(_ *graph.Graph, in engine.Nodes) engine.Nodes {
		s := model.NewScope(g.device.Ops, norm, in)
		features := model.Encode(s, g.settings.Encoder, model.Unit(in["pixels"]))
		tokens := model.Tokens(s, g.settings.Head, g.pipeline.Encodings(), in["delta"], nil)
		return engine.Nodes{"features": features, "projected": model.Project(s, g.settings.Head, features, tokens)}
	}).Call(g.upload(in)))
}

// distance is |got − want| / |want|, with all of want's tensors taken as one vector.
func distance(t *testing.T, want, got tensor.Named) float64 {
	var difference, norm float64
	for name, w := range want {
		require.Len(t, got[name].Data, len(w.Data), name)
		for i, v := range w.Data {
			difference, norm = difference+math.Pow(float64(v-got[name].Data[i]), 2), norm+math.Pow(float64(v), 2)
		}
	}
	return math.Sqrt(difference / norm)
}

// requireEach checks each of want's tensors on its own, but for one whose gradient is zero in exact arithmetic.
func requireEach(t *testing.T, what string, want, got tensor.Named, tolerance float64) {
	require.NotEmpty(t, want)
	worst := 0.0
	for name, w := range want {
		if name != "head.norm.bias" {
			d := distance(t, tensor.Named{name: w}, got)
			require.Less(t, d, tolerance, "%s of %s", what, name)
			worst = max(worst, d)
		}
	}
	t.Logf("%s: at worst %.1e", what, worst)
}

func openDevice(t testing.TB, o engine.Options) *engine.Device {
	d, err := engine.Open(o)
	require.NoError(t, err)
	t.Cleanup(d.Close)
	return d
}

func TestGolden(t *testing.T) {
	t.Run("cpu", func(t *testing.T) { checkGolden(t, openDevice(t, engine.Options{Device: "cpu"})) })
	t.Run("the forms for tensor cores, on a cpu", func(t *testing.T) {
		d := openDevice(t, engine.Options{Device: "cpu"})
		d.TensorCores = true
		checkGolden(t, d)
	})
	t.Run("cuda", func(t *testing.T) {
		skipWithoutGPU(t)
		checkGolden(t, openDevice(t, engine.Options{Device: "cuda", Precision: "float32"}))
	})
}

func skipWithoutGPU(t *testing.T) {
	if len(engine.GPUs()) == 0 || engine.CUDAPlugin() == "" {
		t.Skip("no GPU, or no CUDA plugin")
	}
}

func checkGolden(t *testing.T, d *engine.Device) {
	g := loadGolden(t, d)
	initial := engine.Under("init.", g.Named)
	requireEach(t, "outputs", tensor.Named{"features": g.Named["features"], "projected": g.Named["projected"]}, g.forward(initial, model.Local), 2e-4)

	s := g.stepper(g.settings)
	gradients := engine.Under("grad.", g.Named)
	requireEach(t, "gradient", gradients, engine.Under(sumOf, g.download(s.sums(g.input(s)))), 2e-4)

	heavy := g.settings
	heavy.WeightDecay = 0.5
	h := g.stepper(heavy)
	given := g.upload(engine.Merge(engine.Prefixed(sumOf, gradients), tensor.Named{"rate": {Data: []float32{2}}}))
	updates := g.download(h.update.Call(engine.Merge(h.state, given)))
	for name := range gradients {
		for i, was := range initial[name].Data {
			updates[name].Data[i] -= was
		}
	}
	requireEach(t, "LARS update", engine.Under("update.", g.Named), updates, 2e-4)

	final := engine.Under("final.", g.Named)
	requireEach(t, "frozen features", tensor.Named{"features": g.Named["eval_features"]}, g.forward(final, model.Frozen), 2e-4)
	g.checkTenSteps(final)
}

// In the third step, one ReLU's input is 1.5e-7 from zero. Float32 rounding decides its side, and from the wrong one
// the weights end 4e-3 away; PyTorch does so too, in a fifth of runs, when its input is nudged in the last bit.
// So where this machine's rounding takes the wrong side, the run is repeated with nudged weights.
func (g *golden) checkTenSteps(final tensor.Named) {
	for attempt := range 20 {
		s := g.stepper(g.settings)
		var losses []float32
		for range 10 {
			metrics, err := s.Step(g.input(s), 0.002)
			require.NoError(g.t, err)
			losses = append(losses, float32(metrics["loss"]))
		}
		require.InEpsilonSlice(g.t, g.Named["losses"].Data[:3], losses[:3], 2e-5, "before the fork, every run agrees")
		state, err := s.State()
		require.NoError(g.t, err)
		ofLosses := distance(g.t, tensor.Named{"losses": g.Named["losses"]}, tensor.Named{"losses": {Data: losses}})
		ofWeights := distance(g.t, final, state)
		g.t.Logf("ten steps, nudged %d times: losses %.1e, weights %.1e", attempt, ofLosses, ofWeights)
		if ofLosses < 1e-2 && ofWeights < 2e-3 {
			return
		}
		require.Less(g.t, ofWeights, 1e-2, "further off than the fork explains")
		for _, name := range slices.Sorted(maps.Keys(s.spec)) {
			r, data := augment.Rand(0, name, attempt), g.Named["init."+name].Data
			for i := range data {
				data[i] *= 1 + float32(r.IntN(3)-1)/(1<<23)
			}
		}
	}
	g.t.Fatal("no run followed the golden one")
}

// The tiny golden network magnifies rounding, so in bfloat16 only the features and the first loss are held to it.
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
			requireEach(t, "outputs", tensor.Named{"features": g.Named["features"]}, g.forward(engine.Under("init.", g.Named), model.Local), 6e-2)
			s := g.stepper(g.settings)
			metrics, err := s.Step(g.input(s), 0.002)
			require.NoError(t, err)
			require.InEpsilon(t, g.Named["losses"].Data[0], metrics["loss"], 0.1)
		})
	}
}

// Gradient caching, against one graph that holds all the micro-batches, each with its own batch statistics.
func TestMicroBatchesGiveTheWholeBatchsGradient(t *testing.T) {
	g := loadGolden(t, openDevice(t, engine.Options{Device: "cpu"}))
	g.settings.NormGroup = 2
	s := g.stepper(g.settings)
	in := engine.Merge(s.state, g.input(s).Batch, g.upload(tensor.Named{"pixels": g.clips}))
	want := g.download(g.device.Jit("whole", func(_ *graph.Graph, in engine.Nodes) engine.Nodes {
		var features []*graph.Node
		means := engine.Nodes{}
		for _, group := range graph.Split(model.Unit(in["pixels"]), 0, 3) {
			scope := model.NewScope(g.device.Ops, model.Local, in)
			features = append(features, model.Encode(scope, g.settings.Encoder, group))
			for name, measured := range scope.Statistics {
				means[name] = graph.Add(cmp.Or(means[name], graph.ZerosLike(measured)), graph.DivScalar(measured, 3))
			}
		}
		loss, _ := s.task.loss(model.NewScope(g.device.Ops, model.Local, in), rows{features: graph.Concatenate(features, 0), delta: in["delta"]})
		return engine.Merge(means, gradientsOf(loss, s.learnt(in, func(string) bool { return true })))
	}).Call(in))
	requireEach(t, "sum", want, engine.Under(sumOf, g.download(s.sums(g.input(s)))), 2e-4)

	_, err := s.Step(g.input(s), 0)
	require.NoError(t, err)
	state, err := s.State()
	require.NoError(t, err)
	const name = "encoder.blocks.0.norm.running_mean"
	require.InEpsilon(t, 0.1*want[name].Data[0], state[name].Data[0], 1e-4, "running statistics are updated once")
}
