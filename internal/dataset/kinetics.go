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

	"cate/internal/disk"
)

func (s *Set) kinetics(a annotations) func() error {
	lists := slices.DeleteFunc(slices.Sorted(maps.Values(a)), func(path string) bool { return !isKineticsList(path) })
	if len(lists) == 0 {
		return nil
	}
	return func() error { return s.readKinetics(s.source, lists) }
}

func isKineticsList(path string) bool {
	if !disk.HasExtension(path, ".csv", ".txt") {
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

// kineticsReader fills a set from lists that may overlap, as Kinetics-600's train.txt and train.csv do.
type kineticsReader struct {
	*Set
	root   string
	videos []string           // relative to root
	files  map[string]string  // name without extensions to path
	listed map[listedClip]int // to its place in Items
}

type listedClip struct {
	stem  string
	split Split
}

func (s *Set) readKinetics(root string, lists []string) error {
	s.Layout = "kinetics"
	k := &kineticsReader{Set: s, root: root, videos: s.walk(root).videos}
	k.files, k.listed = map[string]string{}, map[listedClip]int{}
	for _, name := range k.videos {
		stem, _, _ := strings.Cut(path.Base(name), ".")
		k.files[stem] = cmp.Or(k.files[stem], filepath.Join(root, name))
	}
	for _, list := range lists {
		t, err := readText(list)
		if err != nil {
			return err
		}
		if err := k.addRows(t); err != nil {
			return err
		}
	}
	for _, split := range []Split{Train, Val} {
		list := filepath.Join(filepath.Dir(lists[0]), string(split)+".txt")
		if root == s.source && exists(list) && !slices.Contains(lists, list) {
			k.addFolders(split, list)
		}
	}
	order := []Split{Train, Val, Test}
	slices.SortStableFunc(s.Items, func(a, b Item) int {
		return slices.Index(order, a.Split) - slices.Index(order, b.Split)
	})
	s.sortClasses()
	return nil
}

func (k *kineticsReader) addRows(t text) error {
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
		split := kineticsSplit(cmp.Or(r.at(part), filepath.Base(t.path)))
		if errFrom != nil || errTo != nil || split == "" || r.at(id) == "" {
			return t.errorf(r.line, "expected an id, a start and an end in seconds, and train, val or test")
		}
		stem := fmt.Sprintf("%s_%06d_%06d", r.at(id), int(from), int(to))
		if i, again := k.listed[listedClip{stem, split}]; again {
			if k.Items[i].Label == NoLabel && r.at(label) != "" {
				k.Items[i].Label = k.class(r.at(label))
			}
			continue
		}
		k.listed[listedClip{stem, split}] = len(k.Items)
		file := cmp.Or(k.files[stem], k.files[r.at(id)], filepath.Join(k.root, string(split), stem+".mp4"))
		k.add(Item{Path: file, Name: stem + ".mp4", Split: split}, r.at(label))
	}
	return nil
}

// kineticsSplit finds a split by the last word of a name such as "val", "holdout_test" or "kinetics-600_train.txt".
func kineticsSplit(name string) Split {
	name, _, _ = strings.Cut(name, ".")
	return splitNames[name[strings.LastIndexAny(name, "_-")+1:]]
}

// addFolders takes a split that no row has given from the folders SPLIT/CLASS, in place of a list with no header.
func (k *kineticsReader) addFolders(split Split, list string) {
	if slices.ContainsFunc(k.Items, func(it Item) bool { return it.Split == split }) {
		return
	}
	before := len(k.Items)
	for _, name := range k.videos {
		folders := components(path.Dir(name))
		if len(folders) == 0 || splitNames[folders[0]] != split {
			continue
		}
		class := folders[len(folders)-1]
		if splitNames[class] == split {
			class = ""
		}
		k.add(Item{Path: filepath.Join(k.root, name), Name: path.Base(name), Split: split}, class)
	}
	const format = "%s has no header youtube_id,time_start,time_end; taking the %d videos in %s, classed by folder"
	k.note(format, list, len(k.Items)-before, filepath.Join(k.root, string(split)))
}
