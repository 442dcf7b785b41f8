// This file is the probe's objective, in coordinates where it curves about equally in every direction.
//
// An encoder's features are strongly correlated, so L-BFGS on the weights themselves needs hundreds of passes.
// The Hessian of one class's weights is close to A = c·Σ + λI, for the features' covariance Σ, a typical curvature c
// and the penalty λ. The search is therefore over U, where W = diag(s)·U·Rᵀ, R·Rᵀ = A⁻¹, and s allows for the
// classes' sizes. That changes the path and not the minimum.

package measure

import (
	"context"
	"math"

	"gonum.org/v1/gonum/mat"

	"cate/internal/engine"
)

const (
	// covarianceChunks bounds the rows from which Σ is estimated.
	covarianceChunks = 10
	// doubt is a typical 1 − p of the predicted class: the curvature that one example gives its class.
	doubt = 0.25
)

// regression is the mean cross-entropy of N standardised rows of D features in K classes, plus λ/2·|W|².
// A point is U [K, D] followed by the K biases' coordinates.
type regression struct {
	*workspace
	features int
	targets  []int           // [N]
	chunks   []*engine.Array // each [chunkRows or fewer, D]
	penalty  float64         // λ
	basis    *engine.Array   // R [D, D]
	share    []float64       // [K], each class's share of the rows
}

func (r *regression) size() int { return len(r.share) * (r.features + 1) }

// load puts the standardised rows on the device, and chooses the coordinates.
func (r *regression) load(ctx context.Context, x Matrix, s scaler, targets []int, classes int) error {
	r.features = x.Cols
	r.targets = targets
	r.share = make([]float64, classes)
	r.penalty = 1 / (probeC * float64(x.Rows))
	if classes == 2 {
		r.penalty *= 2 // scikit-learn fits and penalises one vector, the difference of our two
	}
	for _, target := range targets {
		r.share[target] += 1 / float64(x.Rows)
	}
	for _, chunk := range x.chunks() {
		if err := ctx.Err(); err != nil {
			return err
		}
		array, err := r.keep(chunk.mapRows(s.apply))
		if err != nil {
			return err
		}
		r.chunks = append(r.chunks, array)
	}
	// Rows spread over the whole set, since sets are often sorted by class.
	sample := make([]int, min(x.Rows, covarianceChunks*chunkRows))
	for i := range sample {
		sample[i] = i * x.Rows / len(sample)
	}
	return r.chooseBasis(ctx, x.Select(sample), s)
}

// chooseBasis sets R to the inverse of A's Cholesky factor.
func (r *regression) chooseBasis(ctx context.Context, sample Matrix, s scaler) error {
	scratch := newWorkspace(r.dev)
	defer scratch.free()
	d := r.features
	curvature := doubt / float64(len(r.share))
	a := make([]float64, d*d)
	for _, chunk := range sample.chunks() {
		chunk = chunk.mapRows(s.apply)
		onDevice, err := scratch.keep(chunk)
		if err != nil {
			return err
		}
		gram, err := scratch.multiply(ctx, aTransposedTimesB, chunk, onDevice)
		if err != nil {
			return err
		}
		for i, v := range gram.Data {
			a[i] += float64(v) * curvature / float64(sample.Rows)
		}
	}
	// Rounding can leave Σ with slightly negative eigenvalues, which a larger ridge covers.
	var cholesky mat.Cholesky
	for ridge := r.penalty; ; ridge *= 10 {
		for i := range d {
			a[i*d+i] += ridge
		}
		if cholesky.Factorize(mat.NewSymDense(d, a)) {
			break
		}
	}
	var inverse mat.TriDense
	if err := inverse.InverseTri(cholesky.RawU()); err != nil {
		return err
	}
	basis := NewMatrix(d, d)
	for i, v := range inverse.RawTriangular().Data {
		basis.Data[i] = float32(v)
	}
	var err error
	r.basis, err = r.keep(basis)
	return err
}

// scales returns what class k's coordinates are multiplied by: a small class curves less, and so takes longer steps.
func (r *regression) scales(k int) (weight, bias float64) {
	own, typical := doubt*r.share[k], doubt/float64(len(r.share))
	return math.Sqrt((typical + r.penalty) / (own + r.penalty)), 1 / math.Sqrt(own)
}

