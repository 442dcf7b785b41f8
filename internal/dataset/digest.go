// This file hashes a sample of a video's contents, which is a cheap way to recognise links and copies.

package dataset

import (
	"crypto/sha256"
	"encoding/binary"
	"hash"
	"io"
	"os"
	"path/filepath"
	"slices"

	"cate/internal/video"
)

const (
	digestSamples = 4        // pieces of a file, or frames of a folder
	digestPiece   = 32 << 10 // bytes
)

// Origin returns what a video that is prepared from the one at path records as its Info.Origin: that video's digest,
// or its own origin if it was prepared too. Errors are of type *video.Error.
func Origin(path string) (uint64, error) {
	origin, err := video.ReadOrigin(path)
	if err != nil || origin != 0 {
		return origin, err
	}
	stat, err := os.Stat(path)
	if err == nil {
		origin, err = digest(path, stat.IsDir())
	}
	if err != nil {
		return 0, &video.Error{Path: path, Err: err}
	}
	return origin, nil
}

// digest hashes a file's length and evenly spaced pieces of it; for a folder, evenly spaced frames.
// It leaves out the record of a file's origin, so that a file keeps its digest when it gains one.
func digest(path string, isDir bool) (uint64, error) {
	sum := sha256.New()
	paths := []string{path}
	if isDir {
		files, _, err := children(path)
		if err != nil {
			return 0, err
		}
		files = slices.DeleteFunc(files, func(name string) bool { return !video.IsImage(name) })
		sum.Write(binary.BigEndian.AppendUint64(nil, uint64(len(files))))
		paths = nil
		for i := 0; i < len(files); i += 1 + len(files)/digestSamples {
			paths = append(paths, filepath.Join(path, files[i]))
		}
	}
	for _, path := range paths {
		if err := sampleFile(sum, path); err != nil {
			return 0, err
		}
	}
	return binary.BigEndian.Uint64(sum.Sum(nil)), nil
}

func sampleFile(sum hash.Hash, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	size = video.WithoutOrigin(file, size)
	contents := io.NewSectionReader(file, 0, size)
	sum.Write(binary.BigEndian.AppendUint64(nil, uint64(size)))
	piece := make([]byte, min(size, digestPiece))
	step := max(digestPiece, (size-digestPiece)/(digestSamples-1))
	for at := int64(0); at < size; at += step {
		n, err := contents.ReadAt(piece, at)
		if err != nil && err != io.EOF {
			return err
		}
		sum.Write(piece[:n])
	}
	return nil
}
