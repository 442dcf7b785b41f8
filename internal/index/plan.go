// Comparing a collection with what the index holds of it.

package index

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"cate/internal/config"
	"cate/internal/dataset"
	"cate/internal/loader"
	"cate/internal/video"
	"cate/internal/work"
)

// A Pending video is new or has changed, and waits for [Writer.Add].
type Pending struct {
	Item     dataset.Item
	Replaces bool // an earlier form of it was indexed
	file     file
}

// A Plan is what it takes to bring a collection up to date.
type Plan struct {
	Pending            []Pending
	Unchanged, Removed int
}

// Plan compares the index with items, the videos that the collection at source now has. It drops those that have
// changed or left, and lists those to embed. A video that several collections name is held once, by the last of them.
// clip is the model's.
func (w *Writer) Plan(
	ctx context.Context, source string, items []dataset.Item, clip config.Clip, progress func(done, total int),
) (p Plan, err error) {
	wanted, err := w.enter(source, items)
	if err != nil {
		return p, err
	}
	held := make(map[string]int, len(w.Files))
	for i, f := range w.Files {
		held[w.path(f)] = i
	}
	same := make([]bool, len(wanted.videos))
	err = work.Each(ctx, len(same), progress, func(i int) error {
		f := &wanted.videos[i].file
		f.Stamp, _ = stampOf(w.path(*f)) // a file that has just gone is reported later, when embedding it fails
		if k, ok := held[w.path(*f)]; ok {
			misread := !w.Files[k].Current && wasMisread(wanted.videos[i].Item, clip)
			same[i] = !misread && w.Files[k].matches(w.path(*f), f.Stamp)
		}
		return nil
	})
	if err != nil {
		return p, err
	}

	stale := map[string]bool{}
	for path, k := range held {
		if w.Files[k].Collection == wanted.collection && !wanted.paths[path] {
			stale[path] = true
		}
	}
	p.Removed = len(stale)
	for i, v := range wanted.videos {
		k, ok := held[w.path(v.file)]
		if same[i] {
			f := &w.Files[k]
			f.Collection, f.Path, f.Stamp = v.file.Collection, v.file.Path, v.file.Stamp
			p.Unchanged++
			continue
		}
		v.Replaces = ok
		stale[w.path(v.file)] = true
		p.Pending = append(p.Pending, v)
	}
	return p, w.drop(func(path string) bool { return stale[path] })
}

// wasMisread reports whether a version 1 index has rows for a video that are not those it would get now.
func wasMisread(it dataset.Item, clip config.Clip) bool {
	return loader.IsOffClock(it.Info, clip) || it.Graded || video.IsImage(it.Path) && it.Info.Frames > 1
}

// listing is a collection's videos, each once.
type listing struct {
	collection int
	videos     []Pending
	paths      map[string]bool // absolute
}

// enter finds the collection in the catalogue, or adds it, and names its videos as the catalogue does.
func (w *Writer) enter(source string, items []dataset.Item) (l listing, err error) {
	c, err := newCollection(source)
	if err != nil {
		return l, err
	}
	l.collection = slices.IndexFunc(w.Collections, func(old collection) bool {
		return old.Absolute == c.Absolute && old.Source == c.Source
	})
	if l.collection < 0 {
		l.collection = len(w.Collections)
		w.Collections = append(w.Collections, c)
	}
	if c.Source != "" {
		source = filepath.Dir(source)
	}
	l.paths = make(map[string]bool, len(items))
	for _, it := range items {
		f := file{Collection: l.collection, Current: true}
		if f.Path, err = within(source, c.Absolute, it); err != nil {
			return l, err
		}
		if !l.paths[w.path(f)] {
			l.paths[w.path(f)] = true
			l.videos = append(l.videos, Pending{Item: it, file: f})
		}
	}
	return l, nil
}

// within gives an item's path from folder, whose real path is realFolder. For an item outside the folder that a list
// names by an absolute path, it gives an absolute path.
func within(folder, realFolder string, it dataset.Item) (string, error) {
	if path, err := filepath.Rel(folder, it.Path); err == nil && filepath.IsLocal(path) {
		return path, nil
	}
	parent, err := realPath(filepath.Dir(it.Path))
	if err != nil {
		return "", err
	}
	absolute := filepath.Join(parent, filepath.Base(it.Path))
	path, err := filepath.Rel(realFolder, absolute)
	if filepath.IsAbs(it.Name) && !filepath.IsLocal(path) {
		return absolute, nil
	}
	return path, err
}

// Prune drops the videos whose files no longer exist, whatever their collection, and counts them.
func (w *Writer) Prune() (removed int, err error) {
	before := len(w.Files)
	err = w.drop(func(path string) bool {
		_, err := os.Stat(path)
		return errors.Is(err, fs.ErrNotExist)
	})
	return before - len(w.Files), err
}
