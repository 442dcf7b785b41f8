// This file finds which of a set's videos come from one recording, and remembers that beside the scan.

package dataset

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"slices"

	"cate/internal/disk"
	"cate/internal/recording"
)

// recordings is what finding them leaves to be said.
type recordings struct {
	evidence map[recording.Evidence]bool // the kinds that linked any videos
	oneScene []string                    // classes
	oneChain []string                    // classes
	shared   []string                    // scored videos whose recording is also trained on, in a given split
}

// findRecordings names each item's recording, and draws a holdout again by those. Unusable items still take part, so
// that the draw does not move when a file breaks.
func (s *Set) findRecordings(ctx context.Context, facts []fact, progress func(done, total int)) error {
	keys, order := make([]string, len(s.Items)), make([]int, len(s.Items))
	for i, it := range s.Items {
		keys[i], order[i] = it.Key(), i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(keys[a], keys[b]) })
	clips, items := make([]recording.Clip, len(order)), make([]*Item, len(order))
	for place, i := range order {
		it := &s.Items[i]
		items[place] = it
		clips[place] = recording.Clip{
			Name: keys[i], Class: s.ClassOf(*it), Group: it.Group, Trains: it.drawable(),
			Identity: it.identity(), Look: facts[i].Look, Info: it.Info, Open: it.Open,
		}
	}
	found, err := s.findOrRecall(ctx, clips, progress)
	if err != nil {
		return err
	}
	s.recordings = &recordings{
		evidence: map[recording.Evidence]bool{}, oneScene: found.OneScene, oneChain: found.OneChain,
	}
	for _, l := range found.Links {
		s.recordings.evidence[l.Why] = true
	}
	sizes := drawableByLabel(items)
	for members := range groupsOf(found, items, recording.Likeness) {
		whole, rest := wholeClasses(members, sizes)
		nameRecording(whole)
		nameRecording(rest)
	}
	if s.holdout && !s.inherited {
		s.redraw()
		return nil
	}
	for members := range groupsOf(found, items, recording.Scene) {
		if s.inherited {
			_, members = wholeClasses(members, sizes)
		}
		s.recordings.shared = append(s.recordings.shared, s.scoredBesideTraining(members)...)
	}
	return nil
}

func groupsOf(found recording.Found, items []*Item, weakest recording.Evidence) iter.Seq[[]*Item] {
	return func(yield func([]*Item) bool) {
		for _, places := range found.Members(len(items), weakest) {
			members := make([]*Item, len(places))
			for i, place := range places {
				members[i] = items[place]
			}
			if !yield(members) {
				return
			}
		}
	}
}

// drawable reports whether the item is on the side from which holdouts are drawn.
func (it Item) drawable() bool { return it.drawn || !it.Split.heldOut() }

func drawableByLabel(items []*Item) map[int]int {
	counts := map[int]int{}
	for _, it := range items {
		if it.drawable() && it.Label != NoLabel {
			counts[it.Label]++
		}
	}
	return counts
}

// wholeClasses parts a recording into the classes that occur nowhere else, and the rest. The former must be trained
// on, and would keep the rest from being held out, though they give away none of its labels.
func wholeClasses(members []*Item, sizes map[int]int) (whole, rest []*Item) {
	counts := drawableByLabel(members)
	for _, it := range members {
		if it.Group == "" && it.drawable() && it.Label != NoLabel && counts[it.Label] == sizes[it.Label] {
			whole = append(whole, it)
		} else {
			rest = append(rest, it)
		}
	}
	return whole, rest
}

// nameRecording gives the members the least of their names, unless they are just one group.
func nameRecording(members []*Item) {
	if len(members) == 0 {
		return
	}
	names := make([]string, len(members))
	for i, it := range members {
		names[i] = it.Together()
	}
	if least := slices.Min(names); least != slices.Max(names) {
		for _, it := range members {
			it.unit = least
		}
	}
}

func (s *Set) redraw() {
	before := make([]bool, len(s.Items))
	for i, it := range s.Items {
		before[i] = it.drawn
	}
	s.drawHoldout(nil)
	for i, it := range s.Items {
		s.Items[i].moved = it.drawn != before[i]
	}
}

// scoredBesideTraining names the members that are scored while another is trained on. Copies are withheld instead.
func (s *Set) scoredBesideTraining(members []*Item) (names []string) {
	withheld := map[uint64]bool{0: true} // which is that of an unusable video
	for _, it := range members {
		withheld[it.identity()] = withheld[it.identity()] || it.Split.heldOut()
	}
	if !slices.ContainsFunc(members, func(it *Item) bool { return it.Split == Train && !withheld[it.identity()] }) {
		return nil
	}
	for _, it := range members {
		if it.Split == s.scored && it.Label != NoLabel && it.identity() != 0 {
			names = append(names, it.Name)
		}
	}
	return names
}

// recalled comes first in the cache's file. The landmarks follow, and are read only if the set has changed.
type recalled struct {
	Key   [sha256.Size]byte // of the clips
	Found recording.Found
}

// findOrRecall treats a cache that cannot be read or written as empty: Scan has already said so.
func (s *Set) findOrRecall(
	ctx context.Context, clips []recording.Clip, progress func(done, total int),
) (recording.Found, error) {
	hash := sha256.New()
	var line []byte
	for _, c := range clips {
		line = fmt.Appendf(line[:0], "%s\x00%s\x00%s\x00%t %x\n", c.Name, c.Class, c.Group, c.Trains, c.Identity)
		hash.Write(line)
	}
	now := recalled{Key: [sha256.Size]byte(hash.Sum(nil))}
	known := map[uint64]recording.Landmarks{}
	path, noCache := cachePath(s.source)
	path += fmt.Sprintf(".recordings%d-%d-%s", s.options.Split, s.options.Shots, s.options.Target)
	if file, err := os.Open(path); err == nil {
		defer func() { _ = file.Close() }()
		var then recalled
		decoder := gob.NewDecoder(file)
		if decoder.Decode(&then) == nil && then.Key == now.Key {
			return then.Found, nil
		}
		if decoder.Decode(&known) != nil {
			clear(known)
		}
	}
	var err error
	if now.Found, err = recording.Find(ctx, clips, recording.Options{Known: known, Progress: progress}); err != nil {
		now = recalled{} // the landmarks of an interrupted search are still worth keeping
	}
	if noCache == nil {
		_ = disk.Write(path, func(w io.Writer) error {
			encoder := gob.NewEncoder(w)
			return errors.Join(encoder.Encode(now), encoder.Encode(known))
		})
	}
	return now.Found, err
}
