// Changing an index, one process at a time.

package index

import (
	"context"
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
	if slices.ContainsFunc(entries, isVisible) && !isIndex(dir) {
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

// isIndex reports whether dir has a header, or a catalogue that can stand in for one.
func isIndex(dir string) bool {
	if exists(filepath.Join(dir, headerFile)) {
		return true
	}
	_, _, err := readEither(dir)
	return err == nil
}

// open brings the folder to the present version, and mends all that takes no embedding.
func (w *Writer) open(dir string, h Header) (err error) {
	path := filepath.Join(dir, headerFile)
	if !isIndex(dir) {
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
	if w.vectors, err = os.OpenFile(w.vectorsPath(w.Generation), os.O_RDWR|os.O_CREATE, 0o666); err != nil {
		return err
	}
	if err := w.loseDamaged(); err != nil {
		return err
	}
	if err := w.vectors.Truncate(w.offset(w.Rows)); err != nil { // removes any rows that a crash left uncommitted
		return err
	}
	if w.Version == version && len(w.passedOver) == 0 {
		return nil
	}
	w.Version, w.Made.Version = version, version
	if err := w.commit(); err != nil { // first, since version 1's header can do with the new catalogue
		return err
	}
	return disk.WriteJSON(path, w.Header)
}

// loseDamaged checks every row, so that Plan lists the videos that have a damaged one.
func (w *Writer) loseDamaged() error {
	rows, err := w.mapRows(w.vectors)
	if err != nil {
		return err
	}
	defer unmap(rows)
	bad, err := w.checkRows(context.Background(), rows, func(int, row) {})
	if err != nil {
		return err
	}
	w.lose(func(f file) bool { return f.hasAny(bad) })
	if slices.ContainsFunc(w.Files, file.isLost) {
		w.Sum = w.sum(rows)
	}
	return nil
}

// Add stores a video's windows, which are in order of time.
func (w *Writer) Add(p Pending, windows []encoder.Window) error {
	if len(windows) == 0 {
		return fmt.Errorf("%s has no windows to index", p.Item.Path)
	}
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
	w.tally(w.Sum, rows, +1)
	for r := range slices.Chunk(rows, w.rowBytes()) {
		w.Checksums = append(w.Checksums, checksum(r))
	}
	if time.Since(w.committed) < commitPeriod {
		return nil
	}
	return w.commit()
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
		w.tally(w.Sum, rows, -1)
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
	err = w.write(w.dir)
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
	next.Rows, next.Checksums = 0, nil
	next.Files = slices.Clone(next.Files)
	err := disk.Write(w.vectorsPath(next.Generation), func(out io.Writer) error {
		for i, f := range w.Files {
			if _, err := io.Copy(out, w.section(f)); err != nil {
				return err
			}
			next.Files[i].First = next.Rows
			next.Rows += f.Rows
			next.Checksums = append(next.Checksums, w.Checksums[f.First:][:f.Rows]...)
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
	entries, err := os.ReadDir(w.dir)
	for _, entry := range entries {
		var generation int
		_, _ = fmt.Sscanf(entry.Name(), vectorsFile, &generation) // any other name then differs from the path
		if path := w.vectorsPath(generation); generation != w.Generation && filepath.Base(path) == entry.Name() {
			err = errors.Join(err, os.Remove(path))
		}
	}
	return err
}

func (w *Writer) release() {
	_ = w.vectors.Close()
	_ = w.lock.Close()
}
