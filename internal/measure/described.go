// This file fits a linear classifier to descriptions. They have far more columns than there are examples, so it is
// fitted by least squares, through the examples' inner products.

package measure

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/blas/blas32"

	"cate/internal/engine"
)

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
