// Package hub turns the name of a model on the Hugging Face hub into a local folder of verified files. It shares its
// cache and its variables with Python's huggingface_hub.
package hub

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"cate/internal/work"
)

// Check sees a model's folder as soon as it has ConfigFile. It may refuse the model, and otherwise says whether that
// needs a PreprocessingFile.
type Check func(dir string) (needsPreprocessing bool, err error)

// Fetch gives the folder of hf://OWNER/NAME[@REVISION], and downloads what the cache lacks of its configuration, its
// preprocessing and its weights.
func Fetch(ctx context.Context, name string, check Check, w work.Options) (string, error) {
	repo, revision, err := parse(name)
	if err != nil {
		return "", err
	}
	e, err := readEnvironment()
	if err != nil {
		return "", fmt.Errorf("%s: %w", name, err)
	}
	f := &fetcher{hub: newClient(e, repo), work: w}
	defer f.hub.http.CloseIdleConnections()
	if err := f.fetch(ctx, cacheOf(e.cache, repo), revision, check); err != nil {
		if ctx.Err() != nil {
			return "", context.Cause(ctx)
		}
		return "", fmt.Errorf("%s: %w", name, err)
	}
	return f.dir(), nil
}

// fetcher is one call of Fetch.
type fetcher struct {
	snapshot
	hub  *client
	work work.Options
	pins map[string]digest // nil unless the commit is pinned
}

func (f *fetcher) fetch(ctx context.Context, c cache, revision string, check Check) error {
	commit, err := f.resolve(ctx, c, revision)
	if err != nil {
		return err
	}
	f.snapshot, f.pins = c.snapshot(commit), pins[scheme+f.hub.repo+"@"+commit]
	if err := f.obtain(ctx, ConfigFile); err != nil {
		return err
	}
	needsPreprocessing, err := check(f.dir())
	if err == nil && needsPreprocessing {
		err = f.obtainPreprocessing(ctx)
	}
	if err != nil {
		return err
	}
	if err := f.obtainWeights(ctx); err != nil {
		return err
	}
	// This comes last, so that a failed update leaves the branch at a commit that opens offline.
	if revision != commit && c.commitOf(revision) != commit && f.hub.down == nil {
		if err := writeSmall(c.path("refs", revision), commit); err != nil {
			f.work.Sayf("warning: %s may not open offline: %v", f.hub.repo, err)
		}
	}
	return nil
}

// resolve gives the commit of a revision: the hub's if it answers, and otherwise the cache's.
func (f *fetcher) resolve(ctx context.Context, c cache, revision string) (string, error) {
	if commitPattern.MatchString(revision) {
		return revision, nil
	}
	cached, patience := c.snapshot(c.commitOf(revision)), f.hub.answer
	pinned, isDefault := strings.CutPrefix(Default, scheme+f.hub.repo+"@")
	if isDefault && revision == mainBranch && cached.commit == "" { // fetching it by its commit records no branch
		cached.commit = pinned
	}
	usable := cached.commit != "" && cached.has(ConfigFile) && WeightsIn(cached.dir()) != ""
	if usable {
		patience = min(patience, briefTimeout)
	}
	r, err := f.hub.stat(ctx, revision, ConfigFile, patience)
	switch {
	case err == nil:
		return r.commit, nil
	case !IsUnavailable(err) || !usable:
		return "", notCached(ConfigFile, err)
	case !f.hub.offline:
		f.work.Sayf("using %s as it is in the cache, since %v", f.hub.repo, err)
	}
	return cached.commit, nil
}

func notCached(file string, err error) error {
	if errors.Is(err, ErrUnreachable) {
		return fmt.Errorf("its %s is not in the cache, and %w", file, err)
	}
	return fmt.Errorf("%s: %w", file, err)
}

func (f *fetcher) obtainPreprocessing(ctx context.Context) error {
	err := f.obtain(ctx, PreprocessingFile)
	if errors.Is(err, errNoFile) {
		return fmt.Errorf("%w: it has no %s, which says what input the network expects", ErrRefused, PreprocessingFile)
	}
	return err
}

