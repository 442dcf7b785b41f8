// This file is exact t-SNE (van der Maaten and Hinton, 2008), which draws vectors on a plane so that neighbours
// stay near each other.

package measure

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/blas/blas32"
	"gonum.org/v1/gonum/floats"
)

// MaxTSNEPoints is the most that TSNE takes: its time and memory grow with the square.
const MaxTSNEPoints = 2000

const (
	tsnePerplexity = 30
	tsneSteps      = 500
	// For the first steps attraction is exaggerated, so that clusters form before they spread out.
	tsneEarlySteps, tsneExaggeration = 125, 12
)

// TSNE places each row on a plane, by cosine distance as retrieval does. The same seed gives the same picture.
func TSNE(ctx context.Context, x Matrix, seed uint64) ([][2]float64, error) {
	if err := x.check(); err != nil {
		return nil, err
	}
	n := x.Rows
	if n > MaxTSNEPoints {
		return nil, fmt.Errorf("t-SNE takes at most %d points, not %d", MaxTSNEPoints, n)
	}
	p := affinities(x.mapRows(normalise))
	rng := rand.New(rand.NewPCG(seed, 0))
	points, velocity, gains := make([][2]float64, n), make([][2]float64, n), make([][2]float64, n)
	for i := range points {
		points[i] = [2]float64{1e-4 * rng.NormFloat64(), 1e-4 * rng.NormFloat64()}
		gains[i] = [2]float64{1, 1}
	}
	for step := range tsneSteps {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		exaggeration, momentum := 1.0, 0.8
		if step < tsneEarlySteps {
			exaggeration, momentum = tsneExaggeration, 0.5
		}
		rate := float64(n) / exaggeration
		for i, slopes := range tsneGradient(points, p, exaggeration) {
			for d, slope := range slopes {
				if slope*velocity[i][d] < 0 { // still going downhill: speed up
					gains[i][d] += 0.2
				} else {
					gains[i][d] = max(0.8*gains[i][d], 0.01)
				}
				velocity[i][d] = momentum*velocity[i][d] - rate*gains[i][d]*slope
				points[i][d] += velocity[i][d]
			}
		}
	}
	return points, nil
}

// affinities returns, for each j < i, the probability p[i][j] of drawing that pair of unit vectors as neighbours.
func affinities(x Matrix) [][]float64 {
	n := x.Rows
	p := make([][]float64, n)
	for i := range p {
		p[i] = make([]float64, n)
		p[i][i] = math.Inf(1)
		for j := range i {
			p[i][j] = 1 - blas32.Implementation().Dsdot(x.Cols, x.Row(i), 1, x.Row(j), 1)
			p[j][i] = p[i][j]
		}
	}
	for i := range p {
		p[i] = neighbourhood(p[i], min(tsnePerplexity, max(1, float64(n-1)/3)))
	}
	for i := range p {
		for j := range i {
			p[i][j] = (p[i][j] + p[j][i]) / float64(2*n)
		}
	}
	return p
}

// neighbourhood turns distances into probabilities, bisecting on the kernel's sharpness to reach the perplexity.
func neighbourhood(distances []float64, perplexity float64) []float64 {
	p := make([]float64, len(distances))
	nearest := floats.Min(distances)
	for low, high := -10.0, 25.0; high-low > 1e-3; {
		middle := (low + high) / 2
		sharpness := math.Exp(middle)
		sum, weighted := 0.0, 0.0
		for j, distance := range distances {
			p[j] = 0
			if exponent := sharpness * (distance - nearest); exponent < 50 {
				p[j] = math.Exp(-exponent)
				sum += p[j]
				weighted += p[j] * exponent
			}
		}
		floats.Scale(1/sum, p)
		if entropy := math.Log(sum) + weighted/sum; entropy > math.Log(perplexity) {
			low = middle
		} else {
			high = middle
		}
	}
	return p
}

// tsneGradient is a quarter of the gradient of the divergence between p and the points' own affinities.
func tsneGradient(points [][2]float64, p [][]float64, exaggeration float64) [][2]float64 {
	gradient, repulsion := make([][2]float64, len(points)), make([][2]float64, len(points))
	total := 0.0
	for i, a := range points {
		for j, b := range points[:i] {
			dx, dy := a[0]-b[0], a[1]-b[1]
			kernel := 1 / (1 + dx*dx + dy*dy)
			total += 2 * kernel
			pull, push := exaggeration*p[i][j]*kernel, kernel*kernel
			addOpposite(&gradient[i], &gradient[j], pull*dx, pull*dy)
			addOpposite(&repulsion[i], &repulsion[j], push*dx, push*dy)
		}
	}
	if total == 0 { // a lone point
		return gradient
	}
	for i, push := range repulsion {
		gradient[i][0] -= push[0] / total
		gradient[i][1] -= push[1] / total
	}
	return gradient
}

// addOpposite adds (x, y) to a, and subtracts it from b.
func addOpposite(a, b *[2]float64, x, y float64) {
	a[0] += x
	a[1] += y
	b[0] -= x
	b[1] -= y
}
