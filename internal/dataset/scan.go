// This file probes every item of a set, in parallel, and sets aside those that cannot be used.

package dataset

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"sync"
	"sync/atomic"

	"cate/internal/video"
)

// ScanOptions control Scan.
type ScanOptions struct {
	Verify   bool                  // decode every frame, to find damage that a probe cannot
	Progress func(done, total int) // optional; never called twice at once
}

// Scan fills in each item's Info, and moves unusable items to Problems.
// What it learns is cached, so a second scan reads only the files that changed.
func (s *Set) Scan(ctx context.Context, o ScanOptions) error {
	if s.sprites != nil {
		for i := range s.Items {
			s.Items[i].Info = video.Info{Frames: 1, Width: spriteSide, Height: spriteSide}
		}
		return s.sprites.load(ctx, o.Progress)
	}
	cache := openCache(s.source)
	facts, failures := make([]fact, len(s.Items)), make([]error, len(s.Items))
	err := Each(ctx, len(s.Items), o.Progress, func(i int) error {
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
	s.keepUsable(facts, failures)
	if s.holdout {
		s.uniteCopies()
	}
	s.withholdLeaks(func(it Item) identity { return identity{digest: it.digest} })
	return nil
}

// Each calls work for 0 to n−1 on all cores, until one call fails or ctx ends. progress may be nil.
func Each(ctx context.Context, n int, progress func(done, total int), work func(i int) error) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var (
		workers sync.WaitGroup
		next    atomic.Int64
		report  sync.Mutex
		done    int
	)
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for {
				i := int(next.Add(1)) - 1
				if i >= n || ctx.Err() != nil {
					return
				}
				if err := work(i); err != nil {
					stop(err)
					return
				}
				if progress != nil {
					report.Lock()
					done++
					progress(done, n)
					report.Unlock()
				}
			}
		})
	}
	workers.Wait()
	return context.Cause(ctx)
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
	probe := video.Probe
	if verify {
		probe = video.Verify
	}
	if f.Info, err = probe(it.Path); err != nil {
		return fact{}, err
	}
	if f.Digest, err = digest(it.Path, stat.IsDir()); err != nil {
		return fact{}, err
	}
	return f, nil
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

func (s *Set) keepUsable(facts []fact, failures []error) {
	usable := make([]Item, 0, len(s.Items))
	for i, it := range s.Items {
		if failures[i] != nil {
			s.skip(it.Path, Reason(failures[i]))
			if it.Split == s.scored && it.Label != NoLabel {
				s.unusable++
			}
			continue
		}
		if damage := facts[i].Info.Damage; damage != "" && damage != it.Info.Damage {
			s.Problems = append(s.Problems, Problem{Path: it.Path, Reason: damage})
		}
		it.Info, it.digest = facts[i].Info, facts[i].Digest
		usable = append(usable, it)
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
