// Opening and scanning a set in one call, as every workflow does.

package dataset

import (
	"context"
	"errors"
	"fmt"

	"cate/internal/work"
)

// LoadOptions say which variant of a set to load, and how.
type LoadOptions struct {
	Options
	Verify bool // decode every frame, to find damage that reading the headers does not
	Whole  bool // every video will be used, whatever its split, so a holdout is not announced
}

// ErrNoneRead is the error of work that found no video that it could read.
var ErrNoneRead = errors.New("none of the videos could be read")

// problemsShown is the most that Load names.
const problemsShown = 20

// Load opens and scans the set at path, and tells the caller of its notes and problems.
func Load(ctx context.Context, path string, o LoadOptions, w work.Options) (*Set, error) {
	return load(ctx, path, o, ScanOptions{Verify: o.Verify, Work: w})
}

// LoadUnsplit is Load for work that has no use for splits, and so need not wait for recordings to be found.
func LoadUnsplit(ctx context.Context, path string, o Options, w work.Options) (*Set, error) {
	return load(ctx, path, LoadOptions{Options: o, Whole: true}, ScanOptions{Ungrouped: true, Work: w})
}

func load(ctx context.Context, path string, o LoadOptions, scan ScanOptions) (*Set, error) {
	w := scan.Work
	s, err := Open(path, o.Options)
	if _, wrong := errors.AsType[OptionError](err); wrong {
		return nil, work.Usage(err)
	} else if err != nil {
		return nil, err
	}
	if err := s.Scan(ctx, scan); err != nil {
		return nil, err
	}
	if !o.Whole {
		s.Notes = append(s.Notes, s.SplitNotes()...)
	}
	for _, note := range s.Notes {
		w.Say(note)
	}
	for _, p := range s.Problems[:min(problemsShown, len(s.Problems))] {
		w.Say(p.Notice())
	}
	if more := len(s.Problems) - problemsShown; more > 0 {
		w.Sayf("and %d more files with problems: `cate inspect` names them all", more)
	}
	return s, nil
}

// Notice is the line that tells the user of a problem.
func (p Problem) Notice() string {
	if p.Skipped {
		return fmt.Sprintf("skipped %s: %s", p.Path, p.Reason)
	}
	return fmt.Sprintf("warning: %s: %s", p.Path, p.Reason)
}

// Skipped counts the files that were left out of the set.
func (s *Set) Skipped() (n int) {
	for _, p := range s.Problems {
		if p.Skipped {
			n++
		}
	}
	return n
}

// CheckUsable returns ErrNoneRead if the scan left no video.
func (s *Set) CheckUsable() error {
	if len(s.Items) == 0 {
		return ErrNoneRead
	}
	return nil
}
