// This file draws the small training sets of few-shot evaluation.

package measure

import (
	"math/rand/v2"
	"slices"
)

// DrawShots returns the sorted indices of `shots` random examples of each class, or all that a smaller class has.
// With one seed, a larger draw contains every smaller one.
func DrawShots(labels []int, shots int, seed uint64) []int {
	var drawn []int
	taken := map[int]int{}
	for _, i := range rand.New(rand.NewPCG(seed, 0)).Perm(len(labels)) {
		if taken[labels[i]] < shots {
			taken[labels[i]]++
			drawn = append(drawn, i)
		}
	}
	slices.Sort(drawn)
	return drawn
}
