// This file records in an MP4 file which video it was prepared from.
//
// The record is a box of the kind that every reader skips, after the last box that FFmpeg wrote. So the bytes before
// it stay as they were, and FFmpeg, which copies tags into a cut, never copies it. For editors that do, it holds a
// hash of the file's tables, which give the size and time of every frame.

package video

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"slices"

	"cate/internal/disk"
)

const (
	// originStart is the box's length, its type and a name that includes the version. The origin and the hash follow.
	originStart = "\x00\x00\x00\x28" + "free" + "cate origin 1\x00\x00\x00"
	originSize  = int64(len(originStart) + 8 + 8)
)

// WithoutOrigin returns the size that a file has without any record of its origin.
func WithoutOrigin(file io.ReaderAt, size int64) int64 {
	if lastBox(file, size) != nil {
		return size - originSize
	}
	return size
}

// lastBox returns the record that a file ends with, or nil.
func lastBox(file io.ReaderAt, size int64) []byte {
	box := make([]byte, originSize)
	_, err := file.ReadAt(box, size-originSize)
	if err != nil || !bytes.HasPrefix(box, []byte(originStart)) {
		return nil
	}
	return box
}

// ReadOrigin returns Info.Origin without the cost of opening the video. Its errors are of type *Error.
func ReadOrigin(path string) (uint64, error) {
	status, err := os.Stat(path)
	switch {
	case err != nil:
		return 0, blame(path, err)
	case status.IsDir():
		return 0, nil
	case !status.Mode().IsRegular(): // opening a pipe would wait for ever
		return 0, blame(path, ErrUnreadable)
	}
	file, err := os.Open(path)
	if err != nil {
		return 0, blame(path, err)
	}
	defer func() { _ = file.Close() }()
	return readOrigin(file, status.Size()), nil
}

// readOrigin returns the origin that a file records, or 0 if it has none or has been edited since.
func readOrigin(file io.ReaderAt, size int64) uint64 {
	found := lastBox(file, size)
	if found == nil {
		return 0
	}
	origin := binary.BigEndian.Uint64(found[len(originStart):])
	want, err := originBox(io.NewSectionReader(file, 0, size-originSize), origin)
	if err != nil || !bytes.Equal(found, want) {
		return 0
	}
	return origin
}

// originBox returns the record to follow an MP4 file.
func originBox(mp4 *io.SectionReader, origin uint64) ([]byte, error) {
	tables, err := findBox(mp4, "moov")
	if err != nil {
		return nil, err
	}
	box := binary.BigEndian.AppendUint64([]byte(originStart), origin)
	sum := sha256.New()
	sum.Write(binary.BigEndian.AppendUint64(slices.Clone(box), uint64(mp4.Size())))
	if _, err := io.Copy(sum, tables); err != nil {
		return nil, err
	}
	return sum.Sum(box)[:originSize], nil
}

// findBox returns the first box of a type at the top level of an MP4 file.
func findBox(mp4 *io.SectionReader, kind string) (*io.SectionReader, error) {
	header := make([]byte, 16) // a length of 32 bits, the type, and a length of 64 bits where the first is 1
	for at := int64(0); ; {
		n, _ := mp4.ReadAt(header, at)
		length := int64(binary.BigEndian.Uint32(header))
		if length == 1 {
			length = int64(binary.BigEndian.Uint64(header[8:]))
		}
		if n < len(header) || length < 8 || length > mp4.Size()-at {
			return nil, errors.New("not a whole MP4 file")
		}
		if string(header[4:8]) == kind {
			return io.NewSectionReader(mp4, at, length), nil
		}
		at += length
	}
}

// CopyWithOrigin copies the MP4 file src to dst, which may be src itself, and records the origin in the copy.
// An origin of 0 is not recorded.
func CopyWithOrigin(src, dst string, origin uint64) error {
	file, err := os.Open(src)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	return copyWithOrigin(file, dst, origin)
}

func copyWithOrigin(file *os.File, dst string, origin uint64) error {
	status, err := file.Stat()
	if err != nil {
		return err
	}
	movie := io.NewSectionReader(file, 0, WithoutOrigin(file, status.Size()))
	return disk.Write(dst, func(w io.Writer) error {
		_, err := io.Copy(w, movie)
		if err != nil || origin == 0 {
			return err
		}
		box, err := originBox(movie, origin)
		if err != nil {
			return err
		}
		_, err = w.Write(box)
		return err
	})
}
