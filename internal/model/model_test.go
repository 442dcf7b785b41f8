package model

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/gomlx/core/graph"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/stat"

	"cate/internal/config"
	"cate/internal/engine"
	"cate/internal/tensor"
)

// onCPU runs a graph.
func onCPU(t *testing.T, in tensor.Named, build func(s Scope, in engine.Nodes) engine.Nodes) tensor.Named {
	d, err := engine.Open(engine.Options{Device: "cpu"})
	require.NoError(t, err)
	defer d.Close()
	arrays, err := d.UploadAll(in)
	require.NoError(t, err)
	function := d.Jit("test", func(_ *graph.Graph, in engine.Nodes) engine.Nodes {
		return build(NewScope(d.Ops, Local, in), in)
	})
	arrays, err = function.Call(arrays)
	require.NoError(t, err)
	out, err := arrays.Download()
	require.NoError(t, err)
	return out
}

func noise(mean float64, rows, cols int) tensor.Tensor {
	r, t := rand.New(rand.NewPCG(uint64(rows), uint64(cols))), tensor.Tensor{Dims: []int{rows, cols}}
	for range rows * cols {
		t.Data = append(t.Data, float32(mean+r.NormFloat64()))
	}
	return t
}

func TestThePapersEncoders(t *testing.T) {
	video, err := config.Preset("kinetics")
	require.NoError(t, err)
	spec, err := EncoderSpec(video)
	require.NoError(t, err)
	require.Equal(t, 31_634_496, spec.Parameters())

	image, err := config.Preset("clevr")
	require.NoError(t, err)
	spec, err = EncoderSpec(image)
	require.NoError(t, err)
	require.Equal(t, 23_508_032, spec.Parameters(), "ResNet-50 without its classifier")
}

func TestTheFrozenBatchSuitsTheModel(t *testing.T) {
	d := &engine.Device{Ops: engine.Ops{DType: dtypes.Float32}, Memory: 16 << 30, Cores: 16}
	for preset, want := range map[string]int{"fast": 64, "small": 64, "clevr": 32, "kinetics": 2} {
		s, err := config.Preset(preset)
		require.NoError(t, err)
		batch, err := frozenBatch(d, s)
		require.NoError(t, err)
		require.Equal(t, want, batch, preset)
	}

	d.Cores = 2
	s, err := config.Preset("clevr")
	require.NoError(t, err)
	batch, err := frozenBatch(d, s)
	require.NoError(t, err)
	require.Equal(t, 8, batch, "which keeps so few cores busy")
}

func TestMotionSubtractsAShareOfTheFrameBefore(t *testing.T) {
	stressed := func(frames ...float32) tensor.Tensor {
		in := tensor.Named{"clips": {Dims: []int{2, len(frames) / 2, 1, 1, 1}, Data: frames}}
		return onCPU(t, in, func(_ Scope, in engine.Nodes) engine.Nodes {
			return engine.Nodes{"out": stressMotion(in["clips"], 0.75)}
		})["out"]
	}
	want := tensor.Tensor{Dims: []int{2, 2, 1, 1, 1}, Data: []float32{5, -6, 1, 1}}
	require.Equal(t, want, stressed(4, 8, 0, 4, 4, 4))
	require.Equal(t, []float32{1, 2}, stressed(4, 8).Data, "a still image is like a video that does not move")
}

func TestMotionIsPartOfAModelsID(t *testing.T) {
	plain, moving := File{Settings: config.Small()}, File{Settings: config.Small()}
	moving.Settings.Motion = 0.9
	require.NotEqual(t, plain.ID(), moving.ID())
}

