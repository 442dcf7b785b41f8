// Where the indexed videos are, and whether they have changed.

package index

import (
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"slices"
)

// A collection is one DATA that was indexed. Its folder is stored both as a relative and as an absolute path, so that
// the index can be moved together with it, or alone.
type collection struct {
	Relative string // the folder, from the index
	Absolute string // the folder, when the catalogue was written
	Source   string // the list or video in the folder, or nothing where DATA is the folder itself
}

func newCollection(source string) (c collection, err error) {
	if info, err := os.Stat(source); err == nil && !info.IsDir() {
		c.Source = filepath.Base(source)
		source = filepath.Dir(source)
	}
	c.Absolute, err = realPath(source)
	return c, err
}

func realPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

// locate brings each collection's Absolute up to date. A collection has moved with the index if any of its files is
// found under its Relative folder.
func (x *index) locate() {
	for i, c := range x.Collections {
		moved := filepath.Join(x.home, c.Relative)
		isThere := func(f file) bool {
			return f.Collection == i && !filepath.IsAbs(f.Path) && exists(filepath.Join(moved, f.Path))
		}
		if moved != c.Absolute && slices.ContainsFunc(x.Files, isThere) {
			x.Collections[i].Absolute = moved
		}
	}
}

// path is a file's absolute path.
func (x *index) path(f file) string {
	if filepath.IsAbs(f.Path) {
		return f.Path
	}
	return filepath.Join(x.Collections[f.Collection].Absolute, f.Path)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// A stamp changes when a video is written to, and often when it is copied.
type stamp struct {
	Size     int64
	Modified int64 // Unix nanoseconds
}

// eachPart visits a video's file, or each file of its folder of frames.
func eachPart(path string, visit func(path string, info os.FileInfo) error) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		return visit(path, info)
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		part := filepath.Join(path, entry.Name())
		info, err := os.Stat(part)
		if err != nil || !info.Mode().IsRegular() {
			continue
		}
		if err := visit(part, info); err != nil {
			return err
		}
	}
	return nil
}

func stampOf(path string) (s stamp, err error) {
	err = eachPart(path, func(_ string, info os.FileInfo) error {
		s.Size += info.Size()
		s.Modified = max(s.Modified, info.ModTime().UnixNano())
		return nil
	})
	return s, err
}

func crcOf(path string) (uint32, error) {
	sum := crc32.New(castagnoli)
	err := eachPart(path, func(path string, _ os.FileInfo) error {
		f, err := os.Open(path)
		if err != nil {
			return err
		}
		defer f.Close()
		_, err = io.Copy(sum, f)
		return err
	})
	return sum.Sum32(), err
}

// matches reports whether the video at path, whose stamp is now s, still has the contents that were indexed, and
// their rows are not lost.
func (f file) matches(path string, s stamp) bool {
	if f.isLost() {
		return false
	}
	if s == f.Stamp {
		return true
	}
	if s.Size != f.Stamp.Size {
		return false
	}
	crc, err := crcOf(path)
	return err == nil && crc == f.CRC
}
