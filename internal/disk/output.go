// The one rule for files whose names the user chose: replace only what cate wrote and nobody has changed.

package disk

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// An Output is a file that a command writes for the user. It may replace an empty file, or one whose bytes an earlier
// output of the same kind wrote. A link is followed, and a stream is written into.
type Output struct {
	Path  string
	Kind  string // the command, such as "embed". It is part of each receipt, so it must not change between releases
	Maker string // how a refusal names the kind; by default, as that command
	Force bool   // replace any file

	// Intact, if set, tells from its contents that a file with no receipt is such an output, and unchanged.
	Intact func(path string) bool
}

// Suits reports whether the path ends in one of a format's extensions, or is a stream, which needs none.
func (o Output) Suits(extensions ...string) bool {
	to, err := destinationOf(o.Path)
	return HasExtension(o.Path, extensions...) || err == nil && to.isStream()
}

// Check returns the refusal or the error that Write would meet now, so that long work can fail at its start.
// It leaves nothing behind, not even a folder.
func (o Output) Check() error {
	to, err := destinationOf(o.Path)
	if err != nil || to.isStream() {
		return err
	}
	if err := o.mayReplace(to); err != nil {
		return err
	}
	return explain(o.Path, bare(rehearse(to.path)))
}

// Write is WriteTogether for one output.
func (o Output) Write(fill func(io.Writer) error) error { return WriteTogether(o.With(fill)) }

// Contents are an output, and the function that writes its bytes.
type Contents struct {
	Output
	fill func(io.Writer) error
}

// With pairs the output with what fill writes.
func (o Output) With(fill func(io.Writer) error) Contents { return Contents{o, fill} }

// Holds reports whether the file at path has just the bytes that fill writes.
func Holds(path string, fill func(io.Writer) error) bool {
	var want bytes.Buffer
	held, err := os.ReadFile(path)
	return err == nil && fill(&want) == nil && bytes.Equal(held, want.Bytes())
}

// CheckTogether is Check for the outputs of a later WriteTogether.
func CheckTogether(outputs ...Output) error {
	for _, o := range outputs {
		if err := o.Check(); err != nil {
			return err
		}
	}
	return nil
}

// mayReplace is the rule.
func (o Output) mayReplace(to destination) error {
	if to.file == nil || o.Force {
		return nil
	}
	if to.file.Mode()&0o222 == 0 || errors.Is(unix.Access(to.path, unix.W_OK), fs.ErrPermission) {
		return refusal{o.Path, "is read-only"}
	}
	if to.file.Size() == 0 {
		return nil
	}
	r, err := receiptOf(o.Kind, to.path)
	switch {
	case errors.Is(err, os.ErrNotExist): // it has just gone
		return nil
	case err != nil:
		return explain(to.path, err)
	case !r.isKept(to.path) && (o.Intact == nil || !o.Intact(to.path)):
		return refusal{o.Path, "is not the unchanged output of an earlier " + cmp.Or(o.Maker, "`cate "+o.Kind+"`")}
	}
	return nil
}

// A refusal is an [fs.ErrExist].
type refusal struct{ path, reason string }

func (r refusal) Error() string {
	return fmt.Sprintf("%s would be replaced, and %s: choose another name, or give --force", r.path, r.reason)
}

func (refusal) Unwrap() error { return fs.ErrExist }
