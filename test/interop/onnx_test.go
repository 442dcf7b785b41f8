// Graphs that have no ONNX code of their own, in ONNX Runtime against cate's engine.

package interop_test

import (
	"io"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/gomlx/core/graph"
	"github.com/stretchr/testify/require"

	"cate/internal/config"
	"cate/internal/disk"
	"cate/internal/engine"
	"cate/internal/engine/enginetest"
	"cate/internal/exchange"
	"cate/internal/measure"
	"cate/internal/model"
	"cate/internal/model/modeltest"
	"cate/internal/onnx"
	"cate/internal/safetensors"
	"cate/internal/tensor"
)

func init() {
	width := func(e config.Encoder) int { return e.Width }
	model.Register(model.Architecture{Name: "tokens", Maps: tokens, Features: width})
}

// tokens is a transformer over the patches of all frames. Its one map is what the class token becomes.
func tokens(s model.Scope, e config.Encoder, clips model.Map) []model.Map {
	const patch, heads = 4, 2
	n := clips.N
	squares := graph.Reshape(clips.Rows, -1, patch, clips.W/patch, patch, 3)
	patches := graph.Reshape(graph.Transpose(squares, 1, 2), -1, patch*patch*3)
	tokens := graph.Reshape(s.In("embed").Linear(patches, e.Width), n, -1, e.Width)
	class := graph.BroadcastToDims(s.Param("class", model.Normal(1), 1, 1, e.Width), n, 1, e.Width)
	tokens = graph.Concatenate([]*graph.Node{class, tokens}, 1)
	tokens = graph.Add(tokens, s.Param("places", model.Normal(1), 1, tokens.Shape().Dim(1), e.Width))

	x := graph.Reshape(tokens, -1, e.Width)
	for i := range 2 {
		layer := s.In("layers", i)
		x = graph.Add(x, layer.In("attention").Attention(layer.In("norm1").LayerNorm(x), n, heads))
		wide := layer.In("linear1").Linear(layer.In("norm2").LayerNorm(x), 4*e.Width)
		x = graph.Add(x, layer.In("linear2").Linear(model.GELU(wide), e.Width))
	}
	class = graph.SliceAxis(graph.Reshape(x, n, -1, e.Width), 1, graph.AxisElem(0))
	return []model.Map{{Rows: graph.Reshape(class, n, e.Width), N: n, T: 1, H: 1, W: 1}}
}

// randomCase writes two clips of noise, as publish.py would.
func randomCase(t *testing.T, c config.Clip) (sample, tensor.Tensor) {
	s := sample{folder: t.TempDir(), pixels: make([]byte, 2*c.Frames*c.Size*c.Size*3)}
	_, _ = rand.NewChaCha8([32]byte{}).Read(s.pixels)
	return s, s.save(t, c)
}

func (s sample) save(t *testing.T, c config.Clip) tensor.Tensor {
	pixels := tensor.Tensor{Dims: model.ClipDims(c, len(s.pixels)/c.ClipBytes())}
	for _, v := range s.pixels {
		pixels.Data = append(pixels.Data, float32(v))
	}
	write := func(w io.Writer) error { return safetensors.Write(w, tensor.Named{"pixels": pixels}, nil) }
	require.NoError(t, disk.Write(s.casePath(), write))
	return pixels
}

// seasoned has no gain, bias or statistic at its first value, so that every layer counts.
func seasoned(t *testing.T, s config.Settings) *model.File {
	spec, err := model.EncoderSpec(s)
	require.NoError(t, err)
	weights, r := spec.Init(1), rand.New(rand.NewPCG(1, 2))
	for _, name := range slices.Sorted(maps.Keys(weights)) {
		if w := weights[name]; len(w.Dims) == 1 {
			for i := range w.Data {
				w.Data[i] += 0.1 + r.Float32()/2
			}
		}
	}
	return &model.File{Settings: s, Weights: weights}
}

func addBackbone(t *testing.T, s *config.Settings, size, ownSize int) {
	s.Backbone = config.BackboneOf(modeltest.Published(t, 1).Settings, "tiny")
	s.Size, s.Backbone.OwnSize = size, ownSize
}

