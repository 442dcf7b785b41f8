// What an output's path leads to: nothing, a file, or a stream.

package disk

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"
)

const (
	mostLinks    = 40 // in a chain, as in Linux
	noDescriptor = -1
)

type destination struct {
	path       string      // at the end of any links
	file       fs.FileInfo // nil if nothing is there
	descriptor int         // of this process, for a path such as /dev/stdout
}

// IsStandardOutput reports whether path is /dev/stdout, under any name.
func IsStandardOutput(path string) bool {
	to, err := destinationOf(path)
	return err == nil && to.descriptor == unix.Stdout
}

// isStream is true of a pipe, a device such as /dev/null, and a descriptor.
func (d destination) isStream() bool {
	return d.descriptor != noDescriptor || d.file != nil && d.file.Mode()&(fs.ModeNamedPipe|fs.ModeCharDevice) != 0
}

func destinationOf(path string) (destination, error) {
	d, err := follow(path)
	switch {
	case err != nil || d.file == nil || d.isStream():
	case d.file.IsDir():
		err = errors.New("it is a folder")
	case !d.file.Mode().IsRegular():
		err = errors.New("it is neither a file nor a stream")
	}
	return d, explain(path, err)
}

// follow goes through links one at a time, since the last may lead to nothing yet, and since a descriptor that the
// shell has opened on a file must not be taken for that file.
func follow(path string) (destination, error) {
	descriptors, _ := filepath.EvalSymlinks("/dev/fd")
	for range mostLinks {
		dir, name := filepath.Split(path)
		dir, err := filepath.EvalSymlinks(cmp.Or(dir, "."))
		if err != nil { // the folder is yet to be made, or making it will say what is wrong
			return destination{path, nil, noDescriptor}, nil
		}
		info, err := os.Lstat(path)
		if errors.Is(err, fs.ErrNotExist) && dir != descriptors {
			return destination{path, nil, noDescriptor}, nil
		} else if err != nil {
			return destination{}, err
		}
		if number, err := strconv.Atoi(name); err == nil && dir == descriptors {
			return destination{path, info, number}, nil
		}
		if info.Mode()&fs.ModeSymlink == 0 {
			return destination{path, info, noDescriptor}, nil
		}
		if path, err = os.Readlink(path); err != nil {
			return destination{}, err
		}
		if !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
	}
	return destination{}, unix.ELOOP
}

// pour writes into a stream.
func (d destination) pour(fill func(io.Writer) error) error {
	stream, err := d.open()
	if err != nil {
		return err
	}
	defer stream.Close()
	buffered := bufio.NewWriter(stream)
	if err := fill(buffered); err != nil {
		return err
	}
	return buffered.Flush()
}

// open shares a descriptor's place in its file, so that `>> log` appends.
func (d destination) open() (*os.File, error) {
	if d.descriptor == noDescriptor {
		return os.OpenFile(d.path, os.O_WRONLY, 0)
	}
	twin, err := unix.FcntlInt(uintptr(d.descriptor), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(twin), d.path), nil
}
