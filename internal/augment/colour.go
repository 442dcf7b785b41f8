// Colour jitter. τ is the change in brightness, contrast, saturation and hue (0 is none), then the turn, 0 to 3, at
// which each is applied. The head is told the changes, and not the turns.

package augment

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/gomlx/gomlx/core/graph"

	"cate/internal/config"
)

func init() { register(30, colour) }

const (
	jitterChance = 0.8
	jitterGain   = 0.8 // brightness, contrast and saturation are scaled by 1 ± this
	jitterHue    = 0.2 // of a full circle
)

func colour(s config.Settings) (operation, error) {
	encodings := []Encoding{{Name: "colour", Token: linear("colour")}}
	if s.Jitter == 0 && slices.Contains(s.Encode, "colour") {
		return operation{}, errors.New("colour cannot be encoded while jitter is 0: the views' colours do not differ")
	}
	if s.Jitter == 0 {
		return operation{name: "colour", encodings: encodings}, nil
	}
	gain, hue := jitterGain*s.Jitter, jitterHue*s.Jitter
	return operation{
		name: "colour", width: 8, aside: 4, encodings: encodings,
		draw: func(r *rand.Rand, _ *View, tau []float32) {
			if r.Float64() >= jitterChance {
				return
			}
			for i := range 3 {
				tau[i] = float32(uniform(r, max(-1, -gain), gain))
			}
			tau[3] = float32(uniform(r, -hue, hue))
			for i, turn := range r.Perm(4) {
				tau[4+i] = float32(turn)
			}
		},
		paint:    jitter,
		describe: amounts("brightness", "contrast", "saturation", "hue"),
	}, nil
}

// Maps of RGB, [1, 3, 3].
var (
	luma     = []float32{0.299, 0.587, 0.114}
	identity = [][][]float32{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}}
	toGrey   = [][][]float32{{luma, luma, luma}}
	// A rotation about the grey axis is identity + (cos − 1)·offAxis/3 + sin·aboutAxis/√3.
	offAxis   = [][][]float32{{{2, -1, -1}, {-1, 2, -1}, {-1, -1, 2}}}
	aboutAxis = [][][]float32{{{0, -1, 1}, {1, 0, -1}, {-1, 1, 0}}}
)

// jitter takes four turns. Clips differ in which change a turn makes, but each change is an affine map of RGB, so a
// turn is one product for the whole batch.
func jitter(x, tau *graph.Node) *graph.Node {
	g := x.Graph()
	n := x.Shape().Dim(0)
	halves := graph.Split(graph.Reshape(tau, n, 8, 1), 1, 2)
	amounts, turns := halves[0], halves[1]
	pixels := graph.Reshape(x, n, 3, -1)
	for turn := range 4 {
		now := graph.ConvertDType(graph.Equal(turns, graph.Scalar(g, x.DType(), turn)), x.DType())
		change := graph.Split(graph.Mul(amounts, now), 1, 4) // each [N, 1, 1]
		brightness, contrast, saturation := change[0], change[1], change[2]
		angle := graph.MulScalar(change[3], 2*math.Pi)

		matrix := scaleSaturation(saturation)
		for _, term := range []*graph.Node{
			graph.Mul(graph.Add(brightness, contrast), graph.Const(g, identity)),
			graph.Mul(graph.DivScalar(graph.AddScalar(graph.Cos(angle), -1), 3), graph.Const(g, offAxis)),
			graph.Mul(graph.DivScalar(graph.Sin(angle), math.Sqrt(3)), graph.Const(g, aboutAxis)),
		} {
			matrix = graph.Add(matrix, term)
		}
		offset := graph.Mul(contrast, meanGrey(pixels))
		changed := graph.Sub(mix(matrix, pixels), offset)
		pixels = graph.Clip(changed, graph.ScalarZero(g, x.DType()), graph.ScalarOne(g, x.DType()))
	}
	return graph.Reshape(pixels, x.Shape().Dimensions...)
}

// scaleSaturation gives the maps [N, 3, 3] that scale the distance from grey by 1 + change [N, 1, 1].
func scaleSaturation(change *graph.Node) *graph.Node {
	same, grey := graph.Const(change.Graph(), identity), graph.Const(change.Graph(), toGrey)
	return graph.Add(same, graph.Mul(change, graph.Sub(same, grey)))
}

// mix applies each clip's matrix [N, 3, 3] to its pixels [N, 3, P].
func mix(matrix, pixels *graph.Node) *graph.Node { return graph.Einsum("noc,ncp->nop", matrix, pixels) }

// meanGrey takes pixels [N, 3, P] to [N, 1, 1]. One mean for all frames keeps a change of contrast from flickering.
func meanGrey(pixels *graph.Node) *graph.Node {
	weighted := graph.Mul(graph.ReduceMean(pixels, 2), graph.Const(pixels.Graph(), [][]float32{luma}))
	return graph.Reshape(graph.ReduceSum(weighted, 1), -1, 1, 1)
}
