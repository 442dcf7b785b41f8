// Package recording finds the clips of a set that come from one recording, by their names and their pictures.
// A classifier that has learnt one such clip knows the others' label without knowing the action, so they must stay on
// one side of a holdout. docs/data.md gives the rules.
package recording

import (
	"context"
	"maps"
	"slices"

	"cate/internal/video"
)

// A Clip is one video of a set.
type Clip struct {
	Name     string // with forward slashes, relative to the set
	Class    string // empty if it has no label
	Group    string // as the user gave it, or empty
	Trains   bool   // it is on the side from which holdouts are drawn
	Identity uint64 // the same for copies; 0 if it cannot be read
	Look     Look
	Info     video.Info
	Open     func() (*video.Reader, error)
}

// Evidence is why two clips are taken for one recording.
type Evidence int

// The kinds of evidence, strongest first.
const (
	Given    Evidence = iota // the user put them in one group
	Copy                     // they have the same bytes, or were prepared from the same
	Overlap                  // they share frames
	Name                     // their names differ only in a counter
	Scene                    // they look alike, and unlike the rest
	Likeness                 // as Scene, but too loosely to tell the user that they share one
)

// A Link joins two clips, given by their places in the list.
type Link struct {
	A, B int
	Why  Evidence
}

// Found is what Find finds.
type Found struct {
	Links []Link // a forest, each tree of which is one recording
	// OneScene has the classes whose clips are nearly all of one scene that no other class has. Such a scene cannot be
	// held out, so it is not linked.
	OneScene []string
	// OneChain has the classes that are one chain of overlapping clips, and were cut into stretches to have a holdout.
	OneChain []string
}

// Options control Find.
type Options struct {
	// Known has the landmarks of clips that were decoded before, by their Identity. Find adds to it.
	Known    map[uint64]Landmarks
	Progress func(done, total int) // of decoding, if the clips overlap; optional
}

// Find links the clips of each recording. The result can depend on the order of the clips.
func Find(ctx context.Context, clips []Clip, o Options) (Found, error) {
	likeness, err := sceneEdges(ctx, clips)
	if err != nil {
		return Found{}, err
	}
	names := linkNames(clips)
	p, found := group(clips, overlaps{}, names, likeness)
	apart := func(l Link) bool { return p.root(l.A) != p.root(l.B) }
	shared, err := findOverlaps(ctx, clips, apart, o)
	if err != nil {
		return Found{}, err
	}
	if len(shared.sure) > 0 {
		_, found = group(clips, shared, names, likeness)
	}
	return found, nil
}

// group weighs the evidence, the strongest first.
func group(clips []Clip, shared overlaps, names []Link, likeness []edge) (*partition, Found) {
	p := newPartition(clips)
	p.joinAll(linkEqual(clips, Given, func(c Clip) string { return c.Group }))
	p.joinAll(linkEqual(clips, Copy, func(c Clip) uint64 { return c.Identity }))
	// A window that slides through one long recording links the whole set. That chain may break where the label
	// changes, since frames that were learnt under another label give nothing away.
	chains, cut := cutChains(p, withinClasses(clips, shared.sure))
	p.joinAll(chains)
	// Any other link would only join a chain's stretches again.
	isCut := func(a, b int) bool { return cut[clips[a].Class] || cut[clips[b].Class] }
	uncut := func(links []Link) []Link {
		return slices.DeleteFunc(slices.Clone(links), func(l Link) bool { return isCut(l.A, l.B) })
	}
	p.joinWhereSmall(uncut(withinClasses(clips, shared.faint)), mostOfSet)
	p.joinWhereSmall(uncut(shared.sure), mostOfSet)
	p.joinWhereSmall(uncut(names), mostOfNamed)
	likeness = slices.DeleteFunc(slices.Clone(likeness), func(e edge) bool { return isCut(e.a, e.b) })
	oneScene := joinScenes(p, likeness)
	if len(cut) > 0 {
		oneScene = nil // a scene may be shared with a class that took no part
	}
	return p, Found{Links: p.links, OneScene: oneScene, OneChain: slices.Sorted(maps.Keys(cut))}
}

func sameClass(a, b *Clip) bool { return a.Class != "" && a.Class == b.Class }

func withinClasses(clips []Clip, links []Link) []Link {
	return slices.DeleteFunc(slices.Clone(links), func(l Link) bool { return !sameClass(&clips[l.A], &clips[l.B]) })
}

// linkEqual links the clips that have the same key, unless it is zero.
func linkEqual[K comparable](clips []Clip, why Evidence, key func(Clip) K) (links []Link) {
	var zero K
	first := map[K]int{}
	for i, c := range clips {
		k := key(c)
		if j, ok := first[k]; ok {
			links = append(links, Link{j, i, why})
		} else if k != zero {
			first[k] = i
		}
	}
	return links
}

// Members lists the clips of each recording that has several, by those links whose evidence is at least weakest.
func (f Found) Members(clips int, weakest Evidence) [][]int {
	forest := newForest(clips)
	for _, l := range f.Links {
		if l.Why <= weakest {
			forest.unite(l.A, l.B)
		}
	}
	var groups [][]int
	place := map[int]int{} // by root
	for i := range clips {
		root := forest.root(i)
		if forest.size[root] == 1 {
			continue
		}
		if _, ok := place[root]; !ok {
			place[root] = len(groups)
			groups = append(groups, nil)
		}
		groups[place[root]] = append(groups[place[root]], i)
	}
	return groups
}
