// Greyscale. τ is 1 for a grey view and 0 for one in colour.

package augment

import (
	"math/rand/v2"

	"github.com/gomlx/gomlx/core/graph"

	"cate/internal/config"
)

func init() { register(40, grey) }

const greyChance = 0.2

func grey(s config.Settings) (operation, error) {
	if s.Jitter == 0 {
		return operation{name: "grey"}, nil
	}
	return operation{
		name: "grey", width: 1,
		draw: func(r *rand.Rand, _ *View, tau []float32) {
			if r.Float64() < greyChance {
				tau[0] = 1
			}
		},
		paint: func(x, tau *graph.Node) *graph.Node {
			n := x.Shape().Dim(0)
			matrix := scaleSaturation(graph.Neg(graph.Reshape(tau, n, 1, 1)))
			return graph.Reshape(mix(matrix, graph.Reshape(x, n, 3, -1)), x.Shape().Dimensions...)
		},
	}, nil
}
