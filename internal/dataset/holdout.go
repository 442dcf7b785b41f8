// This file keeps evaluation honest: it draws a holdout where a set has no split of its own,
// and withholds from training any video that is also held out.

package dataset

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
)

const (
	holdoutSeed  = "cate holdout 1:" // never the run's seed: every command must draw the same holdout
	holdoutOneIn = 5
)

// lot is a name's place in the seeded draw. It depends on no other name, so the draw hardly moves as a set grows.
func lot(name string) uint64 {
	sum := sha256.Sum256([]byte(holdoutSeed + name))
	return binary.BigEndian.Uint64(sum[:])
}

func (s *Set) chooseScored() {
	for _, split := range []Split{Val, Test} {
		if slices.ContainsFunc(s.Items, func(it Item) bool { return it.Split == split && it.Label != NoLabel }) {
			s.scored = split
			break
		}
	}
	s.inherited = s.inherited && s.scored == Val
	switch {
	case s.inherited:
		s.holdout = true
		for i, it := range s.Items {
			s.Items[i].drawn = it.Split == Val
		}
	case s.scored == "":
		s.drawHoldout(nil)
	}
}

// Together names the items that must stay on one side with this one: its recording, its group, or itself.
func (it Item) Together() string { return cmp.Or(it.unit, it.Group, it.Key()) }

// Regrouped reports whether a drawn holdout would have put the item on the other side, had no recordings been found.
func (it Item) Regrouped() bool { return it.moved }

// Drawn reports whether the split that is scored is a holdout, and not the set's own.
func (s *Set) Drawn() bool { return s.holdout }

// Avoiding gives the set with a drawn holdout drawn again, from the recordings that have no barred item.
func (s *Set) Avoiding(barred func(Item) bool) *Set {
	other := *s
	other.Items, other.unusable = slices.Clone(s.Items), 0
	other.drawHoldout(barred)
	if s.recordings != nil {
		other.recordings = new(*s.recordings)
		other.recordings.shared = nil
	}
	return &other
}

// A ticket is what the holdout takes or leaves whole.
type ticket struct {
	lot    uint64
	items  []int
	counts map[int]int // by label
	found  bool        // it is a recording that Scan found
	barred bool
}

// tickets gives the training items in the order of their lots, and their number in each class.
func (s *Set) tickets(barred func(Item) bool) (tickets []*ticket, total []int) {
	total = make([]int, len(s.Classes))
	byName := map[string]*ticket{}
	for i, it := range s.Items {
		if it.Split != Train {
			continue
		}
		name := it.Together()
		t := byName[name]
		if t == nil {
			t = &ticket{lot: lot(name), counts: map[int]int{}, found: it.unit != ""}
			tickets, byName[name] = append(tickets, t), t
		}
		t.items, t.barred = append(t.items, i), t.barred || barred != nil && barred(it)
		if it.Label != NoLabel {
			t.counts[it.Label]++
			total[it.Label]++
		}
	}
	slices.SortFunc(tickets, func(a, b *ticket) int { return cmp.Compare(a.lot, b.lot) })
	return tickets, total
}

// drawHoldout moves about a fifth of each class from Train to Val, in place of any earlier draw.
// It takes whole tickets in the order of their lots, and never the last of a class.
func (s *Set) drawHoldout(barred func(Item) bool) {
	if len(s.Classes) == 0 {
		return
	}
	for i, it := range s.Items {
		if it.drawn {
			s.Items[i].Split, s.Items[i].drawn = Train, false
		}
	}
	s.scored, s.holdout = "", false
	tickets, total := s.tickets(barred)
	// A recording that is much of a class would leave little to train on, so those come last, the smallest first.
	slices.SortStableFunc(tickets, func(a, b *ticket) int { return cmp.Compare(a.excess(total), b.excess(total)) })
	held := make([]int, len(s.Classes))
	for _, t := range tickets {
		if t.barred || !improves(t.counts, held, total) {
			continue
		}
		for label, n := range t.counts {
			held[label] += n
		}
		for _, i := range t.items {
			s.Items[i].Split, s.Items[i].drawn = Val, true
		}
		s.scored, s.holdout = Val, true
	}
}

// excess is by how much a found recording is over a third of some class, if it is.
func (t *ticket) excess(total []int) (most float64) {
	for label, n := range t.counts {
		if t.found && n > 1 {
			most = max(most, float64(n)/float64(total[label])-1.0/3)
		}
	}
	return most
}

// improves reports whether to hold out a group with these counts by class: it must leave every class something
// to train on, and either give a class its first held-out item or bring the classes nearer to their shares.
func improves(counts map[int]int, held, total []int) bool {
	first, gain := false, 0
	for label, n := range counts {
		if held[label]+n == total[label] {
			return false
		}
		distance := func(n int) int { return max(n*holdoutOneIn-total[label], total[label]-n*holdoutOneIn) }
		first = first || held[label] == 0
		gain += distance(held[label]) - distance(held[label]+n)
	}
	return first || gain > 0
}

// identity tells whether two items are one video: by path before a scan, and by contents after it.
type identity struct {
	path     string
	contents uint64
}

// withholdLeaks marks and reports each training item that is also held out.
func (s *Set) withholdLeaks(identify func(Item) identity) {
	held := map[identity]int{}
	for i, it := range s.Items {
		if it.Split.heldOut() {
			held[identify(it)] = i
		}
	}
	for i, it := range s.Items {
		if twin, ok := held[identify(it)]; ok && !it.Split.heldOut() && !it.leaks {
			s.Items[i].leaks = true
			other := s.Items[twin]
			reason := fmt.Sprintf("in both %s and %s (as %s), so not trained on", it.Split, other.Split, other.Name)
			s.Problems = append(s.Problems, Problem{Path: it.Path, Reason: reason})
		}
	}
}

// HoldOutWithin divides some of the set's items as a drawn holdout would: about a fifth of each class is held, in
// whole groups and recordings that have no barred item, and every class keeps some.
func (s *Set) HoldOutWithin(items []Item, barred func(Item) bool) (kept, held []Item) {
	within := Set{Classes: s.Classes, Items: slices.Clone(items)}
	for i := range within.Items {
		within.Items[i].Split = Train
	}
	within.drawHoldout(barred)
	for i, it := range items {
		if within.Items[i].Split == Val {
			held = append(held, it)
		} else {
			kept = append(kept, it)
		}
	}
	return kept, held
}
