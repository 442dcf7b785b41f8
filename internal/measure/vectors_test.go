// These tests cover sets larger than a chunk, degenerate sets and bad input, and measure the largest sets.

package measure

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// encoderLike makes features like a pooled ReLU layer's: non-negative, correlated through shared factors of decaying
// strength, in overlapping classes of uneven size. Sets of one width and class count come from one distribution.
func encoderLike(rows, cols, classes int, seed uint64) (Matrix, []int) {
	const factors, perFeature = 256, 8
	world, rng := rand.New(rand.NewPCG(0, 0)), rand.New(rand.NewPCG(seed, 1))
	centres := make([]float64, classes*factors)
	for i := range centres {
		centres[i] = 0.17 * world.NormFloat64()
	}
	sources, loadings := make([]int, cols*perFeature), make([]float64, cols*perFeature)
	for i := range sources {
		sources[i] = int(math.Pow(factors, world.Float64()))
		loadings[i] = world.NormFloat64()
	}
	x, labels := NewMatrix(rows, cols), make([]int, rows)
	latent := make([]float64, factors)
	for i := range rows {
		labels[i] = int(float64(classes) * math.Pow(rng.Float64(), 1.5))
		for f := range latent {
			latent[f] = centres[labels[i]*factors+f] + rng.NormFloat64()
		}
		for j := range cols {
			v := 1 + 0.3*rng.NormFloat64()
			for s := j * perFeature; s < (j+1)*perFeature; s++ {
				v += loadings[s] * latent[sources[s]]
			}
			x.Data[i*cols+j] = float32(max(v, 0))
		}
	}
	return x, labels
}

func TestProbeReachesTheMinimumAcrossChunks(t *testing.T) {
	const classes = 5
	dev := openCPU(t)
	passes := 0
	x, labels := encoderLike(2*chunkRows+100, 24, classes, 1)
	classifier, err := FitProbe(t.Context(), dev, x, labels, classes, func(done, _ int) { passes = done })
	require.NoError(t, err)
	require.Positive(t, passes)
	require.Less(t, passes, 30)
	p, err := classifier.Probabilities(x)
	require.NoError(t, err)

	// The gradient of the plain objective, with respect to the weights on standardised features, vanishes.
	s := newScaler(x)
	z := x.mapRows(s.apply)
	for i, label := range labels {
		p.Row(i)[label]--
	}
	for k := range classes {
		for j := range x.Cols {
			slope := float64(classifier.Weight.Row(k)[j]) / s.gain[j] / probeC
			for i := range x.Rows {
				slope += float64(p.Row(i)[k] * z.Row(i)[j])
			}
			require.InDelta(t, 0, slope/float64(x.Rows), 1e-4)
		}
	}
}

func TestProbeStopsSoonOnceRoundingHidesAnyGain(t *testing.T) {
	x, labels := encoderLike(3000, 1, 3, 1)
	_, err := FitProbe(t.Context(), openCPU(t), x, labels, 3, func(done, _ int) {
		if done == 20 {
			t.Error("one feature should not take 20 passes")
		}
	})
	require.NoError(t, err)
}

func TestProbeOnConstantFeaturesPredictsTheShares(t *testing.T) {
	dev := openCPU(t)
	x := Matrix{4, 2, slices.Repeat([]float32{0.1, 0}, 4)}
	classifier, err := FitProbe(t.Context(), dev, x, []int{0, 1, 1, 1}, 2, nil)
	require.NoError(t, err)
	p, err := classifier.Probabilities(Matrix{1, 2, []float32{5, -5}})
	require.NoError(t, err)
	require.InDeltaSlice(t, []float32{0.25, 0.75}, p.Data, 1e-5)
}

func TestProbeRefusesBadInput(t *testing.T) {
	dev := openCPU(t)
	good := Matrix{2, 1, []float32{1, 2}}
	for want, c := range map[string]struct {
		x      Matrix
		labels []int
	}{
		"no vectors":           {},
		"vector 1 holds NaN":   {Matrix{2, 1, []float32{1, float32(math.NaN())}}, []int{0, 1}},
		"at least two classes": {good, []int{1, 1}},
		"label -1":             {good, []int{0, -1}},
		"1 labels for 2":       {good, []int{0}},
	} {
		_, err := FitProbe(t.Context(), dev, c.x, c.labels, 2, nil)
		require.ErrorContains(t, err, want)
	}
}

