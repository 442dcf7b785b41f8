// This file fits least squares on a device, through the examples' inner products.

package measure

import (
	"context"
	"errors"
	"slices"

	"gonum.org/v1/gonum/blas/blas32"
)

// biasVariance is added to every inner product, which gives the classifier a bias.
const biasVariance = 1

// gram gives x·xᵀ.
func (w *workspace) gram(ctx context.Context, x Matrix) (Matrix, error) {
	out := NewMatrix(x.Rows, x.Rows)
	for column, chunk := range x.chunks() {
		kept, err := w.keep(chunk)
		if err != nil {
			return out, err
		}
		for row, other := range x.chunks() {
			products, err := w.multiply(ctx, aTimesBTransposed, other, kept)
			if err != nil {
				return out, err
			}
			for i := range products.Rows {
				copy(out.Row(row + i)[column:], products.Row(i))
			}
		}
		w.drop()
	}
	return out, nil
}

// leastSquares minimises |x·Wᵀ + b − y|² + penalty·(|W|² + |b|²/biasVariance).
func leastSquares(ctx context.Context, w *workspace, x, y Matrix, penalty float64) (Classifier, error) {
	kernel, err := w.gram(ctx, x)
	if err != nil {
		return Classifier{}, err
	}
	for i := range kernel.Data {
		kernel.Data[i] += biasVariance
	}
	for i := range kernel.Rows {
		kernel.Row(i)[i] += float32(penalty)
	}
	duals, err := w.solve(ctx, kernel, y) // [classes, N]
	if err != nil {
		return Classifier{}, err
	}
	c := Classifier{Weight: NewMatrix(y.Cols, x.Cols), Bias: make([]float32, y.Cols)}
	for first, chunk := range x.chunks() {
		kept, err := w.keep(chunk)
		if err != nil {
			return c, err
		}
		part, err := w.multiply(ctx, aTimesB, duals.Columns(Block{First: first, End: first + chunk.Rows}), kept)
		if err != nil {
			return c, err
		}
		blas32.Implementation().Saxpy(len(part.Data), 1, part.Data, 1, c.Weight.Data, 1)
		w.drop()
	}
	for k := range c.Bias {
		for _, dual := range duals.Row(k) {
			c.Bias[k] += biasVariance * dual
		}
	}
	return c, nil
}

// solve gives (a⁻¹·y)ᵀ by conjugate gradients, for a symmetric positive a. Each step is one product on the device.
func (w *workspace) solve(ctx context.Context, a, y Matrix) (Matrix, error) {
	const mostSteps, tolerance = 2000, 1e-9 // of a squared residual, as a share of the first
	kept, err := w.keep(a)
	if err != nil {
		return Matrix{}, err
	}
	defer w.drop()
	n, ops := y.Rows, blas32.Implementation()
	solution, residual := NewMatrix(y.Cols, n), NewMatrix(y.Cols, n)
	for at, v := range y.Data {
		residual.Row(at % y.Cols)[at/y.Cols] = v
	}
	direction := Matrix{y.Cols, n, slices.Clone(residual.Data)}
	square := func(k int) float64 { return ops.Dsdot(n, residual.Row(k), 1, residual.Row(k), 1) }
	goals := make([]float64, y.Cols)
	for k := range goals {
		goals[k] = tolerance * square(k)
	}
	for range mostSteps {
		images, err := w.multiply(ctx, aTimesB, direction, kept)
		if err != nil {
			return solution, err
		}
		solved := true
		for k, goal := range goals {
			before, d := square(k), direction.Row(k)
			if before <= goal {
				continue
			}
			solved = false
			step := float32(before / ops.Dsdot(n, d, 1, images.Row(k), 1))
			ops.Saxpy(n, step, d, 1, solution.Row(k), 1)
			ops.Saxpy(n, -step, images.Row(k), 1, residual.Row(k), 1)
			ops.Sscal(n, float32(square(k)/before), d, 1)
			ops.Saxpy(n, 1, residual.Row(k), 1, d, 1)
		}
		if solved {
			return solution, nil
		}
	}
	return solution, errors.New("cannot fit the classifier: its equations do not converge")
}
