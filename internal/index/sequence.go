// Matching a query of several windows in their order, at up to twice or half its speed.

package index

import (
	"slices"

	"cate/internal/loader"
)

const (
	// mostQueried is how many moments of a query are compared.
	mostQueried = 8
	// phases is how many windows are tried for each, a sixth of a window apart, since the index's seldom start with the
	// query's. Each costs a product with every row.
	phases = 3
)

// A Sequence is a query's moments, in order.
type Sequence struct {
	Windows [][]float32 // Phases for each moment
	Phases  int
	Step    int // from one moment to the next, in hops of the index
}

// thinned takes every step-th of the starts and the last, at most mostQueried in all.
func thinned(all []int) (kept []int, step int) {
	all = slices.Compact(all)
	step = max(1, (len(all)+mostQueried-3)/(mostQueried-1))
	for i, start := range all {
		if i%step == 0 || i == len(all)-1 {
			kept = append(kept, start)
		}
	}
	return kept, step
}

// inPhases gives each start with those a little before and after it.
func inPhases(starts []int, t loader.Timeline) (all []int) {
	for _, start := range starts {
		for phase := range phases {
			all = append(all, min(max(start+(phase-phases/2)*t.ClipTicks/6, 0), t.LastStart))
		}
	}
	return all
}

// follow takes the cosines [rows][windows] of one video's rows with the query's windows. For each row it finds the best
// path that ends there, and gives that path's mean cosine and the times that it spans.
func (s Sequence) follow(cosines []float32, times [][2]float64, scores []float32) {
	type path struct {
		sum   float32
		first int // row
	}
	count := len(s.Windows) / s.Phases
	cosine := func(row, k int) float32 { return slices.Max(cosines[(row*count+k)*s.Phases:][:s.Phases]) }
	paths := make([]path, len(scores))
	for row := range paths {
		paths[row] = path{cosine(row, 0), row}
	}
	for k := 1; k < count; k++ {
		least := s.Step / 2
		if k == count-1 { // the last moment ends with the query, however near that is to the one before
			least = 0
		}
		for row := range slices.Backward(paths) {
			best := paths[max(row-least, 0)]
			for _, p := range paths[max(row-2*s.Step, 0):max(row-least, 0)] {
				if p.sum > best.sum {
					best = p
				}
			}
			paths[row] = path{best.sum + cosine(row, k), best.first}
		}
	}
	for row := 1; row < len(paths); row++ { // spans that start in order are what isPeak takes
		paths[row].first = max(paths[row].first, paths[row-1].first)
	}
	for row, p := range slices.Backward(paths) {
		scores[row], times[row][0] = p.sum/float32(count), times[p.first][0]
	}
}
