// This file finds the videos and images under a folder, and tells folders of frames from folders of stills.

package dataset

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// tree is the media under a root, named relative to it.
type tree struct {
	videos []string
	albums []album
	others []string // the base names of files that are neither videos nor in an album
}

// album is a folder whose images are not the thumbnails of its videos.
type album struct {
	dir    string
	images []string
}

// hidden reports whether a name is one that operating systems and file servers leave among a user's files.
func hidden(name string) bool {
	litter := []string{"__MACOSX", "@eaDir", "$RECYCLE.BIN", "lost+found"}
	return strings.HasPrefix(name, ".") || slices.Contains(litter, name)
}

// children lists the files and folders in dir, sorted, without hidden ones. A link counts as what it points to.
func children(dir string) (files, folders []string, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		name, isDir := entry.Name(), entry.IsDir()
		if entry.Type()&fs.ModeSymlink != 0 && !isMedia(name) {
			info, err := os.Stat(filepath.Join(dir, name))
			isDir = err == nil && info.IsDir()
		}
		switch {
		case hidden(name):
		case isDir:
			folders = append(folders, name)
		default:
			files = append(files, name)
		}
	}
	return files, folders, err
}

// walk lists the media under root. It follows links, except back to a folder that it is already inside.
func (s *Set) walk(root string) tree {
	var t tree
	var visit func(dir string, inside []fs.FileInfo)
	visit = func(dir string, inside []fs.FileInfo) {
		full := filepath.Join(root, dir)
		info, err := os.Stat(full)
		if err == nil && slices.ContainsFunc(inside, func(above fs.FileInfo) bool { return os.SameFile(above, info) }) {
			return
		}
		files, folders, err := children(full)
		if err != nil {
			s.skip(full, "cannot list the folder: "+cause(err).Error())
			return
		}
		videos, images, others := sortFiles(full, files)
		for _, name := range videos {
			t.videos = append(t.videos, path.Join(dir, name))
		}
		if areThumbnails(len(images), videos) {
			others = append(others, images...)
		} else if len(images) > 0 {
			t.albums = append(t.albums, album{dir, images})
		}
		t.others = append(t.others, others...)
		for _, name := range folders {
			visit(path.Join(dir, name), append(inside, info))
		}
	}
	visit(".", nil)
	return t
}

var numbered = regexp.MustCompile(`^(.*?)(\d+)(\D*)$`)

// numbering reports whether names differ only in a number. It returns the first one's match of numbered, and the
// highest number.
func numbering(names []string) (first []string, highest int, ok bool) {
	first = numbered.FindStringSubmatch(strings.TrimSuffix(names[0], path.Ext(names[0])))
	if first == nil {
		return nil, 0, false
	}
	for _, name := range names {
		rest, shared := strings.CutPrefix(strings.TrimSuffix(name, path.Ext(name)), first[1])
		n, err := strconv.Atoi(strings.TrimSuffix(rest, first[3]))
		if !shared || err != nil {
			return nil, 0, false
		}
		highest = max(highest, n)
	}
	return first, highest, true
}

// looksLikeFrames judges by names alone whether an album, depth folders below its set or split, is one video.
func (a album) looksLikeFrames(depth int) bool {
	first, highest, ok := numbering(a.images)
	if !ok || len(a.images) < 2 {
		return false
	}
	prefix := first[1]
	if depth >= 2 || strings.Contains(strings.ToLower(prefix), "frame") {
		return true
	}
	fromTheStart := highest <= len(a.images)+len(a.images)/10 // a few frames may be lost
	padded := len(first[2]) >= 4
	namedByID := depth == 1 && hasDigit(path.Base(a.dir))
	return fromTheStart && (padded || namedByID)
}

func hasDigit(name string) bool { return strings.ContainsAny(name, "0123456789") }
