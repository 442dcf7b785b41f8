// This file merges clips into groups, and knows when a group has grown too large to hold out.

package recording

import (
	"maps"
	"slices"
)

// A group is too large for a holdout beyond these shares of the training videos.
const (
	mostOfClass = 0.75
	mostOfSet   = 0.4  // unless it is pure
	mostOfNamed = 0.67 // likewise, for a group by names, which has no parts to fall back on
	mostOfScene = 0.25 // likewise, for a group by looks: a scene that shows many classes gives none away
	pureShare   = 0.8  // of a group's videos that are of one class
)

// forest is a union-find structure.
type forest struct{ parent, size []int }

func newForest(n int) forest {
	f := forest{make([]int, n), slices.Repeat([]int{1}, n)}
	for i := range n {
		f.parent[i] = i
	}
	return f
}

func (f forest) clone() forest { return forest{slices.Clone(f.parent), slices.Clone(f.size)} }

func (f forest) root(i int) int {
	for f.parent[i] != i {
		f.parent[i] = f.parent[f.parent[i]]
		i = f.parent[i]
	}
	return i
}

// unite merges the trees of a and b. It returns the root that remains and the one that went, which are equal if
// there was only one tree.
func (f forest) unite(a, b int) (kept, gone int) {
	kept, gone = f.root(a), f.root(b)
	if f.size[kept] < f.size[gone] {
		kept, gone = gone, kept
	}
	if kept != gone {
		f.parent[gone] = kept
		f.size[kept] += f.size[gone]
	}
	return kept, gone
}

// tally counts a group's training videos.
type tally struct {
	videos    int
	byClass   map[string]int
	commonest string
	labelled  int
	swallowed int // videos of the classes of which it has over mostOfClass, and more than one video
}

// swallows reports whether the group is mostly whole classes. A recording that has a rare class to itself is not.
func (t *tally) swallows() bool { return 2*t.swallowed > t.labelled }

func (t *tally) pure() bool { return float64(t.byClass[t.commonest]) >= pureShare*float64(t.videos) }

// partition is the groups so far, and the links that made them.
type partition struct {
	forest
	clips   []Clip
	links   []Link
	tallies []tally // by root
	whole   tally
}

func newPartition(clips []Clip) *partition {
	p := &partition{forest: newForest(len(clips)), clips: clips, tallies: make([]tally, len(clips))}
	p.whole.byClass = map[string]int{}
	for i, c := range clips {
		if !c.Trains {
			continue
		}
		p.tallies[i].videos = 1
		p.whole.videos++
		if c.Class != "" {
			p.tallies[i].byClass, p.tallies[i].commonest = map[string]int{c.Class: 1}, c.Class
			p.tallies[i].labelled = 1
			p.whole.byClass[c.Class]++
		}
	}
	return p
}

// clone gives the same groups, to try links on.
func (p *partition) clone() *partition {
	trial := &partition{forest: p.forest.clone(), clips: p.clips, tallies: slices.Clone(p.tallies), whole: p.whole}
	for i, t := range trial.tallies {
		trial.tallies[i].byClass = maps.Clone(t.byClass)
	}
	return trial
}

func (p *partition) join(l Link) {
	kept, gone := p.unite(l.A, l.B)
	if kept == gone {
		return
	}
	p.links = append(p.links, l)
	t, other := &p.tallies[kept], p.tallies[gone]
	p.tallies[gone] = tally{}
	t.videos += other.videos
	t.labelled += other.labelled
	if t.byClass == nil {
		t.byClass = map[string]int{}
	}
	for class, n := range other.byClass {
		t.swallowed -= p.swallowed(class, t.byClass[class])
		n += t.byClass[class]
		t.byClass[class] = n
		if n > t.byClass[t.commonest] {
			t.commonest = class
		}
		t.swallowed += p.swallowed(class, n)
	}
}

// swallowed is n, if so many videos are too much of a class for one group, and otherwise 0.
func (p *partition) swallowed(class string, n int) int {
	if n > 1 && float64(n) > mostOfClass*float64(p.whole.byClass[class]) {
		return n
	}
	return 0
}

func (p *partition) joinAll(links []Link) {
	for _, l := range links {
		p.join(l)
	}
}

// small reports whether a clip's group has training videos, and leaves enough of the others for a holdout.
func (p *partition) small(clip int, most float64) bool {
	t := &p.tallies[p.root(clip)]
	return t.videos > 0 && !t.swallows() && (t.pure() || float64(t.videos) <= most*float64(p.whole.videos))
}

// joinWhereSmall takes the links, except those that together would make a group too large.
func (p *partition) joinWhereSmall(links []Link, most float64) {
	if len(links) == 0 {
		return
	}
	trial := p.clone()
	trial.joinAll(links)
	for _, l := range links {
		if trial.small(l.A, most) {
			p.join(l)
		}
	}
}