// classifierAt returns the classifier of standardised features at a point. The origin predicts the classes' shares.
func (r *regression) classifierAt(ctx context.Context, point []float64) (Classifier, error) {
	c := Classifier{Weight: NewMatrix(len(r.share), r.features), Bias: make([]float32, len(r.share))}
	for k, share := range r.share {
		weightScale, biasScale := r.scales(k)
		for j := k * r.features; j < (k+1)*r.features; j++ {
			c.Weight.Data[j] = float32(point[j] * weightScale)
		}
		c.Bias[k] = float32(math.Log(share) + point[len(c.Weight.Data)+k]*biasScale)
	}
	centre(c.Weight)
	var err error
	c.Weight, err = r.multiply(ctx, aTimesBTransposed, c.Weight, r.basis)
	return c, err
}

// centre subtracts the mean row. A weight common to all classes changes no probability, so it is 0 at the minimum,
// but only the faint penalty would lead the search there.
func centre(m Matrix) {
	mean := make([]float32, m.Cols)
	for k := range m.Rows {
		for j, v := range m.Row(k) {
			mean[j] += v / float32(m.Rows)
		}
	}
	for k := range m.Rows {
		for j, v := range mean {
			m.Row(k)[j] -= v
		}
	}
}

// evaluate makes one pass over the data. It returns the objective at a point, and fills in its gradient.
func (r *regression) evaluate(ctx context.Context, point, gradient []float64) (float64, error) {
	c, err := r.classifierAt(ctx, point)
	if err != nil {
		return 0, err
	}
	value, slope, err := r.crossEntropy(ctx, c)
	if err != nil {
		return 0, err
	}
	for i, w := range c.Weight.Data {
		value += r.penalty / 2 * float64(w) * float64(w)
		slope.Weight.Data[i] += float32(r.penalty) * w
	}
	centre(slope.Weight)
	rotated, err := r.multiply(ctx, aTimesB, slope.Weight, r.basis)
	if err != nil {
		return 0, err
	}
	for k := range r.share {
		weightScale, biasScale := r.scales(k)
		for j := k * r.features; j < (k+1)*r.features; j++ {
			gradient[j] = float64(rotated.Data[j]) * weightScale
		}
		gradient[len(rotated.Data)+k] = float64(slope.Bias[k]) * biasScale
	}
	return value, nil
}

// crossEntropy returns the mean loss of c, and its gradient in c's own shape.
func (r *regression) crossEntropy(ctx context.Context, c Classifier) (float64, Classifier, error) {
	classes, rows := len(r.share), len(r.targets)
	loss := 0.0
	slope := Classifier{Weight: NewMatrix(classes, r.features), Bias: make([]float32, classes)}
	scores, residualSums := make([]float32, classes), make([]float64, classes)
	for i, x := range r.chunks {
		targets := r.targets[i*chunkRows : min((i+1)*chunkRows, rows)]
		residual, err := r.multiply(ctx, aTimesBTransposed, c.Weight, x) // [K, rows]
		if err != nil {
			return 0, slope, err
		}
		// Each column of scores turns into its residual, (probability − truth) / N.
		for n, target := range targets {
			for k := range scores {
				scores[k] = residual.Data[k*residual.Cols+n]
			}
			loss -= float64(scores[target] + c.Bias[target])
			loss += softmax(scores, c.Bias)
			scores[target]--
			for k, v := range scores {
				if -1e-15 < v && v < 1e-15 {
					v = 0 // denormal numbers would slow the next product manyfold
				}
				residual.Data[k*residual.Cols+n] = v / float32(rows)
				residualSums[k] += float64(v)
			}
		}
		part, err := r.multiply(ctx, aTimesB, residual, x)
		if err != nil {
			return 0, slope, err
		}
		for j, v := range part.Data {
			slope.Weight.Data[j] += v
		}
	}
	for k, sum := range residualSums {
		slope.Bias[k] = float32(sum / float64(rows))
	}
	return loss / float64(rows), slope, nil
}
