// Package ablate runs studies, such as the paper's ablations: a pretraining run for each row and seed, each scored in
// the same ways. docs/formats.md specifies a study's folder.
package ablate

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"

	"cate/internal/config"
	"cate/internal/dataset"
	"cate/internal/evaluate"
	"cate/internal/pretrain"
	"cate/internal/train"
	"cate/internal/work"
)

const defaultSeeds, mostSeeds = 3, 1000

// Options say how to run a study. The settings that it varies override the preset and the caller's changes.
type Options struct {
	Train    train.Options
	Preset   string         // by default, what pretraining would choose
	Seeds    int            // runs of each row, counting up from the settings' seed; 0 is three
	Eval     []*dataset.Set // the sets to score on; by default, the one that is pretrained on
	Protocol string         // for the tasks that have a choice
	KeepSeen bool           // score videos that the runs are pretrained on, too
}

// runner is one call of Run.
type runner struct {
	Options
	work  work.Options
	study Study
	dir   string
	set   *dataset.Set
	items []dataset.Item // to pretrain on
	tests []test

	contents  string // of the items
	precision string // of the device
}

// Run carries out the named study on a set, and leaves its runs and its table in dir. It reuses whatever an earlier
// call with the same dir has done, for this study or another.
func Run(ctx context.Context, name string, set *dataset.Set, dir string, o Options, w work.Options) (*Table, error) {
	study, err := Find(name)
	if err != nil {
		return nil, err
	}
	if o.Seeds < 0 || w.Ranks() > 1 {
		return nil, work.Usagef("a study needs at least one seed, and runs as one process")
	}
	if o.Seeds > mostSeeds {
		return nil, work.Usagef("seeds must be at most %d, not %d", mostSeeds, o.Seeds)
	}
	if err := CheckTables(name, dir, w); err != nil {
		return nil, err
	}
	r := &runner{Options: o, work: w, study: study, dir: dir, set: set, items: set.Pretraining(false)}
	if err := r.listTests(ctx); err != nil {
		return nil, err
	}
	if len(r.items) == 0 {
		return nil, fmt.Errorf("%s has no training videos", set.Source())
	}
	if r.contents, err = dataset.Contents(r.items); err != nil {
		return nil, err
	}
	d, err := w.Quietly().OpenDevice() // each run opens its own, and passes on the warnings
	if err != nil {
		return nil, err
	}
	d.Close()
	r.precision = d.Precision()
	variants, err := r.variants(d.GPU)
	if err != nil {
		return nil, err
	}
	r.Train.Configure = nil // the variants have been through it
	table := study.NewTable(variants, set.Source(), set.Layout)
	table.Protocol = cmp.Or(o.Protocol, evaluate.Cached)
	seeds := cmp.Or(o.Seeds, defaultSeeds)
	for n := range seeds {
		seed := variants[0].Settings.Seed + uint64(n)
		table.Seeds = append(table.Seeds, seed)
		for row, v := range variants {
			v.Settings.Seed = seed
			link := filepath.Join(dir, name, fmt.Sprintf("%s-seed%d", v.Name, seed))
			w.Sayf("run %d of %d: %s", n*len(variants)+row+1, seeds*len(variants), link)
			if err := r.addRun(ctx, table, row, v.Settings, link); err != nil {
				return nil, err
			}
		}
	}
	return table, table.save(dir, w)
}

// variants resolves every row's settings, so that a mistake shows before anything is trained.
func (r *runner) variants(gpu bool) ([]Variant, error) {
	request := config.Request{Preset: r.Preset, Configure: r.Train.Configure}
	if r.Preset == "" {
		var reason string
		request.Default, reason = pretrain.Suggest(r.items, gpu)
		r.work.Sayf("starting from %s", reason)
	}
	variants, err := r.study.Variants(request)
	return variants, work.Usage(err)
}

// addRun trains and scores one row with one seed, as far as that is still to do.
func (r *runner) addRun(ctx context.Context, table *Table, row int, s config.Settings, link string) error {
	run, err := r.train(ctx, s, link)
	if err != nil {
		return err
	}
	for _, t := range r.tests {
		result, err := r.score(ctx, run, t, s.Seed)
		if err != nil {
			return err
		}
		table.Add(row, t.Test, "top1", *result.Top1)
		if result.Top5 != nil {
			table.Add(row, t.Test, "top5", *result.Top5)
		}
		table.Note(result.Notes...)
	}
	table.Rows[row].Runs = append(table.Rows[row].Runs, run)
	return nil
}
