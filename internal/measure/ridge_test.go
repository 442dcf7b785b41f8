package measure

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"cate/internal/engine"
)

func TestRidgeExplainsTheVarianceThatIsThere(t *testing.T) {
	dev, err := engine.Open(engine.Options{Device: "cpu"})
	require.NoError(t, err)
	defer dev.Close()
	r := rand.New(rand.NewPCG(1, 2))
	normal := func() float32 { return float32(r.NormFloat64()) }
	draw := func() Quantities {
		q := Quantities{EmptyMatrix(0, 4), EmptyMatrix(0, 4)}
		for range 2000 {
			a, b := normal(), normal()
			q.X.Append([]float32{100*a + 7, b, normal(), 1})
			q.Y.Append([]float32{a - b + 5, a + normal(), normal(), 3}) // all of it, half, none, and a constant
		}
		return q
	}
	got, err := Ridge(t.Context(), dev, draw(), draw(), draw())
	require.NoError(t, err)
	for k, want := range []float64{1, 0.5, 0} {
		require.InDelta(t, want, got[k].R2, 0.04)
		require.InDelta(t, -0.005, got[k].Floor, 0.005)
	}
	require.True(t, math.IsNaN(got[3].R2))
}
