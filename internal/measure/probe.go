// This file is the cached linear probe: logistic regression on features that were computed once.

package measure

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/optimize"

	"cate/internal/engine"
)

const (
	// probeC is the inverse strength of the penalty on the weights, scikit-learn's C.
	probeC = 0.1
	// probePasses bounds the passes over the data. A fit usually converges long before.
	probePasses = 300
	// The fit ends when probePatience passes together lower the objective by less than the share probeTolerance.
	// Counting passes rather than iterations also ends a line search that is lost in float32's rounding.
	probePatience, probeTolerance = 6, 1e-5
	// unseenBias keeps a class with no training example from being predicted.
	// It is finite so that any format can hold it.
	unseenBias = -1e30
)

// FitProbe fits the model of scikit-learn's StandardScaler followed by LogisticRegression(C=0.1), and folds the
// standardisation into the classifier. Labels are in [0, classes); a class with no example is never predicted.
// The device holds one copy of x meanwhile. Progress counts passes over the data against their limit.
func FitProbe(
	ctx context.Context, dev *engine.Device, x Matrix, labels []int, classes int, progress Progress,
) (Classifier, error) {
	seen, targets, err := x.targets(labels, classes)
	if err != nil {
		return Classifier{}, err
	}
	scaler := newScaler(x)
	problem := regression{workspace: newWorkspace(dev)}
	defer problem.free()
	if err := problem.load(ctx, x, scaler, targets, len(seen)); err != nil {
		return Classifier{}, err
	}
	point, err := minimise(ctx, &problem, progress)
	if err != nil {
		return Classifier{}, err
	}
	fitted, err := problem.classifierAt(ctx, point)
	if err != nil {
		return Classifier{}, err
	}
	return scaler.unfold(fitted, seen, classes), nil
}

// targets gives the labels that have an example, and each row's place among those.
func (m Matrix) targets(labels []int, classes int) (seen, targets []int, err error) {
	if err := m.checkLabelled(labels, classes); err != nil {
		return nil, nil, err
	}
	seen = slices.Compact(slices.Sorted(slices.Values(labels)))
	if len(seen) < 2 {
		return nil, nil, errors.New("a classifier needs training examples of at least two classes")
	}
	targets = make([]int, len(labels))
	for i, label := range labels {
		targets[i], _ = slices.BinarySearch(seen, label)
	}
	return seen, targets, nil
}

// unfold turns a classifier of standardised features and the classes seen into one of raw features and all classes.
func (s scaler) unfold(fitted Classifier, seen []int, classes int) Classifier {
	all := Classifier{Weight: NewMatrix(classes, len(s.mean)), Bias: slices.Repeat([]float32{unseenBias}, classes)}
	for k, class := range seen {
		all.Bias[class] = s.fold(all.Weight.Row(class), fitted.Weight.Row(k), fitted.Bias[k])
	}
	return all
}

// minimise runs L-BFGS from the origin, and returns the best point.
func minimise(ctx context.Context, problem *regression, progress Progress) ([]float64, error) {
	// One pass gives both the value and the gradient, which gonum asks for separately.
	var (
		at               []float64 // the point that value and gradient belong to
		value            float64
		gradient         = make([]float64, problem.size())
		failure          error
		passes, lastGain int
		toBeat           = math.Inf(1)
	)
	visit := func(point []float64) {
		if failure != nil || slices.Equal(point, at) {
			return
		}
		at = append(at[:0], point...)
		value, failure = problem.evaluate(ctx, point, gradient)
		passes++
		if value < toBeat {
			toBeat = value * (1 - probeTolerance)
			lastGain = passes
		}
		progress.report(min(passes, probePasses), probePasses)
	}
	objective := optimize.Problem{
		Func: func(point []float64) float64 {
			visit(point)
			return value
		},
		Grad: func(dst, point []float64) {
			visit(point)
			copy(dst, gradient)
		},
		Status: func() (optimize.Status, error) {
			if passes-lastGain >= probePatience || passes >= probePasses {
				return optimize.FunctionConvergence, failure
			}
			return optimize.NotTerminated, failure
		},
	}
	origin := make([]float64, problem.size())
	method := &optimize.LBFGS{Linesearcher: &optimize.MoreThuente{}}
	result, err := optimize.Minimize(objective, origin, &optimize.Settings{GradientThreshold: 1e-6}, method)
	// A line search stalls once what is left to gain is below float32's rounding: that is convergence too.
	stalled := errors.Is(err, optimize.ErrLinesearcherFailure) || errors.Is(err, optimize.ErrNoProgress) ||
		errors.Is(err, optimize.ErrNonDescentDirection)
	switch {
	case failure != nil:
		return nil, failure
	case err != nil && !stalled:
		return nil, fmt.Errorf("cannot fit the linear probe: %w", err)
	}
	return result.X, nil
}

// scaler brings each feature to mean 0 and variance 1. A constant feature becomes 0.
type scaler struct{ mean, gain []float64 }

func newScaler(x Matrix) scaler {
	s := scaler{mean: make([]float64, x.Cols), gain: make([]float64, x.Cols)}
	for i := range x.Rows {
		for j, v := range x.Row(i) {
			s.mean[j] += float64(v)
		}
	}
	for j := range s.mean {
		s.mean[j] /= float64(x.Rows)
	}
	squares := make([]float64, x.Cols)
	for i := range x.Rows {
		for j, v := range x.Row(i) {
			squares[j] += (float64(v) - s.mean[j]) * (float64(v) - s.mean[j])
		}
	}
	for j, sum := range squares {
		// A gain beyond this would overflow float32 once folded into a weight.
		if gain := math.Sqrt(float64(x.Rows) / sum); gain < 1e30 {
			s.gain[j] = gain
		}
	}
	return s
}

func (s scaler) apply(dst, src []float32) {
	for j, v := range src {
		dst[j] = float32((float64(v) - s.mean[j]) * s.gain[j])
	}
}

// fold converts one class's weight and bias from standardised features to raw ones.
// It writes the weight to dst, and returns the bias.
func (s scaler) fold(dst, weight []float32, bias float32) float32 {
	folded := float64(bias)
	for j, w := range weight {
		dst[j] = float32(float64(w) * s.gain[j])
		folded -= float64(dst[j]) * s.mean[j]
	}
	return float32(folded)
}
