// Package index keeps the features of a collection's time windows in a folder, and finds those nearest a query.
// docs/formats.md specifies the folder.
//
// Rows are only ever appended to a vectors file. They count only once the catalogue has been replaced by one that
// names them. So a crash loses only the rows added since the last catalogue, and a reader needs no lock.
package index

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"cate/internal/disk"
)

const (
	version = 1

	headerFile    = "index.json"
	catalogueFile = "catalogue.gob"
	vectorsFiles  = "vectors-*.bin"
	lockFile      = ".lock"

	timesBytes = 16 // a row starts with its window's two times, as float64
)

// Header says what made an index. It never changes.
type Header struct {
	Version int     `json:"version"`
	Model   string  `json:"model"` // the model file's ID
	Width   int     `json:"width"` // of the features
	Hop     float64 `json:"hop"`   // seconds between the starts of windows

	// WholeFrames says that windows are read in the usual way. Without it, they are the paper's central crop.
	WholeFrames bool `json:"whole_frames,omitempty"`
}

func (h Header) rowBytes() int { return timesBytes + 4*h.Width }

// catalogue says which rows belong to which file.
type catalogue struct {
	Generation  int       // numbers the vectors file
	Rows        int       // in the vectors file, including those of dropped files
	Sum         []float64 // of the vectors of all Files
	Collections []collection
	Files       []file
}

// A file is an indexed video.
type file struct {
	Collection  int
	Path        string // from the collection's folder, or absolute
	First, Rows int
	Stamp       stamp
	CRC         uint32 // of the contents
	Paced       bool   // its windows allow for pauses and time-lapse, and have true times
}

// index is what readers and the writer share.
type index struct {
	Header
	catalogue
	dir  string // as the user named it
	home string // its real path
}

// ReadHeader reads no more of an index than its header. The error is an [fs.ErrNotExist] if there is none.
func ReadHeader(dir string) (h Header, err error) {
	err = disk.ReadVersioned(filepath.Join(dir, headerFile), version, &h)
	switch {
	case errors.Is(err, disk.ErrNewer):
		return h, err
	case err != nil && !errors.Is(err, disk.ErrDamaged):
		return h, fmt.Errorf("%s is not an index, which `cate index` makes: %w", dir, err)
	case err != nil || h.Width < 1 || h.Width > 1<<24 || h.Hop <= 0:
		return h, damaged(dir, headerFile)
	}
	return h, nil
}

// CheckModel refuses a model whose features cannot be compared with those of the index in dir.
func (h Header) CheckModel(dir, id string) error {
	if h.Model != id {
		const advice = "use that model, or index into a new folder"
		return fmt.Errorf("%s was made with another model (%.8s, not %.8s): %s", dir, h.Model, id, advice)
	}
	return nil
}

func load(dir string) (x index, err error) {
	x.dir = dir
	if x.Header, err = ReadHeader(dir); err != nil {
		return x, err
	}
	if x.home, err = realPath(dir); err != nil {
		return x, err
	}
	data, err := os.ReadFile(filepath.Join(dir, catalogueFile))
	switch {
	case errors.Is(err, fs.ErrNotExist): // nothing has been committed
		x.Sum = make([]float64, x.Width)
	case err != nil:
		return x, err
	default:
		err := gob.NewDecoder(bytes.NewReader(data)).Decode(&x.catalogue)
		if err != nil || !x.isSound() {
			return x, damaged(dir, catalogueFile)
		}
	}
	x.locate()
	return x, nil
}

func (x *index) isSound() bool {
	outOfRange := func(f file) bool {
		noCollection := f.Collection < 0 || f.Collection >= len(x.Collections)
		return noCollection || f.First < 0 || f.Rows < 1 || f.Rows > x.Rows-f.First
	}
	return len(x.Sum) == x.Width && x.Rows >= 0 && !slices.ContainsFunc(x.Files, outOfRange)
}

func damaged(dir, name string) error {
	return fmt.Errorf("%s is damaged: index into a new folder", filepath.Join(dir, name))
}

func (x *index) vectorsPath(generation int) string {
	return filepath.Join(x.dir, fmt.Sprintf("vectors-%d.bin", generation))
}

// openVectors opens the vectors file, which must hold all the committed rows.
func (x *index) openVectors(flag int) (*os.File, error) {
	f, err := os.OpenFile(x.vectorsPath(x.Generation), flag, 0o666)
	if err != nil {
		return nil, err
	}
	if info, err := f.Stat(); err != nil || info.Size()/int64(x.rowBytes()) < int64(x.Rows) {
		_ = f.Close()
		return nil, damaged(x.dir, filepath.Base(f.Name()))
	}
	return f, nil
}

// Size counts the videos and their windows.
func (x *index) Size() (videos, windows int) {
	for _, f := range x.Files {
		windows += f.Rows
	}
	return len(x.Files), windows
}
