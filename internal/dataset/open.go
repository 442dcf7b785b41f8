// This file decides which layout DATA has, and which options that layout takes.

package dataset

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cate/internal/video"
)

// Options choose among the variants of a public set. Zero values pick the first.
type Options struct {
	Split  int    `json:"split,omitempty"`  // an official split, from 1
	Target string `json:"target,omitempty"` // one of Set.Targets
	Shots  int    `json:"shots,omitempty"`  // Something-Else's 5 or 10
}

// ErrNoShots is the cause of an error for Options.Shots on a set other than Something-Else.
var ErrNoShots = errors.New("no official few-shot splits")

// OptionError is the error for an option that a set lacks.
type OptionError struct{ error }

func (e OptionError) Unwrap() error { return e.error }

// Options are those that the set was opened with, defaults filled in.
func (s *Set) Options() Options { return s.options }

// Open reads the names, labels and splits of the set at path. It decodes nothing.
func Open(path string, o Options) (*Set, error) {
	s := &Set{Asked: o, source: path, options: o, labels: map[string]int{}}
	if err := s.read(); err != nil {
		return nil, err
	}
	if err := s.checkOptions(); err != nil {
		return nil, err
	}
	if len(s.Items) == 0 {
		if len(s.Problems) > 0 {
			return nil, fmt.Errorf("%s: %s", s.Problems[0].Path, s.Problems[0].Reason)
		}
		return nil, fmt.Errorf("%s has no videos or images", path)
	}
	s.chooseScored()
	if s.sprites == nil {
		s.withholdLeaks(func(it Item) identity { return identity{path: it.Path} })
	}
	return s, nil
}

func (s *Set) read() error {
	info, err := os.Stat(s.source)
	if err != nil {
		return fmt.Errorf("cannot open %s: %w", s.source, cause(err))
	}
	switch {
	case info.IsDir():
		return s.readDirectory()
	case isMedia(s.source) || video.HoldsVideo(s.source):
		s.Layout = "folder"
		s.add(Item{Path: s.source, Name: filepath.Base(s.source), Split: Train}, "")
		return nil
	case strings.EqualFold(filepath.Ext(s.source), ".npz"):
		return s.readDSprites(s.source)
	case strings.EqualFold(filepath.Ext(s.source), ".json"):
		const advice = "for a public set, give the folder that holds its annotations and videos"
		return fmt.Errorf("%s is not a list; %s", s.source, advice)
	case isKineticsList(s.source):
		return s.readKinetics(filepath.Dir(s.source), []string{s.source})
	}
	return s.readLists([]listFile{{s.source, Train}})
}

func (s *Set) readDirectory() error {
	if exists(filepath.Join(s.source, manifestName)) {
		return s.readPrepared()
	}
	if read := s.publicReader(); read != nil {
		return read()
	}
	lists, err := s.findLists()
	if err != nil {
		return err
	}
	if len(lists) > 0 {
		return s.readLists(lists)
	}
	return s.readFolder()
}

// checkOptions refuses an option that the set lacks.
func (s *Set) checkOptions() (err error) {
	o := s.options
	switch {
	case o.Split != 0 && s.OfficialSplits == 0:
		err = fmt.Errorf("--split %d: %s has no numbered splits", o.Split, s.source)
	case o.Split < 0 || o.Split > s.OfficialSplits:
		err = fmt.Errorf("--split %d: %s has splits 1 to %d", o.Split, s.source, s.OfficialSplits)
	case o.Target != "" && len(s.Targets) == 0:
		err = fmt.Errorf("--target %s: %s has no choice of labels", o.Target, s.source)
	case o.Target != "" && !slices.Contains(s.Targets, o.Target):
		err = fmt.Errorf("--target %s: %s has %s", o.Target, s.source, strings.Join(s.Targets, " and "))
	case o.Shots != 0 && s.Layout != "something-else":
		err = fmt.Errorf("--shots %d: %s has %w", o.Shots, s.source, ErrNoShots)
	default:
		return nil
	}
	return OptionError{err}
}

func isMedia(name string) bool { return video.IsVideo(name) || video.IsImage(name) }

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// cause strips the operation and the path from an error, for messages that name the path themselves.
func cause(err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return e.Err
	}
	return err
}

// IsList reports whether file is DATA itself, or would be read as one of the lists in the folder DATA.
func IsList(file, data string) bool {
	source, _ := os.Stat(data) // errors need no check: SameFile is false for a file that is absent
	target, _ := os.Stat(file)
	folder, _ := os.Stat(filepath.Dir(file))
	m := listName.FindStringSubmatch(strings.ToLower(filepath.Base(file)))
	return os.SameFile(target, source) || os.SameFile(folder, source) && m != nil && splitNames[m[1]+m[2]] != ""
}
