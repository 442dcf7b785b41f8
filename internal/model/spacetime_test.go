package model

import (
	"fmt"
	"testing"

	"github.com/gomlx/gomlx/core/autodiff"
	"github.com/gomlx/gomlx/core/graph"
	"github.com/stretchr/testify/require"

	"cate/internal/engine"
	"cate/internal/engine/enginetest"
	"cate/internal/tensor"
)

// plainConv3D gives y, a 3×3×3 convolution of x [N, T, S, S, in] with weight [out, in, 3, 3, 3], and the gradients of
// the sum of y·dy.
func plainConv3D(given tensor.Named, stride int) map[string][]float32 {
	x, w, dy := given["x"], given["weight"], given["dy"]
	y, dx, dw := make([]float32, len(dy.Data)), make([]float32, len(x.Data)), make([]float32, len(w.Data))
	frames, side, in := x.Dims[1], x.Dims[2], x.Dims[4]
	ticks, places, out := dy.Dims[1], dy.Dims[2], dy.Dims[4]
	for i := range y {
		pixel := i / out
		frame, down, across := pixel/places/places, pixel/places%places, pixel%places
		clip, tick := frame/ticks, frame%ticks
		for k := range in * 27 {
			t, r, c := tick*stride+k/9%3-1, down*stride+k/3%3-1, across*stride+k%3-1
			if min(t, r, c) < 0 || t >= frames || max(r, c) >= side {
				continue
			}
			from, by := (((clip*frames+t)*side+r)*side+c)*in+k/27, i%out*in*27+k
			y[i] += x.Data[from] * w.Data[by]
			dx[from] += dy.Data[i] * w.Data[by]
			dw[by] += dy.Data[i] * x.Data[from]
		}
	}
	return map[string][]float32{"y": y, "dx": dx, "dw": dw}
}

func TestStackedFramesGiveA3DConvolution(t *testing.T) {
	device, err := engine.Open(engine.Options{Device: "cpu"})
	require.NoError(t, err)
	defer device.Close()
	const side, in, out = 5, 2, 3
	for _, c := range [][2]int{{1, 1}, {1, 2}, {4, 1}, {4, 2}, {5, 2}} {
		frames, stride := c[0], c[1]
		t.Run(fmt.Sprintf("%d frames at stride %d", frames, stride), func(t *testing.T) {
			places := (side-1)/stride + 1
			given := Spec{
				"x":      {[]int{2, frames, side, side, in}, Uniform(1)},
				"weight": {[]int{out, in, 3, 3, 3}, Uniform(1)},
				"dy":     {[]int{2, (frames-1)/stride + 1, places, places, out}, Uniform(1)},
			}.Init(enginetest.Seed(t))
			arrays, err := device.UploadAll(given)
			require.NoError(t, err)
			results, err := device.Jit("convolution", func(_ *graph.Graph, n engine.Nodes) engine.Nodes {
				s := NewScope(device.Ops, Frozen, n)
				y := s.Convolve(MapOf(n["x"]).stacked(3, stride), s.stackedKernel(in, out, 3, 3), stride).Rows
				loss := graph.ReduceAllSum(graph.Mul(y, graph.Reshape(n["dy"], -1, out)))
				gradients := autodiff.Gradient(loss, n["x"], n["weight"])
				return engine.Nodes{"y": y, "dx": gradients[0], "dw": gradients[1]}
			}).Call(arrays)
			require.NoError(t, err)
			got, err := results.Download()
			require.NoError(t, err)
			for name, want := range plainConv3D(given, stride) {
				require.InDeltaSlice(t, want, got[name].Data, 1e-4, name)
			}
		})
	}
}
