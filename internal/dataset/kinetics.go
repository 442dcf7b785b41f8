// This file reads Kinetics. Its lists give YouTube ids, and each downloader names and arranges the files its own way.

package dataset

import (
	"bufio"
	"cmp"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

func (s *Set) kinetics(a annotations) func() error {
	lists := slices.DeleteFunc(slices.Sorted(maps.Values(a)), func(path string) bool { return !isKineticsList(path) })
	if len(lists) == 0 {
		return nil
	}
	return func() error { return s.readKinetics(s.source, lists) }
}

func isKineticsList(path string) bool {
	if !strings.EqualFold(filepath.Ext(path), ".csv") {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	start, _ := bufio.NewReader(file).Peek(64)
	return strings.Contains(string(start), "youtube_id,time_start,time_end")
}

func (s *Set) readKinetics(root string, lists []string) error {
	s.Layout = "kinetics"
	files := map[string]string{} // name without extensions to path
	for _, name := range s.walk(root).videos {
		stem, _, _ := strings.Cut(path.Base(name), ".")
		files[stem] = cmp.Or(files[stem], filepath.Join(root, name))
	}
	for _, list := range lists {
		t, err := readText(list)
		if err != nil {
			return err
		}
		if err := s.addKinetics(t, root, files); err != nil {
			return err
		}
	}
	order := []Split{Train, Val, Test}
	slices.SortStableFunc(s.Items, func(a, b Item) int {
		return slices.Index(order, a.Split) - slices.Index(order, b.Split)
	})
	s.sortClasses()
	return nil
}

func (s *Set) addKinetics(t text, root string, files map[string]string) error {
	rows, err := t.records(',')
	if err != nil || len(rows) == 0 {
		return err
	}
	column := func(name string) int { return slices.Index(rows[0].cells, name) }
	label, id, part := column("label"), column("youtube_id"), column("split")
	start, end := column("time_start"), column("time_end")
	for _, r := range rows[1:] {
		from, errFrom := strconv.ParseFloat(r.at(start), 64)
		to, errTo := strconv.ParseFloat(r.at(end), 64)
		split := splitNames[r.at(part)]
		if errFrom != nil || errTo != nil || split == "" || r.at(id) == "" {
			return t.errorf(r.line, "expected an id, a start and an end in seconds, and train, val or test")
		}
		stem := fmt.Sprintf("%s_%06d_%06d", r.at(id), int(from), int(to))
		usual := filepath.Join(root, string(split), stem+".mp4")
		s.add(Item{Path: cmp.Or(files[stem], files[r.at(id)], usual), Name: stem + ".mp4", Split: split}, r.at(label))
	}
	return nil
}
