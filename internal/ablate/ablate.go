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

const defaultSeeds = 3

// Options say how to run a study. The settings that it varies override the preset and the caller's changes.
type Options struct {
	Train    train.Options
	Vary     []Variation    // make a study of every combination of their values, in place of a named one
	Preset   string         // by default, what pretraining would choose
	Seeds    int            // runs of each row, counting up from the settings' seed; 0 is three
	Eval     []*dataset.Set // the sets to score on; by default, the one that is pretrained on
	Protocol string         // for the tasks that have a choice
	Readout  string         // for the tasks that have a choice; by default their own with Vary, and otherwise mean
	Validate bool           // pretrain and score within the training split
	KeepSeen bool           // score videos that the runs are pretrained on, too
}

// runner is one call of Run.
type runner struct {
	Options
	work  work.Options
	study Study
	dir   string
	set   *dataset.Set
	tests []test

	training  []dataset.Item // the set's training split
	precision string         // of the device
}

// Run carries out the named study on a set, or with no name that of o.Vary, and leaves its runs and its table in dir.
// It reuses whatever an earlier call with the same dir has done, for this study or another.
func Run(ctx context.Context, name string, set *dataset.Set, dir string, o Options, w work.Options) (*Table, error) {
	study, err := o.study(name, dir, w)
	if err != nil {
		return nil, err
	}
	r := &runner{Options: o, work: w, study: study, dir: dir, set: set, training: set.Pretraining(false)}
	if err := r.listTests(ctx); err != nil {
		return nil, err
	}
	if len(r.training) == 0 {
		return nil, fmt.Errorf("%s has no training videos", set.Source())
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
	table, err := r.newTable(variants)
	if err != nil {
		return nil, err
	}
	if err := r.fill(ctx, table, variants); err != nil {
		return nil, err
	}
	return table, table.save(dir, w)
}

// newTable starts the table, once it is sure that every row and every seed can be run.
func (r *runner) newTable(variants []Variant) (*Table, error) {
	table := r.study.NewTable(variants, r.set.Source(), r.set.Layout)
	table.Protocol, table.Validated = cmp.Or(r.Protocol, evaluate.Cached), r.Validate
	for n := range cmp.Or(r.Seeds, defaultSeeds) {
		seed := variants[0].Settings.Seed + uint64(n)
		table.Seeds = append(table.Seeds, seed)
		if _, err := r.newRound(seed); err != nil {
			return nil, err
		}
	}
	notes, err := r.checkRows(variants)
	for _, note := range notes {
		r.work.Sayf("warning: %s", note)
	}
	table.Note(notes...)
	return table, err
}

// fill runs every row with one seed before it goes on to the next.
func (r *runner) fill(ctx context.Context, table *Table, variants []Variant) error {
	for n, seed := range table.Seeds {
		rd, err := r.newRound(seed)
		if err != nil {
			return err
		}
		for row, v := range variants {
			v.Settings.Seed = seed
			link := filepath.Join(r.dir, table.folder(), fmt.Sprintf("%s-seed%d", safeName(v.Name), seed))
			r.work.Sayf("run %d of %d: %s", n*len(variants)+row+1, len(table.Seeds)*len(variants), link)
			if err := r.addRun(ctx, table, row, rd, v.Settings, link); err != nil {
				return fmt.Errorf("row %s: %w", v.Name, err)
			}
		}
	}
	return nil
}

// variants resolves every row's settings, so that a mistake shows before anything is trained.
func (r *runner) variants(gpu bool) ([]Variant, error) {
	request := config.Request{Preset: r.Preset, Configure: r.Train.Configure}
	if r.Preset == "" {
		var reason string
		request.Default, reason = pretrain.Suggest(r.training, gpu, request)
		r.work.Sayf("starting from %s", reason)
	}
	variants, err := r.study.Variants(request)
	return variants, work.Usage(err)
}

// addRun trains and scores one row with one seed, as far as that is still to do.
func (r *runner) addRun(ctx context.Context, table *Table, row int, rd round, s config.Settings, link string) error {
	run, err := r.train(ctx, rd, s, link)
	if err != nil {
		return err
	}
	for _, t := range r.tests {
		result, err := r.score(ctx, run, t, rd)
		if err != nil {
			return err
		}
		table.Add(row, t.Test, result.Readout, "top1", *result.Top1)
		if result.Top5 != nil {
			table.Add(row, t.Test, result.Readout, "top5", *result.Top5)
		}
		table.Note(result.Notes...)
	}
	table.Rows[row].Runs = append(table.Rows[row].Runs, run)
	return nil
}
