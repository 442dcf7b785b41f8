// This file says how far an accuracy on so few examples can be trusted.

package measure

import "math"

// z95 is the normal quantile of a two-sided 95% interval.
const z95 = 1.959964

// Interval is the 95% Wilson interval of an accuracy, in percent. Examples of one group tend to be right or wrong
// together, so their number is reduced by as much as they do, though not below what the groups alone would count for.
// With no groups, each example is its own.
func Interval(right []bool, groups []string) [2]float64 {
	hits := 0
	for _, r := range right {
		if r {
			hits++
		}
	}
	p, n := float64(hits)/float64(len(right)), float64(len(right))
	if groups != nil {
		n = effectiveCount(right, groups, p)
	}
	const z2 = z95 * z95
	middle, half := p+z2/(2*n), z95*math.Sqrt(p*(1-p)/n+z2/(4*n*n))
	scale := 100 / (1 + z2/n)
	return [2]float64{max(scale*(middle-half), 0), min(scale*(middle+half), 100)}
}

// effectiveCount is the number of independent examples whose accuracy would vary as much as p does between groups.
func effectiveCount(right []bool, groups []string, p float64) float64 {
	type tally struct{ size, surplus float64 }
	var tallies []tally
	place := map[string]int{}
	for i, group := range groups {
		if _, ok := place[group]; !ok {
			place[group] = len(tallies)
			tallies = append(tallies, tally{})
		}
		t := &tallies[place[group]]
		t.size, t.surplus = t.size+1, t.surplus-p
		if right[i] {
			t.surplus++
		}
	}
	var sizes, surpluses float64 // sums of squares
	for _, t := range tallies {
		sizes += t.size * t.size
		surpluses += t.surplus * t.surplus
	}
	n, k := float64(len(right)), float64(len(tallies))
	least := n * n / sizes
	if p == 0 || p == 1 || k == 1 {
		return least
	}
	variance := k / (k - 1) * surpluses / (n * n)
	return min(max(p*(1-p)/variance, least), n)
}
