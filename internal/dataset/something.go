// This file reads Something-Something v1 and v2, and Something-Else, which regroups v2's videos.

package dataset

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

const (
	v1Prefix = "something-something-v1"
	v2Prefix = "something-something-v2"
)

// somethingParts are the splits, each with the name that its file has.
var somethingParts = []struct {
	name  string
	split Split
}{{"train", Train}, {"validation", Val}, {"test", Test}}

var unbracket = strings.NewReplacer("[", "", "]", "")

func (s *Set) somethingV1(a annotations) func() error {
	labels := a[v1Prefix+"-labels.csv"]
	if labels == "" {
		return nil
	}
	return func() error {
		s.Layout = "ssv1"
		if err := eachLine(labels, func(line string) error {
			s.class(line)
			return nil
		}); err != nil {
			return err
		}
		for _, part := range somethingParts {
			path := a[v1Prefix+"-"+part.name+".csv"]
			if path == "" {
				continue
			}
			if err := eachLine(path, func(line string) error {
				id, class, _ := strings.Cut(line, ";")
				return s.addKnown(Item{Name: id, Split: part.split}, class)
			}); err != nil {
				return err
			}
		}
		s.locate("20bn-" + v1Prefix)
		return nil
	}
}

func (s *Set) somethingV2(a annotations) func() error {
	file := func(part string) string { return a.first(v2Prefix+"-"+part+".json", part+".json") }
	if a[v2Prefix+"-labels.json"] == "" && (file("labels") == "" || !hasTemplates(file("validation"))) {
		return nil
	}
	return func() error {
		s.Layout = "ssv2"
		if err := s.addIndexedClasses(file("labels")); err != nil {
			return err
		}
		answers := map[string]string{}
		if path := a["test-answers.csv"]; path != "" {
			if err := eachLine(path, func(line string) error {
				id, class, _ := strings.Cut(line, ";")
				answers[id] = class
				return nil
			}); err != nil {
				return err
			}
		}
		for _, part := range somethingParts {
			if path := file(part.name); path != "" {
				if err := s.addRecords(path, part.split, answers); err != nil {
					return err
				}
			}
		}
		s.locate("20bn-" + v2Prefix)
		return nil
	}
}

// hasTemplates tells v2's records from any other project's validation.json.
func hasTemplates(path string) bool {
	data, _ := readBytes(path)
	return strings.Contains(string(data[:min(len(data), 1024)]), `"template"`)
}

// somethingElse pretrains on the base classes' videos and evaluates on a few shots of the novel ones.
// In a folder that also has v2's own lists, it is read only if --shots is given.
func (s *Set) somethingElse(a annotations) func() error {
	labels := a["finetune_labels.json"]
	if labels == "" {
		return nil
	}
	if s.options.Shots == 0 && s.somethingV2(a) != nil {
		s.note("reading Something-Something v2, whose training videos include Something-Else's validation videos; " +
			"for Something-Else give --shots, to pretrain too")
		return nil
	}
	return func() error {
		s.Layout = "something-else"
		s.options.Shots = cmp.Or(s.options.Shots, 5)
		if !slices.Contains(shotCounts, s.options.Shots) {
			return fmt.Errorf("--shots %d: %s has 5 and 10", s.options.Shots, s.source)
		}
		if err := s.addIndexedClasses(labels); err != nil {
			return err
		}
		stem := fmt.Sprintf("finetune_%dshot_", s.options.Shots)
		for _, part := range []struct {
			split Split
			names []string
		}{
			{Base, []string{"base_training_set.json"}},
			{Train, []string{stem + "training.json", stem + "train.json"}},
			{Val, []string{stem + "validation.json"}},
		} {
			path, err := s.need(a, part.names...)
			if err != nil {
				return err
			}
			if err := s.addRecords(path, part.split, nil); err != nil {
				return err
			}
		}
		s.locate("20bn-" + v2Prefix)
		return nil
	}
}

var shotCounts = []int{5, 10}

// addIndexedClasses reads a JSON object from class name to index, which may be a number or a string.
func (s *Set) addIndexedClasses(path string) error {
	var indices map[string]json.Number
	if err := readJSON(path, &indices); err != nil {
		return err
	}
	byIndex := func(a, b string) int {
		x, _ := indices[a].Int64()
		y, _ := indices[b].Int64()
		return cmp.Or(cmp.Compare(x, y), cmp.Compare(a, b))
	}
	for _, name := range slices.SortedFunc(maps.Keys(indices), byIndex) {
		s.class(unbracket.Replace(name))
	}
	return nil
}

// addRecords reads a list of v2's records. A record's class is its template; its "label" is a caption.
func (s *Set) addRecords(path string, split Split, answers map[string]string) error {
	var records []struct {
		ID       json.Number
		Template string
	}
	if err := readJSON(path, &records); err != nil {
		return err
	}
	for i, r := range records {
		if r.ID == "" {
			return fmt.Errorf("%s: record %d has no id", path, i+1)
		}
		class := unbracket.Replace(cmp.Or(r.Template, answers[r.ID.String()]))
		if split == Base {
			class = "" // the base classes are not the ones evaluated
		}
		if err := s.addKnown(Item{Name: r.ID.String() + ".webm", Split: split}, class); err != nil {
			return fmt.Errorf("%s: video %s: %w", path, r.ID, err)
		}
	}
	return nil
}
