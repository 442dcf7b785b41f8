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
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"cate/internal/video"
)

// listFile is a list, and the split to give those of its rows that name no split.
type listFile struct {
	path  string
	split Split
}

// listName matches the names of lists. Group 1 or 2 is the split's name, and group 3 an official split's number.
var listName = regexp.MustCompile(`^(?:` +
	// train.csv and the like
	`([a-z]+)\.(?:csv|tsv|txt)|` +
	// MMAction2's sthv2_train_list_videos.txt and ucf101_val_split_1_rawframes.txt
	`.+_([a-z]+)_(?:list|split_([1-9]))(?:_videos|_rawframes)?\.txt)$`)

// findLists returns the lists in the set's folder, train first; none unless there is a train list.
func (s *Set) findLists() ([]listFile, error) {
	files, _, err := children(s.source)
	if err != nil {
		return nil, fmt.Errorf("cannot open %s: %w", s.source, cause(err))
	}
	found := map[Split][]string{}
	official := 0
	for _, name := range files {
		m := listName.FindStringSubmatch(strings.ToLower(name))
		if m == nil {
			continue
		}
		ofVideos := strings.Replace(name, "_rawframes", "_videos", 1)
		if ofVideos != name && slices.Contains(files, ofVideos) {
			continue // the list of videos is read in place of the list of their frames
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
		names := found[split]
		if len(names) > 1 {
			return nil, fmt.Errorf("%s has two %s lists, %s and %s; keep one", s.source, split, names[0], names[1])
		}
		if len(names) == 1 {
			lists = append(lists, listFile{filepath.Join(s.source, names[0]), split})
		}
	}
	return lists, nil
}

// offerSplits declares that the set has n official splits, and chooses the first unless the options name one.
func (s *Set) offerSplits(n int) error {
	s.OfficialSplits = n
	s.options.Split = cmp.Or(s.options.Split, 1)
	return s.checkOptions()
}

func (s *Set) readLists(lists []listFile) error {
	s.Layout = "list"
	for _, list := range lists {
		t, err := readLines(list.path)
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
	t, err := parseTable(file, func(cell string) bool {
		path := resolve(dir, cell)
		return cell != "" && (video.HoldsVideo(path) || holdsImages(path))
	})
	if err != nil || len(t.rows) == 0 {
		return err
	}
	s.Notes = append(s.Notes, t.notes...)
	dir = s.listRoot(t, split)
	if err := t.checkEncoding(dir); err != nil {
		return err
	}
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
			// Such a row is a total, a remark or a second header.
			s.skip(fmt.Sprintf("%s:%d", t.path, r.line+1), t.quote(r.line, "the row names no video"))
			continue
		}
		if below, ok := strings.CutPrefix(name, absolute+"/"); ok {
			it.inside = below
		}
		if len(r.cells) > t.width {
			const advice = "quote a cell that holds the separator, or name the columns in a header"
			return t.errorf(r.line, "%d cells where %d are expected; %s", len(r.cells), t.width, advice)
		}
		if named := strings.ToLower(r.at(t.split)); named == string(Base) {
			it.Split = Base
		} else if named != "" {
			it.Split = splitNames[named]
			if it.Split == "" {
				return t.errorf(r.line, "the split %q is not train, val or test", r.at(t.split))
			}
		}
		s.add(it, r.at(t.label))
	}
	return nil
}

// checkEncoding refuses a list that is not UTF-8, but for rows whose other bytes are those of a file's name under
// root, as `find` prints it. Any other such row is in an encoding that could only be guessed.
func (t *table) checkEncoding(root string) error {
	names := map[int]string{}
	for _, r := range t.rows {
		if !utf8.ValidString(r.at(t.name)) {
			names[r.line] = r.at(t.name)
		}
	}
	for i, line := range t.lines {
		if !utf8.ValidString(line) && (names[i] == "" || !exists(resolve(root, names[i]))) {
			return t.notUTF8(i)
		}
	}
	return nil
}

// listRoot is the folder that a list's paths start from. That is the list's own folder if the files are there,
// and otherwise one beside the list that other tools take as a prefix.
func (s *Set) listRoot(t *table, split Split) string {
	dir := filepath.Dir(t.path)
	if name := strings.ToLower(filepath.Base(t.path)); strings.Contains(name, "_val_") {
		split = Val
	}
	part := string(split)
	for _, prefix := range []string{".", "videos_" + part, "rawframes_" + part, part, "videos", "rawframes"} {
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

// resolve finds the file that a list in dir names. The name may be written with Windows' separators, with no-break
// spaces, or with accents encoded as another system does.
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
	composed, decomposed := norm.NFC.String(slashed), norm.NFD.String(slashed)
	if name != slashed || composed != decomposed {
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
