// Batch norm, as a scale and a shift per channel that the caller applies wherever it costs least: to the weights
// before a layer, or to the smaller tensor after a pool.

package model

import (
	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/gomlx/core/graph"

	"cate/internal/engine"
)

const epsilon = 1e-5

// moments are the float32 mean and variance [C] of a layer's output, over count rows.
type moments struct {
	mean, variance *graph.Node
	count          int
}

// affine is x·scale + shift, both [C].
type affine struct{ scale, shift *graph.Node }

// BatchNorm normalises each channel of x [M, C], and applies a learnt gain and bias.
func (s Scope) BatchNorm(x *graph.Node) *graph.Node {
	return s.batchNorm(x.Shape().Dim(1), Constant(1), func() moments { return s.momentsOf(x) }).apply(x)
}

// Standardise is BatchNorm without gain or bias.
func Standardise(s Scope, x *graph.Node) *graph.Node {
	return s.standardise(x.Shape().Dim(1), func() moments { return s.momentsOf(x) }).apply(x)
}

// batchNorm returns the scale and shift that normalise a layer's output and apply the learnt gain and bias. It
// calls measure only if the scope uses the batch's statistics.
func (s Scope) batchNorm(channels int, gain Initialiser, measure func() moments) affine {
	a := s.standardise(channels, measure)
	weight := s.Param("weight", gain, channels)
	bias := s.Param("bias", Constant(0), channels)
	return affine{scale: graph.Mul(a.scale, weight), shift: graph.Add(graph.Mul(a.shift, weight), bias)}
}

// standardise is batchNorm without gain or bias.
func (s Scope) standardise(channels int, measure func() moments) affine {
	m := moments{
		mean:     s.Param("running_mean", Constant(0), channels),
		variance: s.Param("running_var", Constant(1), channels),
	}
	if s.Norm != Frozen {
		m = measure()
		m.variance = graph.MaxScalar(m.variance, 0) // rounding can leave it just below
		unbiased := float64(m.count) / float64(max(m.count-1, 1))
		s.Statistics[s.prefix+"running_mean"] = m.mean
		s.Statistics[s.prefix+"running_var"] = graph.MulScalar(m.variance, unbiased)
	}
	scale := graph.Rsqrt(graph.AddScalar(m.variance, epsilon))
	return affine{scale, graph.Neg(graph.Mul(m.mean, scale))}
}

// average turns a sum over the rows of x into a mean over the batch, and says how many rows that has.
func (s Scope) average(sum, x *graph.Node) (*graph.Node, int) {
	count := x.Shape().Dim(0)
	if s.Norm == Global {
		sum = s.AllSum(sum)
		count *= s.World.Size()
	}
	return graph.Div(sum, graph.Scalar(sum.Graph(), sum.DType(), count)), count
}

// centre returns the mean [C] of x [M, C], the point [1, C] to take second moments about, and mean − point.
//
// In float32 the point is the mean, which costs a second pass and avoids cancellation. In bfloat16 the point is the
// origin, given as nil: rounding the activations has already lost more than cancellation would.
func (s Scope) centre(x *graph.Node) (mean, point, offset *graph.Node) {
	mean, _ = s.average(graph.ReduceSum(engine.Float32(x), 0), x)
	if x.DType() != dtypes.Float32 {
		return mean, nil, mean
	}
	return mean, row(mean), graph.ZerosLike(mean)
}

// momentsOf measures z [M, C].
func (s Scope) momentsOf(z *graph.Node) moments {
	mean, point, offset := s.centre(z)
	square, count := s.average(engine.SumSquares(z, point), z)
	return moments{mean, graph.Sub(square, graph.Square(offset)), count}
}

// momentsOfProduct measures x·w without computing it, for x [M, in] and w [in, out]: with μ and Σ the mean and
// covariance of x, they are μw and diag(wᵀΣw). The wide product is then made once, already normalised.
func (s Scope) momentsOfProduct(x, w *graph.Node) moments {
	mean, covariance, count := s.covarianceOf(x)
	variance := graph.ReduceSum(graph.Mul(w, engine.MatMul(covariance, w)), 0)
	return moments{graph.ReduceSum(graph.Mul(w, graph.ExpandAxes(mean, 1)), 0), variance, count}
}

// covarianceOf measures x [M, C]: its mean [C] and its covariance [C, C], over count rows.
func (s Scope) covarianceOf(x *graph.Node) (mean, covariance *graph.Node, count int) {
	mean, point, offset := s.centre(x)
	gram, count := s.average(engine.Gram(x, point), x)
	return mean, graph.Sub(gram, graph.Mul(graph.ExpandAxes(offset, 1), row(offset))), count
}

// apply maps x [M, C], in float32 whatever type x is kept in.
func (a affine) apply(x *graph.Node) *graph.Node {
	return graph.ConvertDType(AddBias(graph.Mul(engine.Float32(x), row(a.scale)), a.shift), x.DType())
}
