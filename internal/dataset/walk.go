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

	"cate/internal/video"
)

// tree is the media under a root, named relative to it.
type tree struct {
	videos []string
	albums []album
}

// album is a folder that holds images and no videos.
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
		before := len(t.videos)
		var images []string
		for _, name := range files {
			switch {
			case video.IsVideo(name):
				t.videos = append(t.videos, path.Join(dir, name))
			case video.IsImage(name):
				images = append(images, name)
			}
		}
		if len(images) > 0 && len(t.videos) == before {
			t.albums = append(t.albums, album{dir, images})
		}
		for _, name := range folders {
			visit(path.Join(dir, name), append(inside, info))
		}
	}
	visit(".", nil)
	return t
}

var numbered = regexp.MustCompile(`^(.*?)(\d+)(\D*)$`)

// looksLikeFrames judges by names alone whether an album, depth folders below its set or split, is one video.
func (a album) looksLikeFrames(depth int) bool {
	first := numbered.FindStringSubmatch(strings.TrimSuffix(a.images[0], path.Ext(a.images[0])))
	if first == nil || len(a.images) < 2 {
		return false
	}
	prefix := first[1]
	highest := 0
	for _, name := range a.images {
		rest, shared := strings.CutPrefix(strings.TrimSuffix(name, path.Ext(name)), prefix)
		n, err := strconv.Atoi(strings.TrimSuffix(rest, first[3]))
		if !shared || err != nil {
			return false
		}
		highest = max(highest, n)
	}
	if depth >= 2 || strings.Contains(strings.ToLower(prefix), "frame") {
		return true
	}
	fromTheStart := highest <= len(a.images)+len(a.images)/10 // a few frames may be lost
	padded := len(first[2]) >= 4
	namedByID := depth == 1 && hasDigit(path.Base(a.dir))
	return fromTheStart && (padded || namedByID)
}

func hasDigit(name string) bool { return strings.ContainsAny(name, "0123456789") }