func TestEachArchitectureInONNXRuntime(t *testing.T) {
	for name, change := range map[string]func(*config.Settings){
		"resnet":           func(*config.Settings) {},
		"resnet, odd size": func(s *config.Settings) { s.Size, s.Motion, s.Blocks = 37, 0, []int{2, 1, 2, 1} },
		"resnet, 2D":       func(s *config.Settings) { s.Frames, s.Temporal = 1, false },
		"tokens":           func(s *config.Settings) { s.Architecture, s.Size = "tokens", 12 },
		"two-stream":       func(s *config.Settings) { s.Architecture, s.Motion, s.Frames = config.TwoStream, 0, 5 },
		"two-stream, odd size": func(s *config.Settings) {
			s.Architecture, s.Motion, s.Size, s.Blocks = config.TwoStream, 0, 37, []int{2, 1, 2, 1}
		},
		"with a backbone":           func(s *config.Settings) { addBackbone(t, s, 40, 20) },
		"with a backbone, odd size": func(s *config.Settings) { addBackbone(t, s, 72, 20) },
		"adapter": func(s *config.Settings) {
			s.Architecture, s.Motion = config.Adapter, 0
			addBackbone(t, s, 32, 0)
		},
		"two-stream, 2D": func(s *config.Settings) {
			s.Architecture, s.Motion, s.Size, s.Frames, s.Temporal = config.TwoStream, 0, 8, 1, false
		},
	} {
		t.Run(name, func(t *testing.T) {
			settings := config.Fast()
			settings.Frames, settings.Width, settings.Std = 4, 8, []float64{0.2, 0.25, 0.3}
			change(&settings)
			f := seasoned(t, settings)
			s, _ := randomCase(t, settings.Clip)
			require.NoError(t, f.Save(s.path(model.FileName)))
			features := encode(t, s.folder, s.pixels)
			probabilities := addClassifier(f, features)

			exported := s.path("model.onnx")
			require.NoError(t, disk.Write(exported, func(w io.Writer) error { return exchange.WriteONNX(w, f) }))
			requireONNX(t, exported, s, map[string][]float32{"features": features, "probabilities": probabilities})
		})
	}
}

// descriptions takes each clip as a video of its own.
func descriptions(t *testing.T, f *model.File, pixels []byte) measure.Matrix {
	device, err := engine.Open(engine.Options{Device: "cpu", Precision: "float32"})
	require.NoError(t, err)
	defer device.Close()
	encoder, err := model.Freeze(device, f)
	require.NoError(t, err)
	defer encoder.Free()
	pooling := encoder.Pooling()
	x := measure.EmptyMatrix(2, pooling.Grids.PerVideo())
	for clip := range slices.Chunk(pixels, encoder.ClipBytes()) {
		pooled, err := pooling.Features(clip)
		require.NoError(t, err)
		description, err := pooling.Describe(pooled, []float32{0, 1})
		require.NoError(t, err)
		x.Append(description)
	}
	return x
}

// The first clip is near the classifier's centre. The second is far from it, and so is shortened.
func TestAClassifierOfDescriptionsInONNXRuntime(t *testing.T) {
	settings := config.Flow()
	settings.Frames, settings.Width = 7, 4
	addBackbone(t, &settings, 64, 32)
	f := seasoned(t, settings)
	s, _ := randomCase(t, settings.Clip)
	x, r := descriptions(t, f, s.pixels), rand.New(rand.NewPCG(enginetest.Seed(t), 0))

	c := measure.Classifier{Weight: measure.NewMatrix(3, x.Cols), Standard: &measure.Standard{}}
	var squares float64
	for j, v := range x.Row(0) {
		step := x.Row(1)[j] - v
		c.Standard.Centre = append(c.Standard.Centre, v+0.2*step)
		squares += float64(step * step)
	}
	for range x.Cols {
		c.Standard.Gain = append(c.Standard.Gain, float32((2+r.Float64())/math.Sqrt(squares)))
	}
	for i := range c.Weight.Data {
		c.Weight.Data[i] = float32(r.NormFloat64())
	}
	f.Classes, f.Readout = []string{"sit", "stand", "walk"}, &model.Readout{Windows: 1, Ticks: 1}
	f.Weights["classifier.weight"] = tensor.Tensor{Dims: []int{3, x.Cols}, Data: c.Weight.Data}
	f.Weights["classifier.centre"] = tensor.Tensor{Dims: []int{x.Cols}, Data: c.Standard.Centre}
	f.Weights["classifier.gain"] = tensor.Tensor{Dims: []int{x.Cols}, Data: c.Standard.Gain}

	for name, bias := range map[string][]float32{
		"doubted": {0.5, 0, -0.5}, "a stranger": {-20, -30, -25}, "a class with no example": {3, -1e30, 2},
	} {
		t.Run(name, func(t *testing.T) {
			c.Bias, f.Weights["classifier.bias"] = bias, tensor.Tensor{Dims: []int{3}, Data: bias}
			want, err := c.Probabilities(x)
			require.NoError(t, err)
			exported := s.path("model.onnx")
			require.NoError(t, disk.Write(exported, func(w io.Writer) error { return exchange.WriteONNX(w, f) }))
			requireONNX(t, exported, s, map[string][]float32{"probabilities": want.Data})
		})
	}
}