func (f *fetcher) obtainWeights(ctx context.Context) error {
	if f.pins != nil {
		return f.obtain(ctx, safetensorsFile)
	}
	if cached := WeightsIn(f.dir()); cached != "" {
		return f.obtain(ctx, cached)
	}
	err := f.obtain(ctx, safetensorsFile)
	if !errors.Is(err, errNoFile) {
		return err
	}
	err = f.obtain(ctx, pickleFile)
	if errors.Is(err, errNoFile) {
		const reason = "it has neither %s nor %s, and cate does not read weights that are split into shards"
		return fmt.Errorf("%w: "+reason, ErrRefused, safetensorsFile, pickleFile)
	}
	return err
}

// obtain makes sure that the snapshot has a file, and that the file is sound.
func (f *fetcher) obtain(ctx context.Context, file string) error {
	var fault error // of the file in the cache
	if f.has(file) {
		fault = f.verifyCached(file)
		if fault == nil {
			return nil
		}
	}
	patience := f.hub.answer
	if errors.Is(fault, errNoHash) {
		patience = min(patience, briefTimeout)
	}
	r, err := f.hub.stat(ctx, f.commit, file, patience)
	switch {
	case fault == nil && err != nil:
		return notCached(file, err)
	case fault == nil:
		return f.install(ctx, file, r)
	case errors.Is(fault, errNoHash) && IsUnavailable(err):
		f.work.Sayf("warning: %s is not verified: %v, and %v", f.path(file), fault, err)
		return nil
	case err == nil:
		fault = verify(f.path(file), r.hash, f.pins[file])
		if fault == nil {
			f.noteHash(file, r.hash)
			return nil
		}
		f.work.Sayf("warning: fetching %s again: %v", f.path(file), fault)
		err = f.install(ctx, file, r)
	}
	if err != nil {
		// Only the fault is wrapped, or a damaged model would pass for one that is merely unavailable.
		return fmt.Errorf("%s: %w; it cannot be replaced: %s", f.path(file), fault, err.Error())
	}
	return nil
}

func (f *fetcher) verifyCached(file string) error {
	if pin := f.pins[file]; pin != "" {
		return verify(f.path(file), pin)
	}
	return f.verify(file)
}

// install links a file into the snapshot. It downloads it, unless another commit or another process has done so.
func (f *fetcher) install(ctx context.Context, file string, r remote) error {
	pin := f.pins[file]
	if pin != "" && !r.hash.isGit() && r.hash != pin {
		return fmt.Errorf("the hub's %s is %w", file, wrongHash(r.hash, pin))
	}
	isWeights := slices.Contains(WeightsFiles, file)
	if !isWeights && r.size > LargestJSON {
		return fmt.Errorf("%s has %d bytes, and the limit is %d", file, r.size, LargestJSON)
	}
	unlock, err := f.cache.lock(ctx, r.hash, func() {
		if isWeights {
			f.work.Sayf("waiting for another process, which is downloading %s", f.hub.repo)
		}
	})
	if err != nil {
		return err
	}
	defer unlock()
	if verify(f.path(file), r.hash, pin) == nil {
		return nil
	}
	if blob := f.cache.blob(r.hash); verify(blob, r.hash, pin) != nil {
		progress := func(_, _ int) {}
		if isWeights {
			f.announce(ctx, file, r)
			progress = f.work.Stage(work.Downloading)
		}
		if err := f.hub.download(ctx, r, pin, blob, progress); err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
	}
	return f.link(file, r.hash)
}

func (f *fetcher) announce(ctx context.Context, file string, r remote) {
	details := []string{file}
	if r.size > 0 {
		details = append(details, work.Size(r.size))
	}
	if card := f.hub.info(ctx, f.commit).CardData; card != nil && len(card.License) > 0 {
		details = append(details, "licence "+f.hub.quote(strings.Join(card.License, " and ")))
	}
	f.work.Sayf("downloading %s (%s) to %s", f.hub.repo, strings.Join(details, ", "), f.cache)
}
