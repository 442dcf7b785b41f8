// This file applies a classifier.

package measure

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas/blas32"
)

// LeastKnown is the least chance that a video is like some class. It keeps the classes in their order.
const LeastKnown = 0.01

// Classifier scores a vector x as Weight·x + Bias.
type Classifier struct {
	Weight Matrix    // [classes, features]
	Bias   []float32 // [classes]

	// Standard comes first, in a classifier of descriptions. Only those doubt a video that is like no class.
	Standard *Standard
}

// A Standard takes x to Gain·(x − Centre), and shortens that to a length of 1, the usual one, if it is longer. A video
// that is far from all the others then gets scores near their priors, and not extreme ones.
type Standard struct{ Centre, Gain []float32 }

func (s scaler) standard() *Standard {
	out := &Standard{make([]float32, len(s.mean)), make([]float32, len(s.gain))}
	for j, mean := range s.mean {
		out.Centre[j], out.Gain[j] = float32(mean), float32(s.gain[j])
	}
	return out
}

func (s *Standard) apply(dst, src []float32) {
	for j, v := range src {
		dst[j] = (v - s.Centre[j]) * s.Gain[j]
	}
	ops := blas32.Implementation()
	ops.Sscal(len(dst), float32(shortening(ops.Dsdot(len(dst), dst, 1, dst, 1))), dst, 1)
}

func shortening(squaredLength float64) float64 { return 1 / math.Sqrt(max(squaredLength, 1)) }

// Probabilities gives [rows, classes].
func (c Classifier) Probabilities(x Matrix) (Matrix, error) {
	if err := x.check(); err != nil {
		return Matrix{}, err
	}
	if x.Cols != c.Weight.Cols {
		return Matrix{}, fmt.Errorf("the classifier takes %d features, not %d", c.Weight.Cols, x.Cols)
	}
	out := NewMatrix(x.Rows, c.Weight.Rows)
	if c.Standard != nil {
		x = x.mapRows(c.Standard.apply)
	}
	for i := range out.Rows {
		for class := range out.Cols { // on the host, so that a row's result does not depend on the rows beside it
			out.Row(i)[class] = blas32.Implementation().Sdot(x.Cols, c.Weight.Row(class), 1, x.Row(i), 1)
		}
		logSum := softmax(out.Row(i), c.Bias)
		if c.Standard != nil {
			doubtStrangers(out.Row(i), logSum)
		}
	}
	return out, nil
}

// doubtStrangers spreads evenly the chance that a video is like no class. The highest logit is the log-odds against it.
func doubtStrangers(probabilities []float32, logSum float64) {
	highest := logSum + math.Log(float64(slices.Max(probabilities)))
	known := float32(max(1/(1+math.Exp(-highest)), LeastKnown))
	for k, p := range probabilities {
		probabilities[k] = known*p + (1-known)/float32(len(probabilities))
	}
}

// softmax replaces scores with the softmax of scores + bias, and returns the logarithm of its denominator.
func softmax(scores, bias []float32) float64 {
	for k := range scores {
		scores[k] += bias[k]
	}
	top := slices.Max(scores)
	sum := 0.0
	for k, score := range scores {
		e := math.Exp(float64(score - top))
		scores[k] = float32(e)
		sum += e
	}
	for k := range scores {
		scores[k] /= float32(sum)
	}
	return float64(top) + math.Log(sum)
}
