// The steps that every evaluation takes.

package evaluate

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"

	"cate/internal/config"
	"cate/internal/dataset"
	"cate/internal/encoder"
	"cate/internal/loader"
	"cate/internal/model"
	"cate/internal/work"
)

// An Evaluator scores one model on one set. It scans and embeds each video once, however many tasks use it.
type Evaluator struct {
	Model *encoder.Model
	Set   *dataset.Set

	tables map[view]*encoder.Table
	opened map[dataset.Options]*dataset.Set // the set's variants, so far
}

// view is what a video's row is made from.
type view struct {
	windows    int
	firstFrame bool
	reading    loader.Reading
	described  bool
}

// A Job is one task under way.
type Job struct {
	*Evaluator
	Options
	Task Task

	notes  []string
	failed int // videos that passed the scan, but could not be embedded
}

// New returns an evaluator for one goroutine.
func New(m *encoder.Model, set *dataset.Set) *Evaluator {
	opened := map[dataset.Options]*dataset.Set{set.Options(): set}
	return &Evaluator{Model: m, Set: set, tables: map[view]*encoder.Table{}, opened: opened}
}

// Foresee returns an evaluator for a model that is yet to be trained. It has no weights, so it can only give Trials
// and FinetuneSettings.
func Foresee(s config.Settings, facts model.Facts, set *dataset.Set, w work.Options) *Evaluator {
	return New(&encoder.Model{File: &model.File{Settings: s, Facts: facts}, Work: w}, set)
}

// Run carries out the named task. Where that trains, the same call again resumes.
func (e *Evaluator) Run(ctx context.Context, task string, o Options) (*Result, error) {
	j, err := e.newJob(task, o)
	if err != nil {
		return nil, err
	}
	if err := j.checkOutput(); err != nil {
		return nil, err
	}
	trials, err := j.trials(ctx)
	if err != nil {
		return nil, err
	}
	if err := j.chooseReadout(trials); err != nil {
		return nil, err
	}
	method := j.Task.Cached
	if j.trains() {
		method = j.Task.Trained
	}
	parts, err := method(ctx, j, trials)
	if err != nil {
		return nil, err
	}
	r := combine(parts, j.isLocation())
	r.Task, r.Shots, r.Windows = task, j.Shots, j.Windows
	if j.Task.Describes {
		r.Readout = j.Readout
	}
	r.Model, r.Notes = j.outputFile(), j.notes
	r.Skipped = e.Set.Skipped() + j.failed
	if o.Protocol == Paper {
		r.Protocol = Paper
	}
	r.Data, err = filepath.Abs(e.Set.Source())
	return &r, err
}

// Trials are the videos that Run would learn from and score on.
func (e *Evaluator) Trials(ctx context.Context, task string, o Options) ([]Trial, error) {
	j, err := e.newJob(task, o)
	if err != nil {
		return nil, err
	}
	return j.trials(ctx)
}

func (e *Evaluator) newJob(name string, o Options) (*Job, error) {
	if err := e.Set.CheckUsable(); err != nil {
		return nil, err
	}
	task, err := Find(name)
	if err != nil {
		return nil, err
	}
	if err := task.Check(o); err != nil {
		return nil, err
	}
	o.Windows = cmp.Or(o.Windows, loader.DefaultWindows)
	j := &Job{Evaluator: e, Options: o, Task: task}
	if task.Prepare != nil {
		err = task.Prepare(j)
	}
	return j, err
}

// Table holds the rows that tasks use with a read-out, and otherwise by default.
func (e *Evaluator) Table(readout string) *encoder.Table {
	return e.table(view{windows: loader.DefaultWindows, described: readout == Grid})
}

func (e *Evaluator) table(v view) *encoder.Table {
	if e.tables[v] == nil {
		m := e.Model.With(v.reading)
		if v.described {
			m = m.Describing()
		}
		o := m.Windows(loader.Evenly(v.windows))
		o.FirstFrame = v.firstFrame
		e.tables[v] = m.NewTable(o)
	}
	return e.tables[v]
}

// Embed gives a table with the features of both sides of the trials.
func (j *Job) Embed(ctx context.Context, trials ...Trial) (table *encoder.Table, err error) {
	var lists [][]dataset.Item
	for _, t := range trials {
		lists = append(lists, t.Train, t.Test)
	}
	table = j.table(j.view())
	j.failed, err = table.Add(ctx, lists...)
	return table, err
}

func (j *Job) view() view {
	reading := loader.Reading{Central: j.PaperCrop || j.Protocol == Paper}
	return view{j.Windows, j.Task.FirstFrame, reading, j.Readout == Grid}
}

// Notef says something that the figures should not be read without.
func (j *Job) Notef(format string, args ...any) {
	j.notes = append(j.notes, fmt.Sprintf(format, args...))
}

func (j *Job) trains() bool { return j.Task.Trains(j.Protocol) }
