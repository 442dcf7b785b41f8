package measure

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestShiftsRoundToBucketsOfSix(t *testing.T) {
	for ticks, centre := range map[int]string{
		0: "0", 3: "0", -3: "0", 4: "6", -8: "-6", 9: "12", 15: "12", 28: "30", 500: "30", -500: "-30",
	} {
		require.Equal(t, centre, ShiftBuckets()[ShiftBucket(ticks)], ticks)
	}
	require.InDelta(t, 60, CommonestShare([]int{4, 1, 4, 2, 4}), 1e-9)
}

func TestMeanSkipsTrialsThatLackAClass(t *testing.T) {
	want := Metrics{Top1: 75, Top5: 100, AveragePrecision: []float64{90, 60}, Confusion: [][]int{{3, 0}, {1, 0}}}
	require.Equal(t, want, Mean([]Metrics{
		{Top1: 50, Top5: 100, AveragePrecision: []float64{80, 60}, Confusion: [][]int{{1, 0}, {1, 0}}},
		{Top1: 100, Top5: 100, AveragePrecision: []float64{100, 0}, Confusion: [][]int{{2, 0}, {0, 0}}},
	}))
}

func TestSelectCopiesOnlyScatteredRows(t *testing.T) {
	m := Matrix{Rows: 3, Cols: 1, Data: []float32{1, 2, 3}}
	require.Same(t, &m.Data[1], &m.Select([]int{1, 2}).Data[0])
	require.Equal(t, []float32{1, 3}, m.Select([]int{0, 2}).Data)
	require.Zero(t, m.Select(nil).Rows)
}
