package measure

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/stat"
)

func TestTSNEKeepsClustersApart(t *testing.T) {
	const clusters = 4
	for _, n := range []int{12, 120} {
		x, rng := NewMatrix(n, 20), rand.New(rand.NewPCG(1, 1))
		for i := range x.Data {
			x.Data[i] = float32(rng.NormFloat64())
		}
		for i := range n {
			x.Row(i)[i%clusters] += 12
		}
		points, err := TSNE(t.Context(), x, 1)
		require.NoError(t, err)
		for i, a := range points {
			own, other := 0.0, math.Inf(1)
			for j, b := range points {
				if distance := math.Hypot(a[0]-b[0], a[1]-b[1]); i%clusters == j%clusters {
					own = max(own, distance)
				} else {
					other = min(other, distance)
				}
			}
			require.Less(t, own, other)
		}
		again, err := TSNE(t.Context(), x, 1)
		require.NoError(t, err)
		require.Equal(t, points, again)
	}
}

func TestTSNEOfIdenticalPointsIsFinite(t *testing.T) {
	for _, n := range []int{1, 2, 9} {
		points, err := TSNE(t.Context(), NewMatrix(n, 3), 0)
		require.NoError(t, err)
		require.Len(t, points, n)
		for _, p := range points {
			require.Less(t, math.Hypot(p[0], p[1]), 1e4)
		}
	}
}

func TestNeighbourhoodHasThePerplexity(t *testing.T) {
	p := neighbourhood([]float64{math.Inf(1), 0.1, 0.2, 0.25, 0.4, 0.7, 0.9, 1.5}, 3)
	require.Zero(t, p[0])
	require.InDelta(t, 3, math.Exp(stat.Entropy(p)), 0.01)
}
