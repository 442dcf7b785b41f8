package model

import (
	"math"
	"slices"
	"testing"

	"github.com/gomlx/gomlx/core/graph"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"cate/internal/augment"
	"cate/internal/engine"
	"cate/internal/engine/enginetest"
	"cate/internal/tensor"
)

// related has rows whose channels share a cause, each by its own amount.
func related(t *testing.T, rows, channels int) tensor.Tensor {
	r, x := augment.Rand(enginetest.Seed(t), "related", channels), tensor.Tensor{Dims: []int{rows, channels}}
	for range rows {
		cause := r.NormFloat64()
		for c := range channels {
			x.Data = append(x.Data, float32(0.5+math.Cos(float64(c))*cause+r.NormFloat64()))
		}
	}
	return x
}

func doubles(values []float32) (out []float64) {
	for _, v := range values {
		out = append(out, float64(v))
	}
	return out
}

func plainCovariance(rows []float32, channels int) *mat.SymDense {
	n, covariance := len(rows)/channels, &mat.SymDense{}
	stat.CovarianceMatrix(covariance, mat.NewDense(n, channels, doubles(rows)), nil)
	covariance.ScaleSym(float64(n-1)/float64(n), covariance)
	return covariance
}

// plainPairs lists the covariances in a description's order.
func plainPairs(rows []float32, channels int) []float64 {
	covariance, h := plainCovariance(rows, channels), min(channels, 128)/2
	var within, between []float64
	for i := range h {
		for j := range h {
			if i <= j {
				within = append(within, covariance.At(i, j))
			} else {
				within = append(within, covariance.At(h+i, h+j))
			}
			between = append(between, covariance.At(i, h+j))
		}
	}
	return append(within, between...)
}

func TestThePairsAreEachVideosCovariances(t *testing.T) {
	const videos, windows, frames, side = 2, 3, 2, 8
	const rows = windows * frames * side * side
	spans := tensor.Tensor{Dims: []int{windows, 2}, Data: []float32{0, 0.5, 0.25, 0.75, 0.5, 1}}
	for _, channels := range []int{1, 2, 3, 7, 24, 131} {
		x := related(t, videos*rows, channels)
		var grids Grids
		out := onCPU(t, tensor.Named{"x": x, "spans": spans}, func(_ Scope, in engine.Nodes) engine.Nodes {
			stage := MapOf(graph.Reshape(in["x"], videos*windows, frames, side, side, channels))
			var pooled *graph.Node
			pooled, grids = Pool([]Map{stage, stage})
			described := grids.Describe(pooled, in["spans"])
			return engine.Nodes{"pooled": pooled, "described": described, "signed": grids.Sign(pooled)}
		})
		require.Equal(t, []int{videos * windows, grids.PerClip()}, out["pooled"].Dims)
		require.Equal(t, []int{videos, grids.PerVideo()}, out["described"].Dims)
		require.Equal(t, []int{videos * windows, SignatureWidth}, out["signed"].Dims)
		require.True(t, allFinite(out["signed"].Data))

		for stage, block := range slices.Collect(slices.Chunk(out["described"].Data, grids.PerVideo()/2)) {
			want := plainPairs(x.Data[stage/2*rows*channels:][:rows*channels], channels)
			got := doubles(block[(1+Parts)*grids[0].PerFrame():])
			require.Len(t, got, len(want))
			length := floats.Norm(want, 1) + leastCovariance*float64(len(want))
			for i, root := range got {
				require.InDelta(t, want[i], root*math.Abs(root)*length, 1e-4, "pair %d of %d channels", i, channels)
			}
		}
	}
}

func TestThePairsOfAConstantStageFade(t *testing.T) {
	const side, channels = 8, 24
	pixel := related(t, 1, channels).Data
	x := tensor.Tensor{Dims: []int{1, 1, side, side, channels}, Data: slices.Repeat(pixel, side*side)}
	got := onCPU(t, tensor.Named{"x": x}, func(_ Scope, in engine.Nodes) engine.Nodes {
		pooled, grids := Pool([]Map{MapOf(in["x"])})
		return engine.Nodes{"pairs": grids.blocks(pooled, graph.Const(pooled.Graph(), [][]float32{{0, 1}}), 1)[0].pairs}
	})["pairs"]
	require.Less(t, floats.Norm(doubles(got.Data), 2), 0.25, "of a length of 1")
}

func TestRedundancyIsItsPlainForm(t *testing.T) {
	stages := tensor.Named{
		"narrow": related(t, 50, 1), "middle": related(t, 200, 5), "wide": related(t, 30, 40),
		"dead": {Dims: []int{10, 3}, Data: make([]float32, 30)},
	}
	want := 0.0
	for _, x := range stages {
		channels := x.Dims[1]
		c := plainCovariance(x.Data, channels)
		for at := range channels * channels {
			if i, j := at/channels, at%channels; i != j {
				want += c.At(i, j) * c.At(i, j) / (c.At(i, i) + 1e-3) / (c.At(j, j) + 1e-3) / float64(channels)
			}
		}
	}
	got := onCPU(t, stages, func(s Scope, in engine.Nodes) engine.Nodes {
		all := []Map{{Rows: in["narrow"]}, {Rows: in["middle"]}, {Rows: in["wide"]}, {Rows: in["dead"]}}
		return engine.Nodes{"redundancy": Redundancy(s, all)}
	})
	require.InEpsilon(t, want, got["redundancy"].Data[0], 1e-4)
}
