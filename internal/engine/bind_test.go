// Bound weights, which loops lay out once.

package engine

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/gomlx/gomlx/core/graph"
	"github.com/stretchr/testify/require"

	"cate/internal/engine/enginetest"
	"cate/internal/engine/kernel"
	"cate/internal/tensor"
)

// everyProduct has a convolution too shallow to round, one in Winograd's form, a strided one and a product. The last
// one's weights are folded first, and are also read as they are.
func everyProduct(o Ops, in Nodes) Nodes {
	x := o.ReLU(o.Conv(o.Conv(o.Conv(in["x"], in["stem"], 1), in["kernel"], 1), in["kernel"], 2))
	w := graph.MulScalar(in["w"], 0.1)
	y := MatMul(graph.Reshape(x, -1, 32), w)
	return Nodes{"y": y, "z": graph.Mul(w, graph.ReduceAllMax(y))}
}

func TestBoundWeightsServeEveryCall(t *testing.T) {
	for precision, tolerance := range map[string]float64{"float32": 1e-5, Int16: 2e-3} {
		rng := rand.New(rand.NewPCG(enginetest.Seed(t), 0))
		weights := tensor.Named{
			"stem": random(rng, 3, 3, 3, 32), "kernel": random(rng, 3, 3, 32, 32), "w": random(rng, 32, 21),
		}
		d, err := Open(Options{Device: "cpu", Precision: precision})
		require.NoError(t, err)
		t.Cleanup(d.Close)
		bound, err := d.UploadAll(weights)
		require.NoError(t, err)
		f := d.Jit("net", func(_ *graph.Graph, in Nodes) Nodes { return everyProduct(d.Ops, in) }).Bind(bound)

		for _, images := range []int{3, 3, 1, 3} {
			pixels := tensor.Named{"x": random(rng, images, 16, 15, 3)}
			in, err := d.UploadAll(pixels)
			require.NoError(t, err)
			out, err := f.Call(in)
			require.NoError(t, err)
			got, err := out.Download()
			require.NoError(t, err)

			unbound := evaluate(t, d, Merge(weights, pixels), func(in Nodes) Nodes { return everyProduct(d.Ops, in) })
			for name, want := range unbound {
				var difference, norm float64
				for i, v := range want.Data {
					difference = math.Hypot(difference, float64(v-got[name].Data[i]))
					norm = math.Hypot(norm, float64(v))
				}
				require.Less(t, difference/norm, tolerance, "%s in %s", name, precision)
				if precision == Int16 && kernel.Available && name == "y" {
					require.Greater(t, difference/norm, 1e-5, "only the products of bound weights are rounded")
				}
			}
		}
	}
}

func TestInt16IsRefusedOnAGPU(t *testing.T) {
	_, err := Open(Options{Device: "cuda", Precision: Int16})
	require.ErrorContains(t, err, "int16 is for a CPU")
}
