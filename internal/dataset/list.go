// This file turns list files into items: it finds a folder's lists, and the files that their rows name.

package dataset

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"cate/internal/video"
)

// listFile is a list, and the split of those of its rows that name none.
type listFile struct {
	path  string
	split Split
}

// listName matches train.csv and the like, and MMAction2's sthv2_train_list_videos.txt and ucf101_val_split_1_rawframes.txt.
var listName = regexp.MustCompile(`^(?:([a-z]+)\.(?:csv|tsv|txt)|.+_([a-z]+)_(?:list|split_([1-9]))(?:_videos|_rawframes)?\.txt)$`)

// findLists returns the lists in the set's folder, train first; none unless there is a train list.
func (s *Set) findLists() ([]listFile, error) {
	files, _, err := children(s.source)
	if err != nil {
		return nil, fmt.Errorf("cannot open %s: %w", s.source, cause(err))
	}
	found, official := map[Split][]string{}, 0
	for _, name := range files {
		m := listName.FindStringSubmatch(strings.ToLower(name))
		if m == nil || slices.Contains(files, strings.Replace(name, "_rawframes", "_videos", 1)) && strings.Contains(name, "_rawframes") {
			continue
		}
		number, _ := strconv.Atoi(m[3])
		official = max(official, number)
		if split := splitNames[m[1]+m[2]]; number == 0 || number == cmp.Or(s.options.Split, 1) {
			found[split] = append(found[split], name)
		}
	}
	if official > 0 {
		if err := s.offerSplits(official); err != nil {
			return nil, err
		}
	}
	if len(found[Train]) == 0 {
		return nil, nil
	}
	var lists []listFile
	for _, split := range []Split{Train, Val, Test} {
		if names := found[split]; len(names) > 1 {
			return nil, fmt.Errorf("%s has two %s lists, %s and %s; keep one", s.source, split, names[0], names[1])
		} else if len(names) == 1 {
			lists = append(lists, listFile{filepath.Join(s.source, names[0]), split})
		}
	}
	return lists, nil
}

// offerSplits declares that the set has n official splits, and settles on one.
func (s *Set) offerSplits(n int) error {
	s.OfficialSplits, s.options.Split = n, cmp.Or(s.options.Split, 1)
	return s.checkOptions()
}

func (s *Set) readLists(lists []listFile) error {
	s.Layout = "list"
	for _, list := range lists {
		t, err := readText(list.path)
		if err != nil {
			return err
		}
		if err := s.addList(t, list.split); err != nil {
			return err
		}
	}
	s.sortClasses()
	return nil
}

func (s *Set) addList(file text, split Split) error {
	dir := filepath.Dir(file.path)
	t, err := parseTable(file, func(cell string) bool { return cell != "" && holdsImages(resolve(dir, cell)) })
	if err != nil || len(t.rows) == 0 {
		return err
	}
	s.Notes = append(s.Notes, t.notes...)
	dir = s.listRoot(t, split)
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	ofFiles := slices.ContainsFunc(t.rows, func(r row) bool { return isMedia(r.at(t.name)) })
	s.Items = slices.Grow(s.Items, len(t.rows))
	for _, r := range t.rows {
		name := r.at(t.name)
		it := Item{Path: resolve(dir, name), Name: name, Split: split, Group: r.at(t.group)}
		if name == "" || ofFiles && !isMedia(name) && !strings.ContainsAny(name, `/\`) && !exists(it.Path) {
			s.skip(fmt.Sprintf("%s:%d", t.path, r.line+1), t.quote(r.line, "the row names no video")) // a total, a remark, a second header
			continue
		}
		if below, ok := strings.CutPrefix(name, absolute+"/"); ok {
			it.inside = below
		}
		if len(r.cells) > t.width {
			return t.errorf(r.line, "%d cells where %d are expected; quote a cell that holds the separator, or name the columns in a header", len(r.cells), t.width)
		}
		if named := strings.ToLower(r.at(t.split)); named == string(Base) {
			it.Split = Base
		} else if named != "" {
			if it.Split = splitNames[named]; it.Split == "" {
				return t.errorf(r.line, "the split %q is not train, val or test", r.at(t.split))
			}
		}
		s.add(it, r.at(t.label))
	}
	return nil
}

// listRoot is the folder that a list's paths start from: its own, or else one beside it that other tools take as a prefix.
func (s *Set) listRoot(t *table, split Split) string {
	dir := filepath.Dir(t.path)
	if name := strings.ToLower(filepath.Base(t.path)); strings.Contains(name, "_val_") {
		split = Val
	}
	for _, prefix := range []string{".", "videos_" + string(split), "rawframes_" + string(split), string(split), "videos", "rawframes"} {
		root := filepath.Join(dir, prefix)
		if anySample(t.rows, func(r row) bool { return exists(resolve(root, r.at(t.name))) }) {
			if root != dir {
				s.note("%s: its paths start from %s", t.path, root)
			}
			return root
		}
	}
	return dir
}

// anySample reports whether any of a few elements, spread evenly, passes the test.
func anySample[T any](all []T, test func(T) bool) bool {
	for i := 0; i < len(all); i += 1 + len(all)/32 {
		if test(all[i]) {
			return true
		}
	}
	return false
}

// resolve finds the file that a list in dir names, though it be written with Windows' separators, no-break spaces or another system's accents.
func resolve(dir, name string) string {
	join := func(name string) string {
		if filepath.IsAbs(name) {
			return filepath.Clean(name)
		}
		if strings.HasPrefix(name, "..") { // the parent of a linked folder is not the link's parent
			if target, err := filepath.EvalSymlinks(dir); err == nil {
				return filepath.Join(target, name)
			}
		}
		return filepath.Join(dir, name)
	}
	slashed := strings.ReplaceAll(plainSpaces(name), `\`, "/")
	if composed, decomposed := norm.NFC.String(slashed), norm.NFD.String(slashed); name != slashed || composed != decomposed {
		for _, spelling := range []string{name, slashed, composed, decomposed} {
			if exists(join(spelling)) {
				return join(spelling)
			}
		}
	}
	return join(slashed)
}

func holdsImages(dir string) bool {
	files, _, _ := children(dir)
	return slices.ContainsFunc(files, video.IsImage)
}
