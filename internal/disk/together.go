// Replacing a command's outputs: all of them, or none.

package disk

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// WriteTogether writes outputs that belong together. It writes and syncs every one beside its destination, applies the
// rule of [Output] to what is there at that moment, and only then renames. After an error, the earlier files are as
// they were. A crash among the renames may leave some absent, but never an old one beside a new one.
func WriteTogether(outputs ...Contents) error {
	var drafts []*draft
	defer func() {
		for _, d := range drafts {
			d.discard()
		}
	}()
	for _, c := range outputs {
		to, err := destinationOf(c.Path)
		if err != nil {
			return err
		}
		if to.isStream() {
			err = to.pour(c.fill)
		} else {
			d := &draft{Contents: c, to: to}
			drafts = append(drafts, d)
			err = d.write()
		}
		if err != nil {
			return explain(c.Path, bare(err))
		}
	}
	for _, d := range drafts {
		if err := d.approve(); err != nil {
			return err
		}
	}
	return install(drafts)
}

// A draft is an output's new bytes, in a hidden folder beside the destination. The file that they replace may wait
// there too.
type draft struct {
	Contents
	to  destination
	dir string
}

const draftPrefix = ".cate-draft-"

func (d *draft) newFile() string { return filepath.Join(d.dir, "new") }
func (d *draft) oldFile() string { return filepath.Join(d.dir, "old") }

func (d *draft) write() (err error) {
	parent := filepath.Dir(d.to.path)
	if err := os.MkdirAll(parent, 0o777); err != nil {
		return err
	}
	if d.dir, err = os.MkdirTemp(parent, draftPrefix); err != nil {
		return err
	}
	t := newTally(d.Kind)
	if err := write(d.newFile(), func(w io.Writer) error { return d.fill(io.MultiWriter(w, t)) }); err != nil {
		return err
	}
	t.receipt().keep(d.newFile())
	return nil
}

// approve looks at the destination again, and gives the draft the permissions of the file that it may replace.
func (d *draft) approve() (err error) {
	if d.to, err = destinationOf(d.to.path); err != nil || d.to.file == nil {
		return err
	}
	if err := d.mayReplace(d.to); err != nil {
		return err
	}
	_ = os.Chmod(d.newFile(), d.to.file.Mode().Perm()) // some file systems have no permissions
	return nil
}

// rehearse finds out whether path could be made. It makes the part that is missing inside a draft's folder, in the
// nearest folder that exists.
func rehearse(path string) error {
	parent, missing := filepath.Dir(path), filepath.Base(path)
	for parent != filepath.Dir(parent) {
		if _, err := os.Lstat(parent); err == nil {
			break
		}
		parent, missing = filepath.Dir(parent), filepath.Join(filepath.Base(parent), missing)
	}
	dir, err := os.MkdirTemp(parent, draftPrefix)
	if err != nil {
		return err
	}
	return errors.Join(os.MkdirAll(filepath.Join(dir, missing), 0o777), os.RemoveAll(dir))
}

func (d *draft) discard() {
	if d.dir != "" {
		_ = os.RemoveAll(d.dir) // at worst it stays
	}
}

// A move is one rename on behalf of a draft.
type move struct {
	draft    *draft
	from, to string
}

// install puts the drafts in place. One alone takes a single rename. Of several, every old file is set aside first.
func install(drafts []*draft) error {
	var aside, inPlace []move
	for _, d := range drafts {
		if len(drafts) > 1 && d.to.file != nil {
			aside = append(aside, move{d, d.to.path, d.oldFile()})
		}
		inPlace = append(inPlace, move{d, d.newFile(), d.to.path})
	}
	moves := slices.Concat(aside, inPlace)
	for i, m := range moves {
		if err := os.Rename(m.from, m.to); err != nil {
			return errors.Join(explain(m.draft.Path, bare(err)), undo(moves[:i]))
		}
	}
	for _, d := range drafts {
		if err := syncFolder(filepath.Dir(d.to.path)); err != nil {
			return explain(d.Path, err)
		}
	}
	return nil
}

// undo takes moves back. If one fails, no draft's folder is discarded, since it may hold an earlier file.
func undo(moves []move) error {
	for _, m := range slices.Backward(moves) {
		if err := os.Rename(m.to, m.from); err != nil {
			for _, m := range moves {
				m.draft.dir = ""
			}
			return fmt.Errorf("earlier files are left in folders named %s*: %w", draftPrefix, err)
		}
	}
	return nil
}

// bare leaves a draft's name out of an error, since it means nothing to the user.
func bare(err error) error {
	if cause, ok := errors.AsType[*os.LinkError](err); ok {
		return cause.Err
	}
	if cause, ok := errors.AsType[*fs.PathError](err); ok && strings.Contains(cause.Path, draftPrefix) {
		return cause.Err
	}
	return err
}