// operations uses each translation on clips [N, 3, 2, 6, 6] in [0, 1]. Every result starts with the batch's axis.
func operations(in engine.Nodes) engine.Nodes {
	x := graph.Reshape(in["clips"], -1, 6, 6, 6)
	y := graph.Transpose(x, 1, 2)
	scalar := func(v float64) *graph.Node { return graph.Scalar(x.Graph(), dtypes.Float32, v) }
	above, below := graph.GreaterThan(x, y), graph.LessThan(x, scalar(0.5))
	all, none := graph.AxisRange(), graph.PadAxis{}
	out := engine.Nodes{
		"round":     graph.Add(graph.Floor(graph.MulScalar(x, 3.1)), graph.Ceil(graph.MulScalar(y, 3.1))),
		"where":     graph.Where(above, x, scalar(2)),
		"clamp":     graph.Clamp(scalar(0.25), x, scalar(0.5)),
		"integers":  graph.AddScalar(graph.ConvertDType(graph.MulScalar(x, 3.1), dtypes.Int32), 1),
		"and":       graph.LogicalAnd(above, graph.LogicalNot(below)),
		"or":        graph.LogicalOr(above, below),
		"least":     graph.ReduceMin(x, 2),
		"greatest":  graph.ReduceMax(x, 1, 3),
		"slice":     graph.Slice(x, all, graph.AxisRange(1, 6).Stride(2), graph.AxisElem(4), all),
		"pad":       graph.Pad(x, scalar(2), none, graph.PadAxis{Start: 1}, none, graph.PadAxis{End: 2}),
		"broadcast": graph.BroadcastToDims(graph.Reshape(x, -1, 1, 3), x.Shape().Size()/3, 2, 3),
		"product":   graph.Einsum("nabc,ncda->ndb", x, y),
		"pool":      graph.MaxPool(x).Window(2).Done(),
		"groups":    graph.Convolve(x, in["kernel"]).ChannelGroupCount(2).Dilations(2).PadSame().Done(),
		"space and time": graph.Convolve(graph.Transpose(in["clips"], 1, 4), graph.ExpandAxes(in["kernel"], 0)).
			StridePerAxis(1, 1, 2).PaddingPerDim([][2]int{{0, 0}, {1, 0}, {0, 1}}).Done(),
	}
	for name, f := range map[string]func(*graph.Node) *graph.Node{
		"abs": graph.Abs, "cos": graph.Cos, "erf": graph.Erf, "exp": graph.Exp, "logistic": graph.Logistic,
		"neg": graph.Neg, "sign": graph.Sign, "sin": graph.Sin, "tanh": graph.Tanh,
	} {
		out[name] = f(graph.AddScalar(x, -0.5))
	}
	for name, f := range map[string]func(*graph.Node) *graph.Node{
		"log": graph.Log, "rsqrt": graph.Rsqrt, "sqrt": graph.Sqrt,
	} {
		out[name] = f(graph.OnePlus(x))
	}
	for name, f := range map[string]func(x, y *graph.Node) *graph.Node{
		"max": graph.Max, "min": graph.Min, "pow": graph.Pow, "==": graph.Equal, "!=": graph.NotEqual,
		">": graph.GreaterThan, ">=": graph.GreaterOrEqual, "<": graph.LessThan, "<=": graph.LessOrEqual,
	} {
		out[name] = f(x, y)
	}
	for name, result := range out {
		out[name] = engine.Float32(result)
	}
	return out
}

func TestEachOperationInONNXRuntime(t *testing.T) {
	s, pixels := randomCase(t, config.Clip{Frames: 2, Size: 6})
	weights := tensor.Named{"kernel": {Dims: []int{3, 3, 3, 4}, Data: slices.Clone(pixels.Data[:3*3*3*4])}}
	for i := range weights["kernel"].Data {
		weights["kernel"].Data[i] /= 255
	}

	device, err := engine.Open(engine.Options{Device: "cpu", Precision: "float32"})
	require.NoError(t, err)
	defer device.Close()
	arrays, err := device.UploadAll(engine.Merge(weights, tensor.Named{"pixels": pixels}))
	require.NoError(t, err)
	function := device.Jit("operations", func(_ *graph.Graph, in engine.Nodes) engine.Nodes {
		in["clips"] = graph.TransposeAllAxes(graph.DivScalar(in["pixels"], 255), 0, 4, 1, 2, 3)
		return operations(in)
	})
	arrays, err = function.Call(arrays)
	require.NoError(t, err)
	results, err := arrays.Download()
	require.NoError(t, err)

	network := onnx.Network{
		Inputs: []onnx.Input{{Name: "clips", Dims: []int{3, 2, 6, 6}}}, Weights: weights, Build: operations,
	}
	want := map[string][]float32{}
	for name, result := range results {
		network.Outputs = append(network.Outputs, name)
		want[name] = result.Data
	}
	exported := s.path("operations.onnx")
	require.NoError(t, disk.Write(exported, func(w io.Writer) error { return onnx.Write(w, network, nil) }))
	requireONNX(t, exported, s, want)
}

// requireONNX runs a model on batches of several sizes, which repeat the sample's two clips in turn. want has each
// output for those two.
func requireONNX(t *testing.T, path string, s sample, want map[string][]float32) {
	t.Helper()
	batches := consume[map[int]map[string][]float32](t, "onnxruntime", path, s.casePath(), "1", "2", "5")
	require.Len(t, batches, 3)
	for name, two := range want {
		t.Run(name, func(t *testing.T) {
			for size, got := range batches {
				requireSame(t, slices.Repeat(two, size)[:size*len(two)/2], got[name])
			}
		})
	}
}
