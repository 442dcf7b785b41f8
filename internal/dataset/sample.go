// Drawing parts of a list of items.

package dataset

import (
	"math/rand/v2"
	"slices"
)

// HoldOutFifth draws whole groups and recordings, and gives both sides in a random order.
// With a single group, none is kept.
func HoldOutFifth(items []Item, r *rand.Rand) (kept, held []Item) {
	groups := map[string][]Item{}
	var names []string
	for _, it := range items {
		name := it.Together()
		if groups[name] == nil {
			names = append(names, name)
		}
		groups[name] = append(groups[name], it)
	}
	for place, i := range r.Perm(len(names)) {
		if place%5 == 0 {
			held = append(held, groups[names[i]]...)
		} else {
			kept = append(kept, groups[names[i]]...)
		}
	}
	return kept, held
}

// Thin keeps at most limit items: the same share of each class, spread evenly through it.
func Thin(items []Item, limit int) []Item {
	if len(items) <= limit {
		return items
	}
	byClass := slices.SortedStableFunc(slices.Values(items), func(a, b Item) int { return a.Label - b.Label })
	kept := make([]Item, limit)
	for i := range kept {
		kept[i] = byClass[(2*i+1)*len(items)/(2*limit)]
	}
	return kept
}

// Labels lists the items' labels.
func Labels(items []Item) []int {
	labels := make([]int, len(items))
	for i, it := range items {
		labels[i] = it.Label
	}
	return labels
}

// HasTwoClasses reports whether the items' labels differ.
func HasTwoClasses(items []Item) bool {
	return slices.ContainsFunc(items, func(it Item) bool { return it.Label != items[0].Label })
}
