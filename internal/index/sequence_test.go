package index

import (
	"testing"

	"github.com/stretchr/testify/require"

	"cate/internal/loader"
)

func one(window []float32) Sequence { return Sequence{Windows: [][]float32{window}, Phases: 1} }

// bestSpan matches a query to a video, both spelt as a letter for each window.
func bestSpan(query, video string, step int) (score float32, span string) {
	s := Sequence{Windows: make([][]float32, len(query)), Phases: 1, Step: step}
	cosines, times := make([]float32, len(video)*len(query)), make([][2]float64, len(video))
	for row := range video {
		times[row] = [2]float64{float64(row), float64(row + 1)}
		for k := range query {
			if video[row] == query[k] {
				cosines[row*len(query)+k] = 1
			}
		}
	}
	scores := make([]float32, len(video))
	s.follow(cosines, times, scores)
	for row, v := range scores {
		if v > score {
			score, span = v, video[int(times[row][0]):int(times[row][1])]
		}
	}
	return score, span
}

func TestAQueryIsMatchedInOrderAtAnyNearSpeed(t *testing.T) {
	for _, c := range []struct {
		query, video string
		step         int
		score        float32
		span         string
	}{
		{"abcd", "dcba..abcd..", 1, 1, "abcd"},
		{"abcd", "..a.b.c.d..", 1, 1, "a.b.c.d"},
		{"aabb", "..ab..", 1, 1, "ab"},
		{"abcd", "....a...b...c.d", 4, 1, "a...b...c.d"},
		{"a", "..a", 1, 1, "a"},
	} {
		score, span := bestSpan(c.query, c.video, c.step)
		require.Equal(t, []any{c.score, c.span}, []any{score, span}, c)
	}
	for _, video := range []string{"dcba", "a....b....c....d"} {
		score, _ := bestSpan("abcd", video, 1)
		require.Equal(t, float32(0.25), score, video)
	}
}

func TestALongQueryIsThinnedEvenly(t *testing.T) {
	for windows := 1; windows < 100; windows++ {
		kept, step := thinned(loader.Evenly(windows)(loader.Timeline{LastStart: windows - 1}))
		require.LessOrEqual(t, len(kept), mostQueried)
		require.GreaterOrEqual(t, len(kept), min(windows, mostQueried/2))
		require.Equal(t, windows-1, kept[len(kept)-1])
		for k, start := range kept[:len(kept)-1] {
			require.Equal(t, k*step, start)
		}
	}
}
