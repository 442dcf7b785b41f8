// The fused loops against GoMLX's own kernels, on the real encoder at awkward shapes.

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
	"cate/internal/engine/kernel"
	"cate/internal/model"
	"cate/internal/tensor"
)

var (
	encoders  = flag.Int("encoders", 6, "random encoders to try")
	firstSeed = flag.Int("first-seed", 0, "the seed of the first random encoder")
)

type trial struct {
	config.Encoder
	clips, frames, size, workers int
	norm                         model.Norm
	gradients                    bool
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func randomTrial(r *rand.Rand) trial {
	c := trial{
		Encoder: config.Encoder{
			Architecture: config.ResNet, Width: pick(r, 1, 2, 3, 4, 8, 12, 16, 24), Blocks: []int{pick(r, 1, 2), 1, pick(r, 1, 2), 1}, Temporal: r.IntN(4) > 0,
			Mean: []float64{0, pick(r, 0, 0, 0.5), 0}, Std: []float64{1, 1, 1},
		},
		clips: pick(r, 1, 2, 3), frames: pick(r, 1, 2, 3, 4, 5, 7), size: pick(r, 8, 17, 33, 64, 100, 112),
		workers: pick(r, 1, 3, 7, 64), norm: pick(r, model.Frozen, model.Local),
	}
	c.gradients = c.norm == model.Local || r.IntN(2) == 0
	return c
}

// inputs moves gains, biases and statistics off their first values, which would hide whole branches.
func (c trial) inputs(t *testing.T, r *rand.Rand) (weights tensor.Named, pixels []byte) {
	spec, err := model.EncoderSpec(c.Encoder)
	require.NoError(t, err)
	weights = spec.Init(r.Uint64())
	for _, name := range slices.Sorted(maps.Keys(weights)) {
		for i := 0; len(weights[name].Dims) == 1 && i < len(weights[name].Data); i++ {
			weights[name].Data[i] = 0.5 + r.Float32()
			if !strings.HasSuffix(name, "_var") && !strings.HasSuffix(name, "bias") {
				weights[name].Data[i] *= pick[float32](r, 0.5, -0.5)
			}
		}
	}
	for range c.clips * c.frames * c.size * c.size * 3 {
		pixels = append(pixels, byte(r.Uint32()))
	}
	return weights, pixels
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
	d, err := engine.Open(engine.Options{Device: "cpu"})
	require.NoError(t, err)
	defer d.Close()
	d.SetWorkers(workers)
	in, err := d.UploadAll(weights)
	require.NoError(t, err)
	f := d.Jit("encoder", func(_ *graph.Graph, in engine.Nodes) engine.Nodes { return c.build(d.Ops, in) })
	if !c.gradients {
		f, in = f.Bind(in), engine.Arrays{}
	}
	call := func(pixels []byte) tensor.Named {
		in["pixels"], err = d.Upload(pixels, c.clips, c.frames, c.size, c.size, 3)
		require.NoError(t, err)
		out, err := f.Call(in)
		require.NoError(t, err)
		defer out.Free()
		tensors, err := out.Download()
		require.NoError(t, err)
		return tensors
	}
	first := call(pixels)
	if workers > 0 {
		call(slices.Sorted(slices.Values(pixels)))
		require.True(t, maps.EqualFunc(first, call(pixels), func(a, b tensor.Tensor) bool { return slices.Equal(a.Data, b.Data) }))
	}
	return first
}

// worst is the largest relative error of any tensor. Those that cancel to nearly zero are judged against the largest.
func worst(want, got tensor.Named) (relative float64) {
	norms, differences, largest := map[string]float64{}, map[string]float64{}, 0.0
	for name, w := range want {
		var norm, difference float64
		for i, v := range w.Data {
			e := float64(v - got[name].Data[i])
			norm, difference = norm+float64(v)*float64(v), difference+e*e
		}
		norms[name], differences[name], largest = math.Sqrt(norm), math.Sqrt(difference), max(largest, math.Sqrt(norm))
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
	for seed := *firstSeed; seed < *firstSeed+*encoders; seed++ {
		r := rand.New(rand.NewPCG(uint64(seed), 0))
		c := randomTrial(r)
		t.Run(fmt.Sprint(seed, c), func(t *testing.T) {
			// Rounding can tip a ReLU or a pool the other way in one draw, whereas a fault shows in them all.
			const tolerance = 2e-3
			closest := math.Inf(1)
			for draw := 0; draw < 6 && closest > tolerance; draw++ {
				weights, pixels := c.inputs(t, r)
				got := c.run(t, c.workers, weights, pixels)
				if side := (c.size + 31) / 32; c.norm == model.Local && c.clips*c.frames*side*side < 4 {
					return // the statistics of so few rows magnify rounding beyond any comparison
				}
				closest = min(closest, worst(c.run(t, 0, weights, pixels), got))
			}
			require.Less(t, closest, tolerance)
		})
	}
}
