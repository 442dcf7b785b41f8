// What run folders say by themselves: settings, curves and saved evaluations.

package report

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"cate/internal/evaluate"
	"cate/internal/hub"
	"cate/internal/loader"
	"cate/internal/measure"
	"cate/internal/page"
	"cate/internal/rundir"
	"cate/internal/work"
)

// run is a run folder, and its part of the page.
type run struct {
	*page.Run
	dir      string
	manifest *rundir.Manifest
	weights  string // the model or the newest checkpoint, or empty
	saved    []evaluate.Result
}

func (r *reporter) readRun(dir string, part *page.Run) error {
	if hub.IsName(dir) {
		return work.Usagef("a report is about runs, and %s is none: `cate eval` scores a published model", dir)
	}
	records := rundir.Records(dir)
	run := run{Run: part, dir: dir, weights: cmp.Or(rundir.NewestWeights(dir), rundir.NewestWeights(records))}
	info, err := os.Stat(dir)
	if err == nil && info.IsDir() {
		run.manifest, err = rundir.ReadManifest(records)
	}
	if err != nil {
		return err
	}
	if run.manifest == nil {
		return fmt.Errorf("%s is not a run folder", dir)
	}
	run.addSettings()
	metrics, err := rundir.ReadMetrics(records)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	run.addCurves(metrics)
	if run.weights == "" {
		r.remarkf("%s has no checkpoint yet, so it is not scored.", run.Name)
	} else if run.weights != rundir.ModelPath(dir) {
		checkpoint := filepath.Base(run.weights)
		r.remarkf("%s is unfinished: it is scored from its newest checkpoint, %s.", run.Name, checkpoint)
	}
	if run.saved, err = evaluate.Read(dir); err != nil {
		return err
	}
	r.runs = append(r.runs, run)
	return nil
}

func (run run) addSettings() {
	m := run.manifest
	run.Settings = []page.Field{{Name: "task", Value: m.Task}, {Name: "data", Value: filepath.Base(m.Data)}}
	for field := range m.Settings.Fields() {
		run.Settings = append(run.Settings, page.Field{Name: field.Name, Value: field.String()})
	}
}

func (run run) addCurves(metrics []work.Metrics) {
	run.Curves = map[page.Measure][]page.Point{}
	for _, m := range metrics {
		values := map[page.Measure]*float64{
			page.Loss: &m.Loss, page.MutualInformation: m.Information, page.Spread: m.Spread,
			page.OnlineProbe: m.Probe, page.ClipsPerSecond: &m.ClipsPerSecond, page.InputWait: &m.InputWait,
		}
		if m.Chance > 0 { // otherwise the accuracy is a classifier's
			values[page.MatchingAccuracy] = &m.Accuracy
		}
		for measure, value := range values {
			if value != nil {
				run.Curves[measure] = append(run.Curves[measure], page.Point{Step: m.Step, Value: *value})
			}
		}
		run.ChanceLoss = m.Chance
	}
}

// addSaved lists what `cate eval` and `cate ablate` have saved.
func (r *reporter) addSaved() {
	names := setNames{}
	for _, run := range r.runs {
		for _, e := range run.saved {
			name := e.Task + " on " + names.of(e.Data) + details(e)
			run.addResults(name+":", e)
			for _, note := range e.Notes {
				r.notef("%s, %s: %s.", run.Name, name, note)
			}
		}
	}
}

// setNames has the path of each set, by its name on the page.
type setNames map[string]string

// of gives the shortest end of a set's path that no other set has taken.
func (names setNames) of(path string) string {
	for _, name := range tails(path) {
		if taken, ok := names[name]; !ok || taken == path {
			names[name] = path
			return name
		}
	}
	return path
}

// tails are the ends of a path, from its last name to the whole.
func tails(path string) (ends []string) {
	for i := len(path) - 1; i >= 0; i-- {
		if i == 0 || os.IsPathSeparator(path[i-1]) {
			ends = append(ends, path[i:])
		}
	}
	return ends
}

// details puts in brackets whatever is unusual about an evaluation.
func details(e evaluate.Result) string {
	var all []string
	if e.Name != "" {
		all = append(all, e.Name)
	}
	if e.Protocol != "" {
		all = append(all, e.Protocol+" protocol")
	}
	if e.Readout == evaluate.Mean && e.Protocol == "" {
		all = append(all, "mean read-out")
	}
	if e.Shots != 0 {
		all = append(all, fmt.Sprint(e.Shots, " shots"))
	}
	if e.Windows != loader.DefaultWindows {
		all = append(all, fmt.Sprint(e.Windows, " windows"))
	}
	if len(all) == 0 {
		return ""
	}
	return " (" + strings.Join(all, ", ") + ")"
}

// addResults adds a row for each of an evaluation's figures.
func (run run) addResults(name string, e evaluate.Result) {
	add := func(figure string, percent, spread *float64) {
		if percent != nil {
			row := page.Result{Name: name + " " + figure, Percent: *percent, Spread: *cmp.Or(spread, new(0.0))}
			run.Results = append(run.Results, row)
		}
	}
	add("top-1", e.Top1, e.Spread)
	if e.Top1 != nil {
		run.Results[len(run.Results)-1].Interval = e.Interval
	}
	add("top-5", e.Top5, nil)
	add("mean over classes", e.MeanClass, nil)
	add("always guessing the commonest", e.Commonest, nil)
	for _, found := range e.Equivariance {
		add(found.Name+", variance explained", new(100*found.R2), nil)
		if found.True != nil {
			gain := found.True.Accuracy - found.Shuffled.Accuracy
			add(found.Name+", points of match gained from the true τ", &gain, nil)
		}
	}
	for _, rank := range measure.RecallRanks {
		if recall, ok := e.Recall[strconv.Itoa(rank)]; ok {
			add(fmt.Sprint("recall at ", rank), &recall, nil)
		}
	}
}
