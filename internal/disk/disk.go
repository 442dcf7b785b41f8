// Package disk writes files so that a crash leaves either the old contents or the new, never a mixture.
package disk

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/google/renameio/v2"
)

// Write replaces the file at path with what fill writes: write, sync, rename, sync the folder.
// It makes the folder if need be.
func Write(path string, fill func(io.Writer) error) error { return explain(path, write(path, fill)) }

func explain(path string, err error) error {
	if cause, ok := errors.AsType[*fs.PathError](err); ok && filepath.Dir(cause.Path) == filepath.Dir(path) {
		err = cause.Err // the temporary file's name means nothing to the user
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}

// WriteBytes is Write for contents that are already in memory.
func WriteBytes(path string, data []byte) error { return Write(path, Bytes(data)) }

// Bytes gives the fill function of contents that are already in memory.
func Bytes(data []byte) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}
}

// draftStem is how many bytes of a file's name go into its draft's, which also has a dot and a random number.
const draftStem = 64

// begin opens a draft beside path. The draft does not know path, so it is put in place with os.Rename.
func begin(path string) (*renameio.PendingFile, error) {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	info, err := os.Stat(path)
	if errors.Is(err, syscall.ENAMETOOLONG) {
		return nil, err
	}
	if err == nil && info.IsDir() {
		return nil, errors.New("it is a folder")
	}
	short := filepath.Join(dir, Shorten(filepath.Base(path), draftStem))
	return renameio.NewPendingFile(short, renameio.WithTempDir(dir), renameio.WithPermissions(0o666))
}

func write(path string, fill func(io.Writer) error) error {
	file, err := begin(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Cleanup() }()
	buffered := bufio.NewWriterSize(file, 1<<20)
	if err := fill(buffered); err != nil {
		return err
	}
	if err := buffered.Flush(); err != nil {
		return err
	}
	if err := file.Sync(); err != nil {
		return err
	}
	if err := file.Close(); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), path); err != nil {
		return err
	}
	return syncFolder(filepath.Dir(path))
}

func syncFolder(dir string) error {
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
