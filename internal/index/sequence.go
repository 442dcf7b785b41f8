// Matching a query of several windows in their order, at up to twice or half its speed.

package index

import (
	"slices"

	"cate/internal/loader"
)

// mostQueried is how many windows of a query are compared. Each costs a product with every row.
const mostQueried = 8

// A Sequence is a query's windows, in order.
type Sequence struct {
	Windows [][]float32
	Step    int // from one to the next, in hops of the index
}

// thinned takes every step-th of the starts and the last, at most mostQueried in all. It sets the step.
func thinned(starts loader.Starts, step *int) loader.Starts {
	return func(t loader.Timeline) (kept []int) {
		all := slices.Compact(starts(t))
		*step = max(1, (len(all)+mostQueried-3)/(mostQueried-1))
		for i, start := range all {
			if i%*step == 0 || i == len(all)-1 {
				kept = append(kept, start)
			}
		}
		return kept
	}
}

// follow takes the cosines [rows][windows] of one video's rows with the query's windows. For each row it finds the best
// path that ends there, and gives that path's mean cosine and the times that it spans.
func (s Sequence) follow(cosines []float32, times [][2]float64, scores []float32) {
	type path struct {
		sum   float32
		first int // row
	}
	count := len(s.Windows)
	paths := make([]path, len(scores))
	for row := range paths {
		paths[row] = path{cosines[row*count], row}
	}
	for k := 1; k < count; k++ {
		least := s.Step / 2
		if k == count-1 { // the last window ends with the query, however near that is to the one before
			least = 0
		}
		for row := range slices.Backward(paths) {
			best := paths[max(row-least, 0)]
			for _, p := range paths[max(row-2*s.Step, 0):max(row-least, 0)] {
				if p.sum > best.sum {
					best = p
				}
			}
			paths[row] = path{best.sum + cosines[row*count+k], best.first}
		}
	}
	for row := 1; row < len(paths); row++ { // spans that start in order are what isPeak takes
		paths[row].first = max(paths[row].first, paths[row-1].first)
	}
	for row, p := range slices.Backward(paths) {
		scores[row], times[row][0] = p.sum/float32(count), times[p.first][0]
	}
}
