// This file finds the points that may be near each other, in about linear time, with random projection trees.

package recording

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"

	"cate/internal/work"
)

const (
	allPairsUpTo = 1024 // points, among which every pair is compared
	trees        = 6
	leafSize     = 96
)

// neighbourhoods calls find on small lists of the points, so that two which are close are very likely together in at
// least one, and joins what it returns. Each point is a vector of bytes.
func neighbourhoods[T any](ctx context.Context, points []string, find func(near []int) []T) ([]T, error) {
	all := make([]int, len(points))
	for i := range all {
		all[i] = i
	}
	if len(points) <= allPairsUpTo {
		return find(all), nil
	}
	found := make([][]T, trees)
	err := work.Each(ctx, trees, nil, func(tree int) error {
		t := splitter{points, make([]int, len(points)), rand.New(rand.NewPCG(uint64(tree), 0))}
		t.split(slices.Clone(all), func(leaf []int) {
			if ctx.Err() == nil {
				found[tree] = append(found[tree], find(leaf)...)
			}
		})
		return nil
	})
	return slices.Concat(found...), err
}

type splitter struct {
	points []string
	along  []int // each point's place along the line of its latest split
	random *rand.Rand
}

// split halves the list across the line between two of its points, until the parts are leaves.
func (s splitter) split(list []int, leaf func([]int)) {
	if len(list) <= leafSize {
		leaf(list)
		return
	}
	from, to := s.points[list[s.random.IntN(len(list))]], s.points[list[s.random.IntN(len(list))]]
	for _, i := range list {
		sum := 0
		for k, v := range []byte(s.points[i]) {
			sum += int(v) * (int(to[k]) - int(from[k]))
		}
		s.along[i] = sum
	}
	slices.SortFunc(list, func(a, b int) int { return cmp.Or(s.along[a]-s.along[b], a-b) })
	s.split(list[:len(list)/2], leaf)
	s.split(list[len(list)/2:], leaf)
}

// squaredDistance is that of two vectors of bytes, or some number over limit if it is over that.
func squaredDistance(a, b string, limit int) (sum int) {
	const checkEvery = 16
	b = b[:len(a)]
	for from := 0; from < len(a) && sum <= limit; from += checkEvery {
		for k := from; k < min(from+checkEvery, len(a)); k++ {
			d := int(a[k]) - int(b[k])
			sum += d * d
		}
	}
	return sum
}
