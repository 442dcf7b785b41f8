// This file cuts a class that is one chain of overlapping clips into stretches, where a set would otherwise have no
// holdout. Drawn footage is often so: every clip of a class repeats one motion.

package recording

import (
	"maps"
	"slices"
)

const (
	stretches  = 5   // of a chain, so that one is a holdout's share
	chainShare = 0.9 // of a class, beyond which one clip outside the chain is no second recording
)

// cutChains takes links that lie within classes. If a holdout is to be drawn, and at least half of the classes are one
// chain each, it replaces their links by those of their stretches, and names them.
func cutChains(p *partition, links []Link) (kept []Link, cut map[string]bool) {
	given := slices.ContainsFunc(p.clips, func(c Clip) bool { return c.Class != "" && !c.Trains })
	if given || len(links) == 0 {
		return links, nil
	}
	trial := p.clone()
	trial.joinAll(links)
	starts := map[string]int{} // a clip of each class's chain
	for _, l := range links {
		class := p.clips[l.A].Class
		n, total := trial.tallies[trial.root(l.A)].byClass[class], p.whole.byClass[class]
		if n > 1 && n >= total-1 && float64(n) > chainShare*float64(total) {
			starts[class] = l.A
		}
	}
	if 2*len(starts) < len(p.whole.byClass) {
		return links, nil
	}
	cut = map[string]bool{}
	neighbours := make([][]int, len(p.clips))
	for _, l := range slices.Concat(withinClasses(p.clips, p.links), links) {
		neighbours[l.A], neighbours[l.B] = append(neighbours[l.A], l.B), append(neighbours[l.B], l.A)
	}
	for _, class := range slices.Sorted(maps.Keys(starts)) {
		cut[class] = true
		chain := outwards(neighbours, starts[class])
		chain = outwards(neighbours, chain[len(chain)-1]) // which is an end
		for i := 1; i < len(chain); i++ {
			if i*stretches/len(chain) == (i-1)*stretches/len(chain) {
				kept = append(kept, Link{chain[i-1], chain[i], Overlap})
			}
		}
	}
	for _, l := range links {
		if !cut[p.clips[l.A].Class] {
			kept = append(kept, l)
		}
	}
	return kept, cut
}

// outwards lists the clips that can be reached from one, the nearest first.
func outwards(neighbours [][]int, from int) []int {
	order, reached := []int{from}, map[int]bool{from: true}
	for i := 0; i < len(order); i++ {
		for _, next := range neighbours[order[i]] {
			if !reached[next] {
				order, reached[next] = append(order, next), true
			}
		}
	}
	return order
}
