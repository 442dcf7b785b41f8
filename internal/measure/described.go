// This file fits a linear classifier to descriptions. They have far more columns than there are examples, so it is
// fitted by least squares, through the examples' inner products.

package measure

import (
	"context"
	"errors"
	"slices"

	"gonum.org/v1/gonum/blas/blas32"

	"cate/internal/engine"
)

// biasVariance is added to every inner product, which gives the classifier a bias.
const biasVariance = 1

// Described are examples to learn from.
type Described struct {
	Matrix
	Blocks []Block
	Labels []int
	Groups []string
	Taught []bool // the encoder has learnt the example's label
}

// FitDescribed chooses a mix and a penalty by leaving out each group of examples in turn, fits a classifier with them,
// and scales it so that its probabilities suit those of the examples that were left out. Labels are in [0, classes); a
// class with no example is never predicted.
func FitDescribed(ctx context.Context, dev *engine.Device, x Described, classes int) (Classifier, Choice, error) {
	seen, targets, err := x.targets(x.Labels, classes)
	if err != nil {
		return Classifier{}, Choice{}, err
	}
	x.Blocks = slices.DeleteFunc(slices.Clone(x.Blocks), func(b Block) bool { return b.First == b.End })
	w := newWorkspace(dev)
	defer w.free()
	scale, rows := blockScaler(x.Matrix, x.Blocks), validatedRows(targets, x.Groups)
	sample := Described{
		x.Select(rows).mapRows(scale.apply), x.Blocks, pick(targets, rows), pick(x.Groups, rows), pick(x.Taught, rows),
	}
	v, err := newValidation(ctx, w, sample, len(seen))
	if err != nil {
		return Classifier{}, Choice{}, err
	}
	choice, err := v.choose(ctx)
	if err != nil {
		return Classifier{}, choice, err
	}
	standard := scale.mixed(x.Blocks, choice.Mix).standard()
	fitted, err := leastSquares(ctx, w, x.mapRows(standard.apply), oneHot(targets, len(seen)), choice.Penalty)
	if err != nil {
		return Classifier{}, choice, err
	}
	c := Classifier{NewMatrix(classes, x.Cols), slices.Repeat([]float32{unseenBias}, classes), standard}
	sharpness := float32(choice.sharpness)
	for k, offset := range choice.offsets(priorsOf(targets, len(seen))) {
		blas32.Implementation().Saxpy(x.Cols, sharpness, fitted.Weight.Row(k), 1, c.Weight.Row(seen[k]), 1)
		c.Bias[seen[k]] = sharpness*fitted.Bias[k] + float32(offset)
	}
	return c, choice, nil
}

func pick[T any](values []T, places []int) []T {
	picked := make([]T, len(places))
	for i, place := range places {
		picked[i] = values[place]
	}
	return picked
}

func oneHot(labels []int, classes int) Matrix {
	m := NewMatrix(len(labels), classes)
	for i, label := range labels {
		m.Row(i)[label] = 1
	}
	return m
}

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
