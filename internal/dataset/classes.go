// This file names and orders a set's classes, and checks them against its videos.

package dataset

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// class returns the index of a class, adding it if it is new.
func (s *Set) class(name string) int {
	name = className(name)
	label, ok := s.labels[name]
	if !ok {
		label = len(s.Classes)
		s.labels[name] = label
		s.Classes = append(s.Classes, name)
	}
	return label
}

// className undoes the changes that programs silently make to a label: accents in two parts, no-break spaces,
// and 12.0 for 12. The result is UTF-8, whatever a folder was called, because models and reports store it in JSON.
func className(label string) string {
	if whole, ok := strings.CutSuffix(label, ".0"); ok && isInteger(whole) {
		return whole
	}
	return norm.NFC.String(plainSpaces(asUTF8(label)))
}

func plainSpaces(text string) string { return strings.ReplaceAll(text, "\u00a0", " ") }

// sortClasses orders the classes by value if all are whole numbers, and by name otherwise.
func (s *Set) sortClasses() {
	found := slices.Clone(s.Classes)
	slices.Sort(s.Classes)
	if !slices.ContainsFunc(found, func(name string) bool { return !isInteger(name) }) {
		slices.SortStableFunc(s.Classes, func(a, b string) int {
			x, _ := strconv.Atoi(a)
			y, _ := strconv.Atoi(b)
			return cmp.Compare(x, y)
		})
	}
	folded := map[string]string{}
	for label, name := range s.Classes {
		s.labels[name] = label
		if other, ok := folded[strings.ToLower(name)]; ok {
			s.note("%q and %q differ only in case, and are taken as two classes", other, name)
		}
		folded[strings.ToLower(name)] = name
	}
	for i, it := range s.Items {
		if it.Label != NoLabel {
			s.Items[i].Label = s.labels[found[it.Label]]
		}
	}
}

// dropEmptyClasses forgets the classes that have no usable video. A public set keeps its official list.
func (s *Set) dropEmptyClasses() {
	if s.Layout != "folder" && s.Layout != "list" {
		return
	}
	empty := s.absentFrom(s.Items)
	if len(empty) == 0 {
		return
	}
	s.note("a class with no usable video is left out: %s", few(empty))
	all := s.Classes
	s.Classes, s.labels = nil, map[string]int{}
	for _, name := range all {
		if !slices.Contains(empty, name) {
			s.class(name)
		}
	}
	for i, it := range s.Items {
		if it.Label != NoLabel {
			s.Items[i].Label = s.labels[all[it.Label]]
		}
	}
}

// reportRelabelled names each video that is also in the set under another label.
func (s *Set) reportRelabelled() {
	first := map[uint64]*Item{}
	for i, it := range s.Items {
		switch other := first[it.identity()]; {
		case it.Label == NoLabel:
		case other == nil:
			first[it.identity()] = &s.Items[i]
		case other.Label != it.Label:
			const format = "labelled %q, but it is the same video as %s, which is labelled %q"
			reason := fmt.Sprintf(format, s.ClassOf(it), other.Name, s.ClassOf(*other))
			s.Problems = append(s.Problems, Problem{Path: it.Path, Reason: reason})
		}
	}
}
