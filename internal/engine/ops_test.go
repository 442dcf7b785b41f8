package engine

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"cate/internal/tensor"

	"github.com/gomlx/gomlx/core/autodiff"
	"github.com/gomlx/gomlx/core/graph"
	"github.com/stretchr/testify/require"
)

func openCPU(t testing.TB) *Device {
	d, err := Open(Options{Device: "cpu"})
	require.NoError(t, err)
	t.Cleanup(d.Close)
	return d
}

func random(rng *rand.Rand, dims ...int) tensor.Tensor {
	size := 1
	for _, d := range dims {
		size *= d
	}
	t := tensor.Tensor{Dims: dims, Data: make([]float32, size)}
	for i := range t.Data {
		t.Data[i] = float32(rng.NormFloat64())
	}
	return t
}

// withGradients runs net, and gives its output and the gradients of a scalar that depends on all of it.
func withGradients(t *testing.T, d *Device, in tensor.Named, net func(Ops, Nodes) *graph.Node) tensor.Named {
	arrays, err := d.UploadAll(in)
	require.NoError(t, err)
	out, err := d.Jit("net", func(_ *graph.Graph, in Nodes) Nodes {
		out := Nodes{"y": net(d.Ops, in)}
		loss := graph.ReduceAllSum(graph.Mul(out["y"], graph.Sin(graph.IotaFull(out["y"].Graph(), out["y"].Shape()))))
		for name, x := range in {
			if name != "x" {
				out[name] = autodiff.Gradient(loss, x)[0]
			}
		}
		return out
	}).Call(arrays)
	require.NoError(t, err)
	tensors, err := out.Download()
	require.NoError(t, err)
	return tensors
}

func requireClose(t *testing.T, want, got tensor.Named) {
	for name, w := range want {
		require.Equal(t, w.Dims, got[name].Dims, name)
		var difference, norm float64
		for i, v := range w.Data {
			difference, norm = math.Hypot(difference, float64(v-got[name].Data[i])), math.Hypot(norm, float64(v))
		}
		require.Positive(t, norm, name)
		require.Less(t, difference/norm, 1e-4, name)
	}
}

// Every fused operation and each form for tensor cores, against GoMLX's own kernels and derived gradients.
func TestFastFormsEqualPlainOnes(t *testing.T) {
	for seed, c := range []struct{ n, h, w, mid, out, kernelH, kernelW, stride int }{
		{3, 16, 16, 16, 32, 3, 3, 2},
		{2, 13, 21, 8, 24, 3, 3, 2},
		{9, 40, 36, 8, 16, 3, 3, 1},
		{2, 12, 9, 96, 40, 3, 1, 1},
		{5, 56, 28, 16, 24, 3, 3, 1}, // these two by Winograd's form
		{7, 28, 44, 24, 16, 3, 1, 1},
		{1, 7, 5, 5, 19, 3, 3, 2},
		{2, 2, 2, 16, 16, 3, 3, 2},
	} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(uint64(seed), 0))
			in := tensor.Named{
				"x": random(rng, c.n, c.h, c.w, 3), "stem": random(rng, 7, 7, 3, c.mid), "gain": random(rng, 1, c.mid),
				"kernel": random(rng, c.kernelH, c.kernelW, c.mid, c.out), "skip": random(rng, c.mid, c.out), "bias": random(rng, 1, c.out),
			}
			net := func(relu func(*graph.Node) *graph.Node, squares, gram func(x, c *graph.Node) *graph.Node) func(Ops, Nodes) *graph.Node {
				return func(o Ops, in Nodes) *graph.Node {
					x := o.MaxPool(o.Conv(graph.StopGradient(in["x"]), in["stem"], 2))
					centre := graph.StopGradient(in["gain"])
					rows := graph.Reshape(x, -1, c.mid)
					scale := graph.Mul(in["gain"], graph.ExpandAxes(graph.Rsqrt(squares(rows, centre)), 0))
					x = graph.ReshapeWithShape(relu(graph.Mul(rows, scale)), x.Shape())
					every := graph.AxisRange().Stride(c.stride)
					skipped := graph.Reshape(graph.Slice(x, graph.AxisRange(), every, every), -1, c.mid)
					y := graph.Reshape(o.Conv(x, in["kernel"], c.stride), -1, c.out)
					y = graph.Add(y, MatMul(skipped, MatMul(gram(skipped, centre), in["skip"])))
					return relu(graph.Add(y, in["bias"]))
				}
			}
			plain := openCPU(t)
			plain.workers = 0
			want := withGradients(t, plain, in, net(
				func(x *graph.Node) *graph.Node { return graph.MaxScalar(x, 0) },
				func(x, c *graph.Node) *graph.Node { return graph.ReduceSum(graph.Square(graph.Sub(x, c)), 0) },
				func(x, c *graph.Node) *graph.Node { return graph.Einsum("mi,mj->ij", graph.Sub(x, c), graph.Sub(x, c)) }))

			requireClose(t, want, withGradients(t, openCPU(t), in, net(Ops{}.ReLU, SumSquares, Gram)))
			plain.TensorCores = true
			requireClose(t, want, withGradients(t, plain, in, net(Ops{}.ReLU, SumSquares, Gram)))
		})
	}
}

func TestOutputsOutliveInputsAndEachOther(t *testing.T) {
	d := openCPU(t)
	for _, n := range []int{2, 1 << 20} { // the backend keeps large buffers apart from small ones
		x, err := d.Upload(slices.Repeat([]float32{1}, n), n)
		require.NoError(t, err)
		out, err := d.Jit("copies", func(_ *graph.Graph, in Nodes) Nodes {
			x := in["x"]
			return Nodes{"a": x, "b": x, "c": graph.Neg(x), "d": graph.Neg(x), "e": graph.Reshape(x, 1, n), "f": graph.Reshape(graph.Neg(x), 1, n)}
		}).Call(Arrays{"x": x})
		require.NoError(t, err)
		x.Free()
		for i, want := range []float32{1, 1, -1, -1, 1, -1} {
			_, err := d.Upload(make([]float32, n), n) // takes what has just been freed
			require.NoError(t, err)
			name := string(rune('a' + i))
			got, err := out[name].Download()
			require.NoError(t, err)
			require.True(t, slices.Equal(slices.Repeat([]float32{want}, n), got.Data), name)
			out[name].Free()
		}
	}
}

func TestUseAfterFreeOrCloseIsAnError(t *testing.T) {
	d, rng := openCPU(t), rand.New(rand.NewPCG(0, 0))
	tensors := tensor.Named{"x": random(rng, 8, 64, 64, 8), "kernel": random(rng, 3, 3, 8, 8)}
	in, err := d.UploadAll(tensors)
	require.NoError(t, err)
	build := func(_ *graph.Graph, in Nodes) Nodes { return Nodes{"y": d.Conv(in["x"], in["kernel"], 1)} }
	freed, f := d.Jit("freed", build), d.Jit("f", build)
	freed.Free()
	_, err = freed.Call(in)
	require.EqualError(t, err, "freed: called after it was freed")

	out, err := f.Call(in)
	require.NoError(t, err)
	in.Free()
	in.Free()
	_, err = f.Call(in)
	require.Error(t, err)

	d.Close()
	_, err = out.Download()
	require.Error(t, err)
	_, err = d.UploadAll(tensors)
	require.Error(t, err)
	_, err = d.Jit("late", build).Call(in)
	require.Error(t, err)
	out.Free()
}