// The plain form computes the product and then its moments, here in float64.
func TestMomentsOfAProductSurviveALargeMean(t *testing.T) {
	const rows, in, out = 4096, 8, 16
	for _, c := range []struct {
		dtype           dtypes.DType
		mean, tolerance float64
	}{
		{dtypes.Float32, 0, 1e-5},
		{dtypes.Float32, 1000, 1e-4},
		{dtypes.BFloat16, 16, 2e-3}, // beyond this, bfloat16 cannot hold the spread itself
	} {
		w := noise(0, in, out)
		inputs := tensor.Named{"x": noise(c.mean, rows, in), "w": w}
		got := onCPU(t, inputs, func(s Scope, in engine.Nodes) engine.Nodes {
			x := graph.ConvertDType(in["x"], c.dtype)
			m := s.momentsOfProduct(x, in["w"])
			return engine.Nodes{"x": engine.Float32(x), "mean": m.mean, "variance": m.variance}
		})
		for j := range out {
			z := make([]float64, rows)
			for i, x := range got["x"].Data {
				z[i/in] += float64(x) * float64(w.Data[i%in*out+j])
			}
			mean, variance := stat.PopMeanVariance(z, nil)
			require.InDelta(t, mean, got["mean"].Data[j], 1e-5*(1+c.mean), c)
			require.InEpsilon(t, variance, got["variance"].Data[j], c.tolerance, c)
		}
	}
}

func TestInfoNCE(t *testing.T) {
	const videos, width = 5, 6
	infoNCE := func(z tensor.Tensor) (loss, accuracy float64) {
		out := onCPU(t, tensor.Named{"z": z}, func(_ Scope, in engine.Nodes) engine.Nodes {
			loss, accuracy := InfoNCE(in["z"], 0.5)
			return engine.Nodes{"loss": loss, "accuracy": accuracy}
		})
		return float64(out["loss"].Data[0]), float64(out["accuracy"].Data[0])
	}

	alike := tensor.Tensor{Dims: []int{2 * videos, width}, Data: slices.Repeat([]float32{3}, 2*videos*width)}
	loss, _ := infoNCE(alike)
	require.InDelta(t, Chance(videos), loss, 1e-5, "all views alike")

	apart := tensor.Tensor{Dims: []int{2 * videos, width}, Data: make([]float32, 2*videos*width)}
	for i := range 2 * videos {
		apart.Data[i*width+i%videos] = float32(1 + i)
	}
	loss, accuracy := infoNCE(apart)
	want := 2 * math.Log(1+(2*videos-2)*math.Exp(-2))
	require.InDelta(t, want, loss, 1e-5, "partners alike, and all others orthogonal")
	require.InDelta(t, 100, accuracy, 1e-4)
}

func TestSpreadIsZeroAtCollapse(t *testing.T) {
	in := tensor.Named{
		"collapsed": {Dims: []int{2, 2}, Data: []float32{1, 2, 2, 4}},
		"opposed":   {Dims: []int{2, 2}, Data: []float32{3, 0, -1, 0}},
	}
	out := onCPU(t, in, func(_ Scope, in engine.Nodes) engine.Nodes {
		return engine.Nodes{"collapsed": Spread(in["collapsed"]), "opposed": Spread(in["opposed"])}
	})
	require.InDelta(t, 0, out["collapsed"].Data[0], 1e-6)
	require.InDelta(t, 1, out["opposed"].Data[0], 1e-6)
}

func TestEachHeadOfTable1(t *testing.T) {
	const features = 10
	h := config.Head{Hidden: 4, Heads: 2, Layers: 1, Out: 3}
	transformer := h.Hidden + (features+1)*h.Hidden + 12*h.Hidden*h.Hidden + 13*h.Hidden + 2*h.Hidden
	for kind, parameters := range map[config.HeadKind]int{
		config.Linear:         features * h.Out,
		config.MLP:            2*(features+2)*features + features*h.Out,
		config.Transformer:    transformer + h.Hidden*h.Out,
		config.TransformerMLP: transformer + (h.Hidden+2)*features + (features+2)*features + features*h.Out,
	} {
		h.Kind = kind
		spec, err := Declare(func(s Scope, zeros func(...int) *graph.Node) *graph.Node {
			return Project(s, h, zeros(4, features), nil)
		})
		require.NoError(t, err)
		require.Equal(t, parameters, spec.Parameters(), kind)

		in := engine.Merge(spec.Init(1), tensor.Named{"x": noise(0, 64, features)})
		z := onCPU(t, in, func(s Scope, in engine.Nodes) engine.Nodes {
			return engine.Nodes{"variance": graph.ReduceVariance(Project(s, h, in["x"], nil), 0)}
		})
		require.InDeltaSlice(t, []float32{1, 1, 1}, z["variance"].Data, 0.05, "%s ends in batch norm", kind)
	}
}
