// The fused loops against GoMLX's own kernels, on the real encoder at awkward shapes. The ReLUs and the pool are the
// real ones, and the inputs are built to stay clear of their kinks.

package engine_test

import (
	"flag"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/gomlx/gomlx/core/autodiff"
	"github.com/gomlx/gomlx/core/graph"
	"github.com/stretchr/testify/require"

	"cate/internal/config"
	"cate/internal/engine"
	"cate/internal/engine/enginetest"
	"cate/internal/engine/kernel"
	"cate/internal/model"
	"cate/internal/tensor"
)

var encoders = flag.Int("encoders", 3, "random encoders to try, after the chosen ones")

type trial struct {
	config.Encoder
	clips, frames, size, workers int
	norm                         model.Norm
	gradients                    bool
}

func resNet(width int, blocks ...int) config.Encoder {
	e := config.Small().Encoder
	e.Width, e.Blocks = width, blocks
	return e
}

// chosenTrials reach every fused form, whatever the seed.
var chosenTrials = []trial{
	{Encoder: resNet(16, 2, 1, 1, 1), clips: 2, frames: 8, size: 64, workers: 3, norm: model.Local, gradients: true},
	{Encoder: resNet(16, 2, 1, 1, 1), clips: 2, frames: 8, size: 64, workers: 7, norm: model.Frozen},
	{Encoder: resNet(3, 1, 1, 2, 1), clips: 1, frames: 5, size: 33, workers: 1, norm: model.Local, gradients: true},
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func randomTrial(r *rand.Rand) trial {
	c := trial{
		Encoder: resNet(pick(r, 1, 2, 3, 4, 8, 12, 16, 24), pick(r, 1, 2), 1, pick(r, 1, 2), 1),
		clips:   pick(r, 1, 2, 3),
		frames:  pick(r, 1, 2, 3, 4, 5, 7),
		size:    pick(r, 8, 17, 33, 64, 100, 112),
		workers: pick(r, 1, 3, 7, 64),
		norm:    pick(r, model.Frozen, model.Local),
	}
	c.Temporal = r.IntN(4) > 0
	c.Mean = []float64{0, pick(r, 0, 0, 0.5), 0}
	c.gradients = c.norm == model.Local || r.IntN(2) == 0

	// The statistics of a handful of rows magnify rounding without bound, so such a shape gets frozen ones.
	lastSide := (c.size + 31) / 32
	if c.clips*c.frames*lastSide*lastSide < 8 {
		c.norm = model.Frozen
	}
	return c
}

// inputs moves gains, biases and statistics off their first values, which would hide whole branches.
func (c trial) inputs(t *testing.T, r *rand.Rand) (weights tensor.Named, pixels []byte) {
	clip := config.Clip{Frames: c.frames, Size: c.size}
	spec, err := model.EncoderSpec(config.Settings{Clip: clip, Encoder: c.Encoder})
	require.NoError(t, err)
	weights = spec.Init(r.Uint64())
	for _, name := range slices.Sorted(maps.Keys(weights)) {
		if len(weights[name].Dims) > 1 {
			continue
		}
		for i := range weights[name].Data {
			weights[name].Data[i] = drawVectorElement(r, name)
		}
	}
	for range c.clips * c.frames * c.size * c.size * 3 {
		pixels = append(pixels, byte(r.Uint32()))
	}
	if c.gradients { // values are continuous, so they need no such care
		makeStemExact(weights, pixels)
		c.clearOfReLUs(t, weights, pixels)
	}
	return weights, pixels
}

func drawVectorElement(r *rand.Rand, name string) float32 {
	switch {
	case strings.HasSuffix(name, "_var"):
		return 0.5 + r.Float32()
	case strings.HasSuffix(name, "weight"):
		return (0.5 + r.Float32()) * pick[float32](r, 1, -1)
	default: // biases and means near zero leave each ReLU closed for some rows and open for others
		return (r.Float32() - 0.5) / 2
	}
}

// makeStemExact rounds the pixels to 0 or 1, and the stem's kernel to multiples of 2⁻¹². The pool's input is then the
// same to the bit in any order of addition, and so are the maxima that it picks.
func makeStemExact(weights tensor.Named, pixels []byte) {
	for i, level := range pixels {
		pixels[i] = level / 128 * 255
	}
	stem := weights["encoder.blocks.0.conv.weight"].Data
	for i, w := range stem {
		stem[i] = float32(math.Round(float64(w)*4096) / 4096)
	}
}

// reluBiases names, for each ReLU in turn, a bias that is added to its input.
func (c trial) reluBiases() []string {
	names := []string{"encoder.blocks.0.norm.bias"}
	for stage, blocks := range c.Blocks {
		for block := range blocks {
			branch := fmt.Sprintf("encoder.blocks.%d.res_blocks.%d.branch2.", stage+1, block)
			for _, norm := range []string{"norm_a", "norm_b", "norm_c"} {
				names = append(names, branch+norm+".bias")
			}
		}
	}
	return names
}

// clearOfReLUs moves the biases, from the first layer to the last, until no ReLU's input is near zero.
func (c trial) clearOfReLUs(t *testing.T, weights tensor.Named, pixels []byte) {
	d := openCPU(t, c.workers)
	defer d.Close()
	biases := c.reluBiases()
	reluInputs := d.Jit("the ReLUs' inputs", func(_ *graph.Graph, in engine.Nodes) engine.Nodes {
		ops, out := d.Ops, engine.Nodes{}
		ops.StandIns.ReLU = func(x *graph.Node) *graph.Node {
			out[biases[len(out)]] = x
			return d.ReLU(x)
		}
		model.Encode(model.NewScope(ops, c.norm, in), c.Encoder, model.Unit(in["pixels"]))
		return out
	})
	for _, name := range biases {
		in, err := d.UploadAll(weights)
		require.NoError(t, err)
		enginetest.ClearOfZero(weights[name].Data, c.call(t, d, reluInputs, in, pixels)[name].Data)
		in.Free()
	}
}

func openCPU(t *testing.T, workers int) *engine.Device {
	d, err := engine.Open(engine.Options{Device: "cpu"})
	require.NoError(t, err)
	d.SetWorkers(workers)
	return d
}

func (c trial) call(t *testing.T, d *engine.Device, f *engine.Function, in engine.Arrays, pixels []byte) tensor.Named {
	clips, err := d.Upload(pixels, c.clips, c.frames, c.size, c.size, 3)
	require.NoError(t, err)
	defer clips.Free()
	out, err := f.Call(engine.Merge(in, engine.Arrays{"pixels": clips}))
	require.NoError(t, err)
	defer out.Free()
	tensors, err := out.Download()
	require.NoError(t, err)
	return tensors
}

func (c trial) build(ops engine.Ops, in engine.Nodes) engine.Nodes {
	s := model.NewScope(ops, c.norm, in)
	y := model.Encode(s, c.Encoder, model.Unit(in["pixels"]))
	out := engine.Merge(s.Statistics, engine.Nodes{"features": y})
	if !c.gradients {
		return out
	}
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(model.Part("encoder", in))), model.IsStatistic)
	var weights []*graph.Node
	for _, name := range names {
		weights = append(weights, in[name])
	}
	loss := graph.ReduceAllSum(graph.Mul(y, graph.Sin(graph.IotaFull(y.Graph(), y.Shape()))))
	for i, gradient := range autodiff.Gradient(loss, weights...) {
		out[names[i]] = gradient
	}
	return out
}

