// Package index keeps the features of a collection's time windows in a folder, and finds those nearest a query.
// docs/formats.md specifies the folder.
//
// Rows are only ever appended to a vectors file. They count only once the catalogue has been replaced by one that
// names them. So a crash loses only the rows added since the last catalogue, and a reader needs no lock.
//
// The catalogue is checksummed and kept twice. It holds a checksum of each row and a copy of the header, so any damage
// shows, and only damage to rows costs embedding again.
package index

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"cate/internal/disk"
)

const (
	version = 2

	headerFile  = "index.json"
	vectorsFile = "vectors-%d.bin"
	lockFile    = ".lock"

	timesBytes = 16 // a row starts with its window's two times, as float64
)

// Header says what made an index. Only its version ever changes.
type Header struct {
	Version int     `json:"version"`
	Model   string  `json:"model"` // the model file's ID
	Width   int     `json:"width"` // of the features
	Hop     float64 `json:"hop"`   // seconds between the starts of windows

	// WholeFrames says that windows are read in the usual way. Without it, they are the paper's central crop.
	WholeFrames bool `json:"whole_frames,omitempty"`
	// Signatures says that rows hold the windows' signatures. Without it, they hold their features.
	Signatures bool `json:"signatures,omitempty"`
}

func (h Header) isSound() bool { return h.Width >= 1 && h.Width <= 1<<24 && h.Hop > 0 }

func (h Header) rowBytes() int { return timesBytes + 4*h.Width }

func (h Header) offset(row int) int64 { return int64(row) * int64(h.rowBytes()) }

// catalogue says which rows belong to which file.
type catalogue struct {
	Made        Header    // which the header's own file must repeat
	Generation  int       // numbers the vectors file
	Rows        int       // in the vectors file, including those of dropped files
	Checksums   []uint32  // of each of those rows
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
	Current     bool   // false for rows of version 1: see wasMisread
}

// isLost reports whether the video's rows were found damaged. It stays listed until it is embedded again, so that no
// search passes over it in silence.
func (f file) isLost() bool { return f.Rows == 0 }

// index is what readers and the writer share.
type index struct {
	Header
	catalogue
	dir  string // as the user named it
	home string // its real path

	passedOver  []string // the files that are damaged or absent, but whose contents another holds
	noCatalogue bool     // every catalogue is damaged, so the one here is empty
}

func readHeader(dir string) (h Header, err error) {
	err = disk.ReadVersioned(filepath.Join(dir, headerFile), version, &h)
	switch {
	case errors.Is(err, disk.ErrNewer):
		return h, err
	case err != nil && !errors.Is(err, disk.ErrDamaged):
		return h, fmt.Errorf("%s is not an index, which `cate index` makes: %w", dir, err)
	case err != nil || !h.isSound():
		return h, fmt.Errorf("%s is %w: index into a new folder", filepath.Join(dir, headerFile), disk.ErrDamaged)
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

// load reads all but the rows. The error is an [fs.ErrNotExist] if dir holds no index.
func load(dir string) (x index, err error) {
	x.dir = dir
	h, unread := readHeader(dir)
	switch {
	case unread == nil && h.Version == 1:
		x.catalogue, err = readVersion1(dir, h)
	case unread == nil || errors.Is(unread, disk.ErrDamaged) || errors.Is(unread, fs.ErrNotExist):
		x.catalogue, x.passedOver, err = readEither(dir)
	default:
		return x, unread
	}
	switch {
	case err == nil:
	case unread != nil:
		return x, unread
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, disk.ErrDamaged):
		x.catalogue, x.noCatalogue = emptyCatalogue(h), errors.Is(err, disk.ErrDamaged)
	default:
		return x, err
	}
	x.Header = x.Made
	if unread != nil || h != x.Header {
		x.passedOver = append(x.passedOver, headerFile)
	}
	if x.home, err = realPath(dir); err != nil {
		return x, err
	}
	x.locate()
	return x, nil
}

func (x *index) vectorsPath(generation int) string {
	return filepath.Join(x.dir, fmt.Sprintf(vectorsFile, generation))
}

// Size counts the videos and their windows.
func (x *index) Size() (videos, windows int) {
	for _, f := range x.Files {
		windows += f.Rows
	}
	return len(x.Files), windows
}
