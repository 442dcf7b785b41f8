// This file says how a set is divided, and what a score on it should not be read without.

package dataset

import (
	"fmt"
	"slices"
	"strings"

	"cate/internal/recording"
)

// SplitNotes announce the holdout and the recordings that were found, and then give the Doubts.
func (s *Set) SplitNotes() (notes []string) {
	if !s.holdout || s.inherited {
		return s.Doubts()
	}
	e := s.labelled()
	const format = "no labelled validation or test split: holding out %d of %d labelled videos (%.0f%%) as val"
	all := len(e.Train) + len(e.Test)
	notes = append(notes, fmt.Sprintf(format, len(e.Test), all, 100*float64(len(e.Test))/float64(max(all, 1))))
	return slices.Concat(notes, s.groupingNote(), s.Doubts())
}

var evidenceText = []struct {
	kinds []recording.Evidence
	text  string
}{
	{[]recording.Evidence{recording.Copy}, "are copies"},
	{[]recording.Evidence{recording.Overlap}, "share frames"},
	{[]recording.Evidence{recording.Name}, "have names that differ only in a counter"},
	{[]recording.Evidence{recording.Scene, recording.Likeness}, "look alike"},
}

func (s *Set) groupingNote() []string {
	videos, units := 0, map[string]bool{}
	for _, it := range s.Items {
		if it.unit != "" {
			videos++
			units[it.unit] = true
		}
	}
	if videos == 0 {
		return nil
	}
	var reasons []string
	for _, e := range evidenceText {
		if slices.ContainsFunc(e.kinds, func(kind recording.Evidence) bool { return s.recordings.evidence[kind] }) {
			reasons = append(reasons, e.text)
		}
	}
	const format = "videos that %s are taken for one recording, and stay on one side: %d videos, in groups: %d " +
		"(`cate inspect --files` shows them)"
	return []string{fmt.Sprintf(format, strings.Join(reasons, " or "), videos, len(units))}
}

// Doubts are the ways in which the set's split may flatter a score, or leave a class out of it.
func (s *Set) Doubts() (doubts []string) {
	r := s.recordings
	if r == nil || s.scored == "" {
		return nil
	}
	e := s.labelled()
	if len(r.shared) > 0 {
		const format = "%d of the %d %s videos, such as %s, seem to share a recording or group with training videos, " +
			"which can flatter a score; the splits are kept as given"
		doubts = append(doubts, fmt.Sprintf(format, len(r.shared), len(e.Test), s.scored, r.shared[0]))
	}
	if len(r.oneScene) > 0 {
		doubts = append(doubts, "a score cannot tell the action from the scene in a class that has one scene "+
			"to itself: "+few(r.oneScene))
	}
	if len(r.oneChain) > 0 {
		doubts = append(doubts, "a class whose clips all overlap is scored on one stretch of them, which shares "+
			"frames with training videos and can flatter a score: "+few(r.oneChain))
	}
	if unscored := s.absentFrom(e.Test); s.holdout && len(unscored) > 0 {
		doubts = append(doubts, "a class with no video, group or recording that can be held out is not scored: "+
			few(unscored))
	}
	return doubts
}

// Unlearnable is a note on the classes that have no labelled training video, or nothing if there are none.
func (s *Set) Unlearnable() []string {
	if absent := s.absentFrom(s.labelled().Train); len(absent) > 0 {
		return []string{"a class with no training video is not learnt, and never predicted: " + few(absent)}
	}
	return nil
}

// absentFrom names the classes of which there is no video among the items.
func (s *Set) absentFrom(items []Item) []string {
	absent := slices.Clone(s.Classes)
	for _, it := range items {
		if it.Label != NoLabel {
			absent[it.Label] = ""
		}
	}
	return slices.DeleteFunc(absent, func(name string) bool { return name == "" })
}

// few lists the first of the names, and counts the rest.
func few(names []string) string {
	const most = 5
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}