// run also checks that a later call repeats the first to the bit, after other pixels have been through its memory.
func (c trial) run(t *testing.T, workers int, weights tensor.Named, pixels []byte) tensor.Named {
	d := openCPU(t, workers)
	defer d.Close()
	in, err := d.UploadAll(weights)
	require.NoError(t, err)
	f := d.Jit("encoder", func(_ *graph.Graph, in engine.Nodes) engine.Nodes { return c.build(d.Ops, in) })
	if !c.gradients {
		f.Bind(in)
		in = nil
	}
	first := c.call(t, d, f, in, pixels)
	if workers > 0 {
		c.call(t, d, f, in, slices.Sorted(slices.Values(pixels)))
		same := func(a, b tensor.Tensor) bool { return slices.Equal(a.Data, b.Data) }
		require.True(t, maps.EqualFunc(first, c.call(t, d, f, in, pixels), same))
	}
	return first
}

// worst is the largest relative error of any tensor. Those that cancel to nearly zero are judged against the largest.
func worst(want, got tensor.Named) (relative float64) {
	norms, differences, largest := map[string]float64{}, map[string]float64{}, 0.0
	for name, w := range want {
		var squares, squaredErrors float64
		for i, v := range w.Data {
			e := float64(v - got[name].Data[i])
			squares += float64(v) * float64(v)
			squaredErrors += e * e
		}
		norms[name], differences[name] = math.Sqrt(squares), math.Sqrt(squaredErrors)
		largest = max(largest, norms[name])
	}
	for name := range want {
		relative = max(relative, differences[name]/(norms[name]+1e-3*largest))
	}
	return relative
}

func TestFusedEncoderEqualsPlainOne(t *testing.T) {
	if !kernel.Available {
		t.Skip("this CPU has no fused loops")
	}
	for i := range len(chosenTrials) + *encoders {
		r := rand.New(rand.NewPCG(enginetest.Seed(t), uint64(i)))
		c := randomTrial(r)
		if i < len(chosenTrials) {
			c = chosenTrials[i]
		}
		t.Run(fmt.Sprint(i, c), func(t *testing.T) {
			weights, pixels := c.inputs(t, r)
			relative := worst(c.run(t, 0, weights, pixels), c.run(t, c.workers, weights, pixels))
			t.Logf("encoder: at worst %.1e", relative)
			require.Less(t, relative, 2e-3)
		})
	}
}
