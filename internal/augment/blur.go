// Gaussian blur. τ is σ in pixels, and 0 for a sharp view.

package augment

import (
	"math/rand/v2"

	"github.com/gomlx/compute/shapes"
	"github.com/gomlx/gomlx/core/graph"

	"cate/internal/config"
)

func init() { register(50, blur) }

const leastSigma, greatestSigma = 0.1, 2.0

func blur(s config.Settings) (operation, error) {
	if s.Blur == 0 {
		return operation{name: "blur"}, nil
	}
	return operation{
		name: "blur", width: 1,
		draw: func(r *rand.Rand, _ *View, tau []float32) {
			if r.Float64() < s.Blur {
				tau[0] = float32(uniform(r, leastSigma, greatestSigma))
			}
		},
		paint: func(x, sigma *graph.Node) *graph.Node {
			dims := x.Shape().Dimensions
			n, h, w := dims[0], dims[2], dims[4]
			x = graph.Einsum("npw,nvw->npv", graph.Reshape(x, n, -1, w), gaussian(sigma, w))
			down := graph.BroadcastToDims(graph.InsertAxes(gaussian(sigma, h), 1), n, 3, h, h)
			x = graph.Einsum("ncvh,nchp->ncvp", down, graph.Reshape(x, n, 3, h, -1))
			return graph.Reshape(x, dims...)
		},
	}, nil
}

// gaussian gives banded matrices [N, side, side] for sigma [N, 1]: row i weighs the neighbours of pixel i. The band
// is a tenth of the side. Rows sum to 1, so the edges do not darken.
func gaussian(sigma *graph.Node, side int) *graph.Node {
	g := sigma.Graph()
	square := shapes.Make(sigma.DType(), 1, side, side)
	distance := graph.Abs(graph.Sub(graph.Iota(g, square, 1), graph.Iota(g, square, 2)))
	band := graph.ConvertDType(graph.LessOrEqual(distance, graph.Scalar(g, sigma.DType(), side/20)), sigma.DType())
	variance := graph.Square(graph.MaxScalar(graph.InsertAxes(sigma, 1), leastSigma))
	exponent := graph.Div(graph.Square(distance), graph.MulScalar(variance, -2))
	// The floor keeps weights clear of subnormal numbers, which a CPU multiplies slowly.
	weights := graph.Mul(graph.Exp(graph.MaxScalar(exponent, -30)), band)
	return graph.Div(weights, graph.ReduceAndKeep(weights, graph.ReduceSum, 2))
}
