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

	"github.com/google/renameio/v2"
)

// Write replaces the file at path with what fill writes: write, sync, rename, sync the folder.
// It makes the folder if need be.
func Write(path string, fill func(io.Writer) error) error { return explain(path, write(path, fill)) }

// CheckWritable returns the error that Write would meet before writing anything, so that long work can fail at its
// start. It leaves any file at path as it is.
func CheckWritable(path string) error {
	file, err := begin(path)
	if err == nil {
		err = file.Cleanup()
	}
	return explain(path, err)
}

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
func WriteBytes(path string, data []byte) error {
	return Write(path, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

func begin(path string) (*renameio.PendingFile, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return nil, errors.New("it is a folder")
	}
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	return renameio.NewPendingFile(path, renameio.WithTempDir(dir), renameio.WithPermissions(0o666))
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
	if err := file.CloseAtomicallyReplace(); err != nil {
		return err
	}
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
