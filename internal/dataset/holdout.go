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
			return
		}
	}
	if s.drawHoldout() > 0 {
		s.scored = Val
		s.holdout = true
	}
}

// HoldoutNote announces the holdout, if one was drawn.
func (s *Set) HoldoutNote() string {
	if !s.holdout {
		return ""
	}
	e := s.labelled()
	const format = "no labelled validation or test split: " +
		"holding out %d of %d labelled videos, about a fifth of each class, as val"
	note := fmt.Sprintf(format, len(e.Test), len(e.Train)+len(e.Test))
	if s.united > 0 {
		note += fmt.Sprintf("; copies moved to the side of their original: %d", s.united)
	}
	return note
}

// drawHoldout moves about a fifth of each class from Train to Val, and returns how many items moved.
// It takes whole groups in the order of their lots, and never the last of a class.
func (s *Set) drawHoldout() (moved int) {
	if len(s.Classes) == 0 {
		return 0
	}
	type ticket struct {
		lot  uint64
		item int
	}
	var tickets []ticket
	total, held := make([]int, len(s.Classes)), make([]int, len(s.Classes))
	for i, it := range s.Items {
		if it.Split != Train {
			continue
		}
		tickets = append(tickets, ticket{lot(cmp.Or(it.Group, it.Key())), i})
		if it.Label != NoLabel {
			total[it.Label]++
		}
	}
	slices.SortFunc(tickets, func(a, b ticket) int { return cmp.Compare(a.lot, b.lot) })

	for len(tickets) > 0 {
		// A group's tickets have the same lot, so the next group is the first size tickets.
		size := 0
		counts := map[int]int{}
		for ; size < len(tickets) && tickets[size].lot == tickets[0].lot; size++ {
			if label := s.Items[tickets[size].item].Label; label != NoLabel {
				counts[label]++
			}
		}
		if improves(counts, held, total) {
			for label, n := range counts {
				held[label] += n
			}
			for _, t := range tickets[:size] {
				s.Items[t.item].Split = Val
			}
			moved += size
		}
		tickets = tickets[size:]
	}
	return moved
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
	path   string
	digest uint64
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

// uniteCopies puts links to and copies of one video on the same side of a drawn holdout: that of the first by name.
func (s *Set) uniteCopies() {
	movable := func(it Item) bool { return it.Group == "" && it.Label != NoLabel }
	first := make(map[uint64]int, len(s.Items))
	for i, it := range s.Items {
		if j, ok := first[it.digest]; movable(it) && (!ok || it.Key() < s.Items[j].Key()) {
			first[it.digest] = i
		}
	}
	for i, it := range s.Items {
		if split := s.Items[first[it.digest]].Split; movable(it) && split != it.Split {
			s.Items[i].Split = split
			s.united++
		}
	}
}
