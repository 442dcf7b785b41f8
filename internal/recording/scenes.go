// This file links clips that show one scene. It merges looks from the nearest outwards, and then keeps only the groups
// that stand apart. Under a fixed camera everything merges at once, and nothing is kept but what is closer still.

package recording

import (
	"cmp"
	"context"
	"math"
	"slices"
)

// Distances between looks, where 1 is that of a unit vector, times the set's spread.
const (
	// sameScene links any two clips. On UCF101's exercises, under one pair of recordings in 3,000 is as close.
	sameScene = 0.27
	// alikeScene links clips of one class. Only those can flatter a score, and a wrong link among them costs little.
	alikeScene = 0.46
)

const (
	// mostAlike is the most clips that are taken for one recording with no gap around them. A longer chain of likeness
	// is what any large set has.
	mostAlike = 40
	// A group has a gap around it if links of gapRatio times its own length, plus gapNoise, would not double it.
	gapRatio = 1.5
	gapNoise = 0.02
)

// The median distance between the colours of two clips is at least the first of these in varied footage, and at most
// the second under a fixed camera.
const usualSpread, fixedSpread = 0.8, 0.12

type edge struct {
	a, b   int
	length float64
}

// merge is an edge that united two groups, and the group that this made.
type merge struct {
	edge
	next     int // the merge that took this group in, or 0, which can be no merge's next
	size     int
	small    bool
	hasGap   bool
	oneScene string // the class that the group is nearly all of, and nearly all of which it holds

	kept, apart bool // it or a group around it is linked; and that group is no part of a larger scene
}

// joinScenes adds the links, and returns the classes that are a scene of their own.
func joinScenes(p *partition, edges []edge) (oneScene []string) {
	merges := mergeInOrder(p, edges)
	for i := range slices.Backward(merges) {
		m := &merges[i]
		apart := m.next == 0 || merges[m.next].length > sameScene
		if m.next != 0 && merges[m.next].kept {
			m.kept, m.apart = true, merges[m.next].apart
		} else {
			m.kept, m.apart = m.small && (m.hasGap || apart && m.size <= mostAlike), apart
		}
		if m.oneScene != "" && apart && m.length <= sameScene {
			oneScene = append(oneScene, m.oneScene)
		}
	}
	for _, m := range merges {
		if m.kept && m.apart && m.length <= sameScene {
			p.join(Link{m.a, m.b, Scene})
		} else if m.kept {
			p.join(Link{m.a, m.b, Likeness})
		}
	}
	slices.Sort(oneScene)
	return oneScene
}

// mergeInOrder applies every edge to a copy of the groups.
func mergeInOrder(p *partition, edges []edge) (merges []merge) {
	trial := p.clone()
	ahead, reached := p.forest.clone(), 0 // the groups at the far side of the gap
	latest := map[int]int{}               // the merge that made each root's group
	for _, e := range edges {
		a, b := trial.root(e.a), trial.root(e.b)
		if a == b {
			continue
		}
		for _, root := range []int{a, b} {
			if i, ok := latest[root]; ok {
				merges[i].next = len(merges)
			}
		}
		trial.join(Link{A: a, B: b})
		root := trial.root(a)
		latest[root] = len(merges)

		gap := gapRatio*e.length + gapNoise
		for ; reached < len(edges) && edges[reached].length <= gap; reached++ {
			ahead.unite(edges[reached].a, edges[reached].b)
		}
		m := merge{edge: e, size: trial.size[root], small: trial.small(root, mostOfScene)}
		m.hasGap = gap <= alikeScene && ahead.size[ahead.root(root)] < 2*m.size
		if t := trial.tallies[root]; t.swallows() && t.pure() {
			m.oneScene = t.commonest
		}
		merges = append(merges, m)
	}
	return merges
}

// sceneEdges gives, shortest first, enough of the pairs that look alike to span them.
func sceneEdges(ctx context.Context, clips []Clip) ([]edge, error) {
	var points []string
	var owners []int
	for i, c := range clips {
		if c.Look != "" && c.Group == "" {
			points, owners = append(points, c.Look.point()), append(owners, i)
		}
	}
	unit := 255 * spread(points)
	edges, err := neighbourhoods(ctx, points, func(near []int) []edge {
		tree := spanningForest(len(near), func(i, j, within int) int {
			limit := sameScene * unit
			if sameClass(&clips[owners[near[i]]], &clips[owners[near[j]]]) {
				limit = alikeScene * unit
			}
			within = min(within, int(limit*limit))
			if d := squaredDistance(points[near[i]], points[near[j]], within); d <= within {
				return d
			}
			return math.MaxInt
		})
		for i, e := range tree {
			tree[i] = edge{owners[near[e.a]], owners[near[e.b]], math.Sqrt(e.length) / unit}
		}
		return tree
	})
	slices.SortFunc(edges, func(x, y edge) int { return cmp.Or(cmp.Compare(x.length, y.length), x.a-y.a, x.b-y.b) })
	return edges, err
}

// spread is how far apart a set's colours lie, as a share of the usual. Grey, dark or letterboxed footage brings all
// scenes closer together. A set that is mostly one scene gives no measure of that.
func spread(points []string) float64 {
	const sample, steps = 256, 16 // the result moves in steps, so that one more clip seldom changes it
	stride := 1 + len(points)/sample
	var squares []int
	for i := 0; i < len(points); i += stride {
		for j := 0; j < i; j += stride {
			squares = append(squares, squaredDistance(points[i][:colourBins], points[j], math.MaxInt))
		}
	}
	if len(squares) == 0 {
		return 1
	}
	slices.Sort(squares)
	median := math.Sqrt(float64(squares[len(squares)/2])) / 255
	if median <= fixedSpread {
		return 1
	}
	return min(math.Round(steps*median/usualSpread)/steps, 1)
}

// spanningForest is Prim's algorithm on n points. cost gives math.MaxInt for a pair that has no edge, and may do so
// for one whose cost is over within.
func spanningForest(n int, cost func(i, j, within int) int) (edges []edge) {
	type outsider struct{ point, nearest, cost int }
	outside := make([]outsider, n)
	for i := range outside {
		outside[i] = outsider{point: i, cost: math.MaxInt}
	}
	for next := 0; len(outside) > 0; {
		added := outside[next]
		if added.cost != math.MaxInt {
			edges = append(edges, edge{added.nearest, added.point, float64(added.cost)})
		}
		outside[next] = outside[len(outside)-1]
		outside, next = outside[:len(outside)-1], 0
		for i, o := range outside {
			if c := cost(added.point, o.point, o.cost); c < o.cost {
				outside[i].nearest, outside[i].cost = added.point, c
			}
			if outside[i].cost < outside[next].cost {
				next = i
			}
		}
	}
	return edges
}
