// Comparing a collection with what the index holds of it.

package index

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"cate/internal/dataset"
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

// Plan drops what has changed in, or left, the collection at source, whose videos are now items.
// A video that several collections name is held once, by the last.
func (w *Writer) Plan(ctx context.Context, source string, items []dataset.Item, progress func(done, total int)) (p Plan, err error) {
	wanted, err := w.enter(source, items)
	if err != nil {
		return p, err
	}
	held := make(map[string]int, len(w.Files))
	for i, f := range w.Files {
		held[w.path(f)] = i
	}
	same := make([]bool, len(wanted.videos))
	err = dataset.Each(ctx, len(same), progress, func(i int) error {
		f := &wanted.videos[i].file
		f.Stamp, _ = stampOf(w.path(*f)) // one that has just gone fails when it is embedded, and is named then
		if k, ok := held[w.path(*f)]; ok {
			same[i] = w.Files[k].matches(w.path(*f), f.Stamp)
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
		v.Replaces, stale[w.path(v.file)] = ok, true
		p.Pending = append(p.Pending, v)
	}
	return p, w.drop(func(path string) bool { return stale[path] })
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
	l.collection = slices.IndexFunc(w.Collections, func(old collection) bool { return old.Absolute == c.Absolute && old.Source == c.Source })
	if l.collection < 0 {
		l.collection, w.Collections = len(w.Collections), append(w.Collections, c)
	}
	if c.Source != "" {
		source = filepath.Dir(source)
	}
	l.paths = make(map[string]bool, len(items))
	for _, it := range items {
		f := file{Collection: l.collection}
		if f.Path, err = within(source, c.Absolute, it); err != nil {
			return l, err
		}
		if !l.paths[w.path(f)] {
			l.paths[w.path(f)], l.videos = true, append(l.videos, Pending{Item: it, file: f})
		}
	}
	return l, nil
}

// within gives an item's path from a folder, whose real path is also given. It is absolute where a list says so.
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

// Prune drops the videos of any collection that no longer exist, and counts them.
func (w *Writer) Prune() (removed int, err error) {
	before := len(w.Files)
	err = w.drop(func(path string) bool {
		_, err := os.Stat(path)
		return errors.Is(err, fs.ErrNotExist)
	})
	return before - len(w.Files), err
}
