// This file reads a plain folder, whose subfolders may name splits and classes.

package dataset

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

func (s *Set) readFolder() error {
	s.Layout = "folder"
	names, others := s.instances(s.walk(s.source))
	slices.Sort(names)

	dirs := make([][]string, len(names))
	for i, name := range names {
		dirs[i] = components(path.Dir(name))
	}
	for i, split := range takeSplits(dirs) {
		it := Item{Path: filepath.Join(s.source, names[i]), Name: names[i], Split: split}
		if it.Name == "." {
			it.Name = "frames" // the folder's own name would change with the way it is reached
		}
		class := ""
		if len(dirs[i]) > 0 && !slices.Contains([]string{"unlabelled", "unlabeled"}, strings.ToLower(dirs[i][0])) {
			class = dirs[i][0]
		}
		s.add(it, class)
	}
	s.sortClasses()
	files, _, _ := children(s.source)
	isCSV := func(name string) bool { return strings.EqualFold(path.Ext(name), ".csv") }
	if i := slices.IndexFunc(files, isCSV); i >= 0 {
		list := filepath.Join(s.source, files[i])
		s.note("%s is not read; if it lists the videos, give it as DATA instead, to every command", list)
		at := slices.Index(others, files[i]) // it has a note of its own
		others = slices.Delete(others, max(at, 0), at+1)
	}
	if len(others) > 0 {
		s.note("passing over what is not a video: %s", tally(others))
	}
	return nil
}

// tally counts files by their extensions, the commonest first, as in "3 files (2 .txt, 1 .jpg)".
func tally(names []string) string {
	const mostKinds = 5
	counts := map[string]int{}
	for _, name := range names {
		counts[cmp.Or(extension(name), "with no extension")]++
	}
	kinds := slices.SortedFunc(maps.Keys(counts), func(a, b string) int {
		return cmp.Or(counts[b]-counts[a], strings.Compare(a, b))
	})
	var parts []string
	rest := len(names)
	for _, kind := range kinds[:min(len(kinds), mostKinds)] {
		parts = append(parts, fmt.Sprint(counts[kind], " ", kind))
		rest -= counts[kind]
	}
	if rest > 0 {
		parts = append(parts, fmt.Sprint(rest, " more"))
	}
	if len(names) == 1 {
		return fmt.Sprintf("1 file (%s)", kinds[0])
	}
	return fmt.Sprintf("%d files (%s)", len(names), strings.Join(parts, ", "))
}

// instances names the items of a tree: its videos, and its albums either as one video each or image by image.
// It also returns the base names of the files that are left out.
func (s *Set) instances(t tree) (names, others []string) {
	names, others = t.videos, t.others
	if len(t.albums) == 0 {
		return names, others
	}
	images := 0
	for _, a := range t.albums {
		images += len(a.images)
	}
	frames := areFrames(t.albums)
	switch {
	case frames:
		s.note("taking each folder of numbered images as one video; to take them as stills, name the images in a list")
	case areThumbnails(images, names):
		for _, a := range t.albums {
			others = append(others, a.images...)
		}
		return names, others
	default:
		s.note("taking each image as a still; to take folders of frames as videos, name the folders in a list")
	}
	for _, a := range t.albums {
		switch {
		case !frames:
			for _, image := range a.images {
				names = append(names, path.Join(a.dir, image))
			}
		case len(a.images) > 1 || a.dir != ".":
			names = append(names, a.dir)
		default: // a lone picture at the top is no video
			others = append(others, a.images...)
		}
	}
	return names, others
}

// areFrames decides for a whole set, by majority, whether its albums are videos.
func areFrames(albums []album) bool {
	dirs := make([][]string, len(albums))
	for i, a := range albums {
		dirs[i] = components(a.dir)
	}
	if len(albums) > 1 {
		takeSplits(dirs)
	}
	uses := map[string]int{}
	for _, dir := range dirs {
		uses[path.Join(dir...)]++
	}
	votes := 0
	for i, a := range albums {
		// A name without digits that occurs under two splits is a class, not a video.
		isClass := len(dirs[i]) == 1 && uses[dirs[i][0]] > 1 && !hasDigit(dirs[i][0])
		if !isClass && a.looksLikeFrames(len(dirs[i])) {
			votes++
		}
	}
	return 2*votes > len(albums)
}

func components(dir string) []string {
	if dir == "." {
		return nil
	}
	return strings.Split(dir, "/")
}

// takeSplits returns the split of each chain of folders.
// It trims each chain in place, so that the chain starts with its class if it has one.
func takeSplits(dirs [][]string) []Split {
	splits := slices.Repeat([]Split{Train}, len(dirs))
	unwrap(dirs)
	for depth := range 2 { // train/walk, then walk/train
		splitOf := func(dir []string) Split {
			if depth >= len(dir) {
				return ""
			}
			return splitNames[strings.ToLower(dir[depth])]
		}
		found := map[Split]bool{}
		for _, dir := range dirs {
			found[splitOf(dir)] = true
		}
		delete(found, "")
		if len(found) < 2 {
			continue // among cars and buses, a lone "train" is a class
		}
		for i, dir := range dirs {
			if split := splitOf(dir); split != "" {
				splits[i] = split
				dirs[i] = slices.Delete(dir, depth, depth+1)
			} else {
				dirs[i] = nil
			}
		}
		unwrap(dirs)
		break
	}
	return splits
}

// unwrap drops the leading folders that all chains share, such as "videos": they tell no item from another.
func unwrap(dirs [][]string) {
	differs := func(dir []string) bool { return len(dir) == 0 || dir[0] != dirs[0][0] }
	for len(dirs) > 0 && !slices.ContainsFunc(dirs, differs) {
		for i := range dirs {
			dirs[i] = dirs[i][1:]
		}
	}
}
