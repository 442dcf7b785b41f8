// This file writes and reads the description of a prepared set: a list for each variant, and a manifest
// for what lists cannot say, such as the order of the classes.

package dataset

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"cate/internal/disk"
)

const (
	manifestName    = "cate-set.json"
	manifestVersion = 1
)

type manifest struct {
	Version  int       `json:"version"`
	Variants []variant `json:"variants"` // the first is the default
}

type variant struct {
	Options
	Layout  string   `json:"layout"`
	List    string   `json:"list"`
	Classes []string `json:"classes"`
	Drawn   bool     `json:"drawn,omitempty"` // the list's val split is a holdout, and not the source's own
}

// Variants returns s, and then the same data under each other official split, target or number of shots.
func (s *Set) Variants() ([]*Set, error) {
	var choices []Options
	for n := range s.OfficialSplits {
		choices = append(choices, Options{Split: n + 1})
	}
	for _, target := range s.Targets {
		choices = append(choices, Options{Target: target})
	}
	if s.options.Shots != 0 {
		for _, shots := range shotCounts {
			choices = append(choices, Options{Shots: shots})
		}
	}
	variants := []*Set{s}
	for _, o := range choices {
		if o == s.options {
			continue
		}
		other, err := Open(s.source, o)
		if err != nil {
			return nil, err
		}
		variants = append(variants, other)
	}
	return variants, nil
}

// Source is the path that the set was opened from.
func (s *Set) Source() string { return s.source }

// listOutput is the set's list as the i-th variant, in which the user may have corrected labels. One with no receipt
// is unchanged if it says what the set does, with the holdout drawn by recordings or by names alone.
func (s *Set) listOutput(dir string, i int, rename func(Item) string, force bool) disk.Output {
	intact := func(path string) bool {
		ungrouped := *s
		ungrouped.Items = slices.Clone(s.Items)
		for n, it := range s.Items {
			if it.Regrouped() {
				ungrouped.Items[n].Split = map[Split]Split{Train: Val, Val: Train}[it.Split]
			}
		}
		return disk.Holds(path, s.list(rename)) || disk.Holds(path, ungrouped.list(rename))
	}
	path := filepath.Join(dir, fmt.Sprintf("list%d.csv", i+1))
	return disk.Output{Path: path, Kind: "prepare", Force: force, Intact: intact}
}

// CheckLists makes sure that Describe could write the lists of the variants.
func CheckLists(dir string, variants []*Set, rename func(Item) string, force bool) error {
	for i, s := range variants {
		if err := s.listOutput(dir, i, rename, force).Check(); err != nil {
			return err
		}
	}
	return nil
}

// Describe makes dir a set with the order, labels, groups and splits of the variants.
// rename gives an item's file in dir, or nothing to leave the item out.
func Describe(dir string, variants []*Set, rename func(Item) string, force bool) error {
	m := manifest{Version: manifestVersion}
	var lists []disk.Contents
	for i, s := range variants {
		list := s.listOutput(dir, i, rename, force)
		lists = append(lists, list.With(s.list(rename)))
		m.Variants = append(m.Variants, variant{
			Options: s.options, Layout: s.Layout, List: filepath.Base(list.Path), Classes: s.Classes, Drawn: s.holdout,
		})
	}
	if err := disk.WriteTogether(lists...); err != nil {
		return err
	}
	return disk.WriteJSON(filepath.Join(dir, manifestName), m)
}

// list gives the function that writes the set as a list.
func (s *Set) list(rename func(Item) string) func(io.Writer) error {
	records := [][]string{{"path", "label", "split", "group"}}
	for _, it := range s.Items {
		if name := rename(it); name != "" {
			records = append(records, []string{Cell(name), Cell(s.ClassOf(it)), string(it.Split), Cell(it.Group)})
		}
	}
	return func(w io.Writer) error { return csv.NewWriter(w).WriteAll(records) }
}

func (s *Set) readPrepared() error {
	path := filepath.Join(s.source, manifestName)
	var m manifest
	if err := disk.ReadVersioned(path, manifestVersion, &m); err != nil {
		return err
	}
	if len(m.Variants) == 0 {
		return fmt.Errorf("%s is not completely prepared; run the same prepare command again", s.source)
	}
	for _, v := range m.Variants {
		s.OfficialSplits = max(s.OfficialSplits, v.Split)
		if v.Target != "" {
			s.Targets = append(s.Targets, v.Target)
		}
	}
	slices.Sort(s.Targets)
	usual := m.Variants[0]
	s.Layout = usual.Layout
	s.options = Options{
		Split:  cmp.Or(s.options.Split, usual.Split),
		Target: cmp.Or(s.options.Target, usual.Target),
		Shots:  cmp.Or(s.options.Shots, usual.Shots),
	}
	if err := s.checkOptions(); err != nil {
		return err
	}
	chosen := slices.IndexFunc(m.Variants, func(v variant) bool { return v.Options == s.options })
	if chosen < 0 {
		return fmt.Errorf("%s has no list for these options", path)
	}
	for _, class := range m.Variants[chosen].Classes {
		s.class(class)
	}
	s.inherited = m.Variants[chosen].Drawn
	t, err := readText(filepath.Join(s.source, m.Variants[chosen].List))
	if err != nil {
		return err
	}
	return s.addList(t, Train)
}
