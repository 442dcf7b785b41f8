// This file reads UCF101 and HMDB51, which each come with three ways to split them.

package dataset

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
)

func (s *Set) ucf101(a annotations) func() error {
	if a["classInd.txt"] == "" || a.first("trainlist01.txt", "trainlist02.txt", "trainlist03.txt") == "" {
		return nil
	}
	return func() error {
		s.Layout = "ucf101"
		if err := s.offerSplits(3); err != nil {
			return err
		}
		if err := eachLine(a["classInd.txt"], func(line string) error {
			fields := strings.Fields(line)
			if len(fields) != 2 || !isInteger(fields[0]) {
				return errors.New("expected a number and a class")
			}
			s.class(fields[1])
			return nil
		}); err != nil {
			return err
		}
		for _, split := range []Split{Train, Test} {
			list, err := s.need(a, fmt.Sprintf("%slist%02d.txt", split, s.options.Split))
			if err != nil {
				return err
			}
			if err := eachLine(list, func(line string) error {
				name := strings.Fields(line)[0]
				class := path.Dir(name) // test lists have no label but the folder
				return s.addKnown(Item{Name: name, Split: split}, class)
			}); err != nil {
				return err
			}
		}
		s.locate("UCF-101")
		return nil
	}
}

func (s *Set) hmdb51(a annotations) func() error {
	var classes []string
	for _, name := range slices.Sorted(maps.Keys(a)) {
		if class, ok := strings.CutSuffix(name, "_test_split1.txt"); ok {
			classes = append(classes, class)
		}
	}
	if len(classes) == 0 {
		return nil
	}
	return func() error {
		s.Layout = "hmdb51"
		if err := s.offerSplits(3); err != nil {
			return err
		}
		slices.Sort(classes)
		for _, class := range classes {
			list, err := s.need(a, fmt.Sprintf("%s_test_split%d.txt", class, s.options.Split))
			if err != nil {
				return err
			}
			s.class(class)
			if err := eachLine(list, func(line string) error { return s.addHMDB(class, line) }); err != nil {
				return err
			}
		}
		s.locate("hmdb51_org")
		return nil
	}
}

func (s *Set) addHMDB(class, line string) error {
	end := max(len(line)-2, 0)
	name := class + "/" + strings.TrimSpace(line[:end])
	switch line[end:] {
	case " 0": // this split does not use the video
	case " 1":
		s.add(Item{Name: name, Split: Train}, class)
	case " 2":
		s.add(Item{Name: name, Split: Test}, class)
	default:
		return errors.New("expected a video and 0, 1 or 2")
	}
	return nil
}
