// This file probes every item of a set, in parallel, and sets aside those that cannot be used.

package dataset

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"cate/internal/recording"
	"cate/internal/video"
	"cate/internal/work"
)

// ScanOptions control Scan.
type ScanOptions struct {
	Verify    bool         // decode every frame, to find damage that a probe cannot
	Ungrouped bool         // do not look for clips of one recording, since no split will be used
	Work      work.Options // hears of progress
}

// Scan fills in each item's Info, keeps each recording on one side of a holdout, and moves unusable items to Problems.
// What it learns is cached, so a second scan reads only the files that changed.
func (s *Set) Scan(ctx context.Context, o ScanOptions) error {
	if s.sprites != nil {
		for i := range s.Items {
			s.Items[i].Info = video.Info{Frames: 1, Width: spriteSide, Height: spriteSide}
		}
		return s.sprites.load(ctx, o.Work.Stage("scanning"))
	}
	cache := openCache(s.source)
	facts, failures := make([]fact, len(s.Items)), make([]error, len(s.Items))
	err := work.Each(ctx, len(s.Items), o.Work.Stage("scanning"), func(i int) error {
		facts[i], failures[i] = examine(s.Items[i], cache, o.Verify)
		return nil
	})
	if err := cache.update(facts); err != nil { // also when interrupted, so that the work is kept
		s.note("the scan is not cached (set CATE_CACHE to a folder that can be written): %v", err)
	}
	if err != nil {
		return err
	}
	if err := s.checkPresent(failures); err != nil {
		return err
	}
	s.learn(facts)
	if !o.Ungrouped && s.recordings == nil {
		if err := s.findRecordings(ctx, facts, o.Work.Stage("comparing")); err != nil {
			return err
		}
	}
	s.keepUsable(failures)
	s.dropEmptyClasses()
	s.withholdLeaks(func(it Item) identity { return identity{contents: it.identity()} })
	s.reportRelabelled()
	return nil
}

// examine returns what the cache knows of an item if its file is unchanged, and probes the file otherwise.
// Failures are not cached, since their cause may pass.
func examine(it Item, cache *cache, verify bool) (fact, error) {
	stat, err := os.Stat(it.Path)
	if err != nil {
		return fact{}, err
	}
	if !stat.IsDir() && !stat.Mode().IsRegular() {
		return fact{}, errors.New("not a regular file")
	}
	f := fact{Name: it.Name, Size: stat.Size(), Modified: stat.ModTime().UnixNano(), Verified: verify}
	known, ok := cache.lookup(it.Name)
	unchanged := ok && known.Size == f.Size && known.Modified == f.Modified
	if unchanged && (known.Verified || !verify) {
		return known, nil
	}
	if err := f.glance(it); err != nil {
		return fact{}, err
	}
	if verify {
		if f.Info, err = video.Verify(it.Path); err != nil {
			return fact{}, err
		}
	}
	if f.Digest, err = digest(it.Path, stat.IsDir()); err != nil {
		return fact{}, err
	}
	return f, nil
}

// glance fills in what opening a video tells, which includes its first picture.
func (f *fact) glance(it Item) error {
	r, err := it.Open()
	if err != nil {
		return err
	}
	defer r.Close()
	f.Info, f.Graded = r.Info(), r.IsGraded()
	f.Look, _ = recording.LookAt(r) // a picture that cannot be read resembles no other
	return nil
}

// checkPresent fails if most files are missing: the set is then in the wrong place, not merely incomplete.
func (s *Set) checkPresent(failures []error) error {
	missing, example := 0, ""
	for i, err := range failures {
		if errors.Is(err, fs.ErrNotExist) {
			if missing == 0 {
				example = s.Items[i].Path
			}
			missing++
		}
	}
	if 2*missing > len(s.Items) {
		const format = "%d of the %d files of %s are missing; the first path tried was %s"
		return fmt.Errorf(format, missing, len(s.Items), s.source, example)
	}
	return nil
}

// learn gives the items their facts, and reports damage that is new.
func (s *Set) learn(facts []fact) {
	for i, f := range facts {
		it := &s.Items[i]
		if f.Info.Damage != "" && f.Info.Damage != it.Info.Damage {
			s.Problems = append(s.Problems, Problem{Path: it.Path, Reason: f.Info.Damage})
		}
		it.Info, it.Graded, it.digest = f.Info, f.Graded, f.Digest
	}
}

func (s *Set) keepUsable(failures []error) {
	usable := make([]Item, 0, len(s.Items))
	for i, it := range s.Items {
		if failures[i] == nil {
			usable = append(usable, it)
			continue
		}
		s.skip(it.Path, Reason(failures[i]))
		if it.Split == s.scored && it.Label != NoLabel {
			s.unusable++
		}
	}
	s.Items = usable
}

// Reason is why a file could not be read, without the path that a Problem gives beside it.
func Reason(err error) string {
	if e, ok := errors.AsType[*video.Error](err); ok {
		err = e.Err
	}
	return cause(err).Error()
}
