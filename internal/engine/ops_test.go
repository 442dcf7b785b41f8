package engine

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gomlx/gomlx/core/autodiff"
	"github.com/gomlx/gomlx/core/graph"
	"github.com/stretchr/testify/require"

	"cate/internal/engine/enginetest"
	"cate/internal/tensor"
)

type node = *graph.Node

func openCPU(t testing.TB) *Device {
	d, err := Open(Options{Device: "cpu"})
	require.NoError(t, err)
	t.Cleanup(d.Close)
	return d
}

// random draws multiples of 1/64, so that a convolution of them is exact in any order of addition. A ReLU or a pool
// that follows it then makes the same choices in every form.
func random(rng *rand.Rand, dims ...int) tensor.Tensor {
	size := 1
	for _, d := range dims {
		size *= d
	}
	t := tensor.Tensor{Dims: dims, Data: make([]float32, size)}
	for i := range t.Data {
		t.Data[i] = float32(math.Round(64*rng.NormFloat64()) / 64)
	}
	return t
}

func evaluate(t *testing.T, d *Device, in tensor.Named, build func(in Nodes) Nodes) tensor.Named {
	arrays, err := d.UploadAll(in)
	require.NoError(t, err)
	out, err := d.Jit("net", func(_ *graph.Graph, in Nodes) Nodes { return build(in) }).Call(arrays)
	require.NoError(t, err)
	tensors, err := out.Download()
	require.NoError(t, err)
	return tensors
}

// withGradients runs net. It gives its output y, and for each input but x the gradient of a weighted sum of y.
func withGradients(t *testing.T, d *Device, in tensor.Named, net func(Ops, Nodes) node) tensor.Named {
	return evaluate(t, d, in, func(in Nodes) Nodes {
		y := net(d.Ops, in)
		loss := graph.ReduceAllSum(graph.Mul(y, graph.Sin(graph.IotaFull(y.Graph(), y.Shape()))))
		out := Nodes{"y": y}
		for name, x := range in {
			if name != "x" {
				out[name] = autodiff.Gradient(loss, x)[0]
			}
		}
		return out
	})
}

func requireClose(t *testing.T, want, got tensor.Named) {
	worst := 0.0
	for name, w := range want {
		require.Equal(t, w.Dims, got[name].Dims, name)
		var difference, norm float64
		for i, v := range w.Data {
			difference = math.Hypot(difference, float64(v-got[name].Data[i]))
			norm = math.Hypot(norm, float64(v))
		}
		require.Positive(t, norm, name)
		require.Less(t, difference/norm, 1e-4, name)
		worst = max(worst, difference/norm)
	}
	t.Logf("values and gradients: at worst %.1e", worst)
}

// forms are the operations that have a fast form and a plain one, whose gradient GoMLX derives.
type forms struct {
	relu          func(x node) node
	squares, gram func(x, centre node) node
}

var (
	fastForms  = forms{relu: Ops{}.ReLU, squares: SumSquares, gram: Gram}
	plainForms = forms{
		relu: func(x node) node {
			zeros := graph.ZerosLike(x)
			return graph.Where(graph.GreaterThan(x, zeros), x, zeros)
		},
		squares: func(x, c node) node { return graph.ReduceSum(graph.Square(graph.Sub(x, c)), 0) },
		gram:    func(x, c node) node { return graph.Einsum("mi,mj->ij", graph.Sub(x, c), graph.Sub(x, c)) },
	}
)

// block is the shape of a stem, and of a convolution with a shortcut after it.
type block struct{ n, h, w, mid, out, kernelH, kernelW, stride int }

// beforeLastReLU builds the block but for its last ReLU. The pool and the first ReLU choose among exact values.
func (b block) beforeLastReLU(o Ops, f forms, in Nodes) node {
	x := o.MaxPool(o.Conv(graph.StopGradient(in["x"]), in["stem"], 2))
	centre := graph.StopGradient(in["gain"])
	rows := graph.Reshape(x, -1, b.mid)
	scale := graph.Mul(in["gain"], graph.ExpandAxes(graph.Rsqrt(f.squares(rows, centre)), 0))
	x = graph.ReshapeWithShape(f.relu(graph.Mul(rows, scale)), x.Shape())

	every := graph.AxisRange().Stride(b.stride)
	skipped := graph.Reshape(graph.Slice(x, graph.AxisRange(), every, every), -1, b.mid)
	covariance := graph.DivScalar(f.gram(skipped, centre), skipped.Shape().Size()) // so that y is not all shortcut
	y := graph.Reshape(o.Conv(x, in["kernel"], b.stride), -1, b.out)
	y = graph.Add(y, MatMul(skipped, MatMul(covariance, in["skip"])))
	return graph.Add(y, in["bias"])
}

func (b block) net(f forms) func(Ops, Nodes) node {
	return func(o Ops, in Nodes) node { return f.relu(b.beforeLastReLU(o, f, in)) }
}

// Every fused operation and each form for tensor cores, against GoMLX's own kernels and derived gradients.
func TestFastFormsEqualPlainOnes(t *testing.T) {
	for i, b := range []block{
		{3, 16, 16, 16, 32, 3, 3, 2},
		{2, 13, 21, 8, 24, 3, 3, 2},
		{9, 40, 36, 8, 16, 3, 3, 1},
		{2, 12, 9, 96, 40, 3, 1, 1},
		{5, 56, 28, 16, 24, 3, 3, 1}, // these two by Winograd's form
		{7, 28, 44, 24, 16, 3, 1, 1},
		{1, 7, 5, 5, 19, 3, 3, 2},
		{2, 2, 2, 16, 16, 3, 3, 2},
	} {
		t.Run(fmt.Sprint(b), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(enginetest.Seed(t), uint64(i)))
			in := tensor.Named{
				"x":      random(rng, b.n, b.h, b.w, 3),
				"stem":   random(rng, 7, 7, 3, b.mid),
				"gain":   random(rng, 1, b.mid),
				"kernel": random(rng, b.kernelH, b.kernelW, b.mid, b.out),
				"skip":   random(rng, b.mid, b.out),
				"bias":   random(rng, 1, b.out),
			}
			for channel, gain := range in["gain"].Data { // were all of them negative, the ReLU might pass nothing
				if channel%2 == 0 {
					in["gain"].Data[channel] = 0.5 + max(gain, -gain)
				}
			}
			plain := openCPU(t)
			plain.workers = 0
			last := evaluate(t, plain, in, func(in Nodes) Nodes {
				return Nodes{"input": b.beforeLastReLU(plain.Ops, plainForms, in)}
			})
			enginetest.ClearOfZero(in["bias"].Data, last["input"].Data)
			want := withGradients(t, plain, in, b.net(plainForms))

			requireClose(t, want, withGradients(t, openCPU(t), in, b.net(fastForms)))
			plain.TensorCores = true
			requireClose(t, want, withGradients(t, plain, in, b.net(fastForms)))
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
			return Nodes{
				"a": x, "b": x,
				"c": graph.Neg(x), "d": graph.Neg(x),
				"e": graph.Reshape(x, 1, n), "f": graph.Reshape(graph.Neg(x), 1, n),
			}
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
