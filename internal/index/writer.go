// Changing an index, one process at a time.

package index

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"cate/internal/disk"
	"cate/internal/encoder"
)

// commitPeriod bounds the work that a crash loses.
const commitPeriod = 5 * time.Second

// Writer is an index that is locked for changes.
type Writer struct {
	index
	lock      *flock.Flock
	vectors   *os.File
	committed time.Time
}

// OpenWriter opens the index in dir, which must have the given model and hop, or makes it.
func OpenWriter(dir string, h Header) (*Writer, error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, fmt.Errorf("cannot make the index's folder: %w", err)
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	isVisible := func(e fs.DirEntry) bool { return !strings.HasPrefix(e.Name(), ".") }
	if slices.ContainsFunc(entries, isVisible) && !exists(filepath.Join(dir, headerFile)) {
		return nil, fmt.Errorf("%s holds other files and is not an index: choose a new folder", dir)
	}
	w := &Writer{lock: flock.New(filepath.Join(dir, lockFile), flock.SetPermissions(0o666)), committed: time.Now()}
	locked, err := w.lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("cannot write to %s: %w", dir, err)
	}
	if !locked {
		return nil, fmt.Errorf("%s is being indexed by another cate process", dir)
	}
	if err := w.open(dir, h); err != nil {
		w.release()
		return nil, err
	}
	return w, nil
}

func (w *Writer) open(dir string, h Header) (err error) {
	if path := filepath.Join(dir, headerFile); !exists(path) {
		h.Version = version
		if err := disk.WriteJSON(path, h); err != nil {
			return err
		}
	}
	if w.index, err = load(dir); err != nil {
		return err
	}
	if err := w.CheckModel(dir, h.Model); err != nil {
		return err
	}
	if w.Hop != h.Hop {
		const advice = "leave out --hop, or index into a new folder"
		return fmt.Errorf("%s was made with a hop of %g seconds, not %g: %s", dir, w.Hop, h.Hop, advice)
	}
	if w.vectors, err = w.openVectors(os.O_RDWR | os.O_CREATE); err != nil {
		return err
	}
	return w.vectors.Truncate(w.offset(w.Rows)) // removes any rows that a crash left uncommitted
}

func (w *Writer) offset(row int) int64 { return int64(row) * int64(w.rowBytes()) }

// Add stores a video's windows, which are in order of time.
func (w *Writer) Add(p Pending, windows []encoder.Window) error {
	rows := make([]byte, w.offset(len(windows)))
	for i, window := range windows {
		r := w.row(rows, i)
		*r.times() = [2]float64{window.From, window.To}
		if err := setUnit(r.features(), window.Features); err != nil {
			return fmt.Errorf("%s: %w", p.Item.Path, err)
		}
	}
	if _, err := w.vectors.WriteAt(rows, w.offset(w.Rows)); err != nil {
		return err
	}
	f := p.file
	f.First, f.Rows = w.Rows, len(windows)
	f.CRC, _ = crcOf(w.path(f)) // without a checksum, the worst is that a copy of the video is embedded again
	if now, _ := stampOf(w.path(f)); now != f.Stamp {
		f.Stamp = stamp{} // it changed while it was read, so the next plan must take it again
	}
	w.Files = append(w.Files, f)
	w.Rows += f.Rows
	w.tally(rows, +1)
	if time.Since(w.committed) < commitPeriod {
		return nil
	}
	return w.commit()
}

// tally adds rows to the sum, or takes them from it.
func (w *Writer) tally(rows []byte, sign float64) {
	for r := range slices.Chunk(rows, w.rowBytes()) {
		for i, x := range row(r).features() {
			w.Sum[i] += sign * float64(x)
		}
	}
}

func (w *Writer) section(f file) *io.SectionReader {
	return io.NewSectionReader(w.vectors, w.offset(f.First), w.offset(f.Rows))
}

// drop forgets the files whose absolute paths are stale. Their rows stay until compact.
func (w *Writer) drop(stale func(path string) bool) (err error) {
	w.Files = slices.DeleteFunc(w.Files, func(f file) bool {
		if err != nil || !stale(w.path(f)) {
			return false
		}
		rows := make([]byte, w.offset(f.Rows))
		if _, err = io.ReadFull(w.section(f), rows); err != nil {
			return false
		}
		w.tally(rows, -1)
		return true
	})
	return err
}

// commit makes the rows durable, and only then the catalogue that names them.
func (w *Writer) commit() (err error) {
	for i, c := range w.Collections {
		if w.Collections[i].Relative, err = filepath.Rel(w.home, c.Absolute); err != nil {
			return err
		}
	}
	if err := w.vectors.Sync(); err != nil {
		return err
	}
	encode := func(out io.Writer) error { return gob.NewEncoder(out).Encode(w.catalogue) }
	err = disk.Write(filepath.Join(w.dir, catalogueFile), encode)
	w.committed = time.Now()
	return err
}

// compact copies the rows in use to the next generation's file, once a quarter of all rows are dropped ones.
func (w *Writer) compact() error {
	if _, used := w.Size(); 4*(w.Rows-used) <= w.Rows {
		return nil
	}
	next := w.catalogue
	next.Generation++
	next.Rows = 0
	next.Files = slices.Clone(next.Files)
	err := disk.Write(w.vectorsPath(next.Generation), func(out io.Writer) error {
		for i, f := range w.Files {
			if _, err := io.Copy(out, w.section(f)); err != nil {
				return err
			}
			next.Files[i].First = next.Rows
			next.Rows += f.Rows
		}
		return nil
	})
	if err != nil {
		return err
	}
	w.catalogue = next
	return w.commit()
}

// Close commits what was added and dropped, gives back the space of dropped rows, and unlocks the index.
func (w *Writer) Close() error {
	defer w.release()
	if err := w.commit(); err != nil {
		return err
	}
	if err := w.compact(); err != nil {
		return err
	}
	names, err := fs.Glob(os.DirFS(w.dir), vectorsFiles)
	for _, name := range names {
		if path := filepath.Join(w.dir, name); path != w.vectorsPath(w.Generation) {
			err = errors.Join(err, os.Remove(path))
		}
	}
	return err
}

func (w *Writer) release() {
	_ = w.vectors.Close()
	_ = w.lock.Close()
}
