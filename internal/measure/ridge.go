// This file is the linear probe for quantities: ridge regression, scored by the share of variance that it explains.

package measure

import (
	"context"
	"math"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"cate/internal/engine"
)

// ridgePenalties are tried in turn. Each is multiplied by the number of examples.
var ridgePenalties = []float64{100, 10, 1, 0.1, 0.01, 0.001}

// Quantities are vectors X [rows, features] with the numbers Y [rows, targets] that are to be read from them.
type Quantities struct{ X, Y Matrix }

// Reading says how well one target is read. Both figures are NaN if it does not vary among the examples scored.
type Reading struct {
	R2    float64
	Floor float64 // R² of always guessing the training mean: 0, or a little less
}

// Ridge fits each target on standardised features, takes the penalty that does best on tune, and scores on test.
func Ridge(ctx context.Context, dev *engine.Device, fit, tune, test Quantities) ([]Reading, error) {
	for _, x := range []Matrix{fit.X, tune.X, test.X} {
		if err := x.check(); err != nil {
			return nil, err
		}
	}
	scale := newScaler(fit.X)
	means := newScaler(fit.Y).mean
	gram, moments, err := normalEquations(ctx, dev, fit.X.mapRows(scale.apply), fit.Y)
	if err != nil {
		return nil, err
	}
	tuneX, testX := dense(tune.X.mapRows(scale.apply)), dense(test.X.mapRows(scale.apply))
	best := make([]float64, fit.Y.Cols) // each target's least error on tune so far
	readings := make([]Reading, fit.Y.Cols)
	for k := range readings {
		best[k] = squaredError(tune.Y, k, means[k], nil)
		floor := rSquared(test.Y, k, squaredError(test.Y, k, means[k], nil))
		readings[k] = Reading{R2: floor, Floor: floor}
	}
	variances := make([]float64, fit.X.Cols)
	for j := range variances {
		variances[j] = gram.At(j, j)
	}
	for _, penalty := range ridgePenalties {
		for j, v := range variances {
			gram.SetSym(j, j, v+penalty*float64(fit.X.Rows))
		}
		var factors mat.Cholesky
		var weights, tuned, tested mat.Dense
		if !factors.Factorize(gram) || factors.SolveTo(&weights, moments) != nil {
			break // the penalty is lost in float32's rounding
		}
		tuned.Mul(tuneX, &weights)
		tested.Mul(testX, &weights)
		for k := range readings {
			if e := squaredError(tune.Y, k, means[k], &tuned); e < best[k] {
				best[k] = e
				readings[k].R2 = rSquared(test.Y, k, squaredError(test.Y, k, means[k], &tested))
			}
		}
	}
	return readings, ctx.Err()
}

// normalEquations gives xᵀx and xᵀy.
func normalEquations(ctx context.Context, dev *engine.Device, x, y Matrix) (*mat.SymDense, mat.Matrix, error) {
	w := newWorkspace(dev)
	defer w.free()
	kept, err := w.keep(x)
	if err != nil {
		return nil, nil, err
	}
	gram, err := w.multiply(ctx, aTransposedTimesB, x, kept)
	if err != nil {
		return nil, nil, err
	}
	moments, err := w.multiply(ctx, aTransposedTimesB, y, kept)
	if err != nil {
		return nil, nil, err
	}
	return mat.NewSymDense(x.Cols, dense(gram).RawMatrix().Data), dense(moments).T(), nil
}

func dense(m Matrix) *mat.Dense {
	data := make([]float64, len(m.Data))
	for i, v := range m.Data {
		data[i] = float64(v)
	}
	return mat.NewDense(m.Rows, m.Cols, data)
}

// squaredError sums the squared errors over column k of y. Each row's guess is mean, plus its offset if offsets is
// not nil.
func squaredError(y Matrix, k int, mean float64, offsets *mat.Dense) (sum float64) {
	for i := range y.Rows {
		miss := float64(y.Row(i)[k]) - mean
		if offsets != nil {
			miss -= offsets.At(i, k)
		}
		sum += miss * miss
	}
	return sum
}

func rSquared(y Matrix, k int, squaredMiss float64) float64 {
	total := float64(y.Rows) * stat.PopVariance(mat.Col(nil, k, dense(y)), nil)
	if total == 0 {
		return math.NaN()
	}
	return 1 - squaredMiss/total
}