func TestCancellingStopsProbeAndSearch(t *testing.T) {
	dev := openCPU(t)
	x, labels := encoderLike(50, 8, 3, 1)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := FitProbe(ctx, dev, x, labels, 3, func(int, int) { cancel() })
	require.ErrorIs(t, err, context.Canceled)
	_, err = Nearest(ctx, dev, x, x, 1, nil)
	require.ErrorIs(t, err, context.Canceled)
}

func TestNearestFindsEachRowItselfAcrossChunks(t *testing.T) {
	x, _ := encoderLike(chunkRows+50, 32, 3, 1)
	found, err := Nearest(t.Context(), openCPU(t), x, x, 2, nil)
	require.NoError(t, err)
	for i, list := range found {
		require.Len(t, list, 2)
		require.Equal(t, i, list[0].Index)
		require.InDelta(t, 1, list[0].Similarity, 1e-5)
	}
}

func TestRetrievalWithTiesZerosAndFewRows(t *testing.T) {
	gallery := Matrix{4, 2, []float32{-1, 0, 2, 0, 0, 0, 1, 0}}
	queries := Matrix{2, 2, []float32{3, 0, 0, 0}}
	got, err := Retrieve(t.Context(), openCPU(t), queries, []int{1, 7}, gallery, []int{0, 0, 0, 1}, nil)
	require.NoError(t, err)
	require.Equal(t, []Neighbour{{1, 1}, {3, 1}, {2, 0}, {0, -1}}, got.Neighbours[0])
	require.Equal(t, []int{0, 1, 2, 3}, indices(got.Neighbours[1]))
	require.Equal(t, map[int]float64{1: 0, 5: 50, 10: 50, 20: 50, 50: 50}, got.Recall)
}

func TestDrawShots(t *testing.T) {
	labels := append(slices.Repeat([]int{0, 2}, 20), 5)
	drawn := DrawShots(labels, 3, 1)
	counts := map[int]int{}
	for _, i := range drawn {
		counts[labels[i]]++
	}
	require.Equal(t, map[int]int{0: 3, 2: 3, 5: 1}, counts)
	require.Equal(t, drawn, DrawShots(labels, 3, 1))
	require.NotEqual(t, drawn, DrawShots(labels, 3, 2))
	require.Subset(t, DrawShots(labels, 5, 1), drawn)
}

func TestMeanSpread(t *testing.T) {
	mean, spread := MeanSpread([]float64{1, 3, 5})
	require.Equal(t, []float64{3, 2}, []float64{mean, spread})
	mean, spread = MeanSpread([]float64{4})
	require.Equal(t, []float64{4, 0}, []float64{mean, spread})
}

// BenchmarkVectors has the shape of Something-Something v2 with the paper's encoder, and a tenth of it.
func BenchmarkVectors(b *testing.B) {
	const features, classes = 2048, 174
	for _, rows := range []int{20_000, 200_000} {
		b.Run(fmt.Sprintf("%d rows", rows), func(b *testing.B) {
			dev := openCPU(b)
			train, trainLabels := encoderLike(rows, features, classes, 1)
			test, testLabels := encoderLike(rows/40, features, classes, 2)
			b.Run("probe", func(b *testing.B) {
				for b.Loop() {
					passes := 0
					count := func(done, _ int) { passes = done }
					classifier, err := FitProbe(b.Context(), dev, train, trainLabels, classes, count)
					require.NoError(b, err)
					p, err := classifier.Probabilities(test)
					require.NoError(b, err)
					m, err := Score(p, testLabels)
					require.NoError(b, err)
					b.ReportMetric(float64(passes), "passes")
					b.ReportMetric(m.Top1, "top1")
				}
			})
			b.Run("retrieval", func(b *testing.B) {
				for b.Loop() {
					_, err := Retrieve(b.Context(), dev, test, testLabels, train, trainLabels, nil)
					require.NoError(b, err)
				}
			})
		})
	}
}
