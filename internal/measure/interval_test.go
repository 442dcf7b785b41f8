package measure

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func answers(right, wrong int) []bool {
	return slices.Concat(slices.Repeat([]bool{true}, right), make([]bool, wrong))
}

// The figures are SciPy's binomtest(k, n).proportion_ci(method="wilson").
func TestIntervalIsWilsons(t *testing.T) {
	for _, c := range []struct {
		right, wrong int
		want         []float64
	}{
		{32, 1, []float64{84.681, 99.463}},
		{3, 0, []float64{43.850, 100.000}},
		{0, 5, []float64{0.000, 43.448}},
		{500, 500, []float64{46.907, 53.093}},
	} {
		got := Interval(answers(c.right, c.wrong), nil)
		require.InDeltaSlice(t, c.want, got[:], 1e-3)
	}
}

func TestIntervalCountsGroupsThatErrTogetherOnce(t *testing.T) {
	groups := func(name func(i int) int) (all []string) {
		for i := range 100 {
			all = append(all, fmt.Sprint(name(i)))
		}
		return all
	}
	near := func(want, got [2]float64) { require.InDeltaSlice(t, want[:], got[:], 1e-9) }
	together, mixed := groups(func(i int) int { return i / 10 }), groups(func(i int) int { return i % 10 })
	near(Interval(answers(7, 3), nil), Interval(answers(70, 30), together))
	near(Interval(answers(10, 0), nil), Interval(answers(100, 0), together))
	near(Interval(answers(70, 30), nil), Interval(answers(70, 30), mixed))
	near(Interval(answers(70, 30), nil), Interval(answers(70, 30), groups(func(i int) int { return i })))
}
