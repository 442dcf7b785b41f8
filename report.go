// The HTML report: what run folders say by themselves. report_videos.go adds what takes the videos.

package cate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cate/internal/disk"
	"cate/internal/loader"
	"cate/internal/measure"
	"cate/internal/model"
	"cate/internal/page"
	"cate/internal/train"
)

// ReportOptions say what [WriteReport] shows. The zero value gives a complete report.
type ReportOptions struct {
	Options
	Title   string // by default, the runs' names
	Summary string // a sentence or two under the title

	Data string // the set to score every run on; by default, the one that the first run was trained on
	DataOptions
	Classes   []string // for t-SNE; by default, the five with the most videos to score
	MaxVideos int      // embedded from each of the training and the scored split; 0 is 10,000
}

// reportedRun is a run folder, and its part of the page.
type reportedRun struct {
	*page.Run
	dir      string
	manifest *train.Manifest
	weights  string // the model or the newest checkpoint, or nothing
	saved    []Evaluation
}

// WriteReport writes one HTML file that describes a run, or sets several side by side. Classes' gains and losses
// are measured from the first. A run need not be finished.
func WriteReport(ctx context.Context, runs []string, file string, o ReportOptions) error {
	switch ext := strings.ToLower(filepath.Ext(file)); {
	case len(runs) == 0:
		return Usage(errors.New("a report needs at least one run"))
	case ext != ".html" && ext != ".htm":
		return Usage(fmt.Errorf("the output must end in .html, which %s does not", file))
	case o.MaxVideos < 0:
		return Usage(errors.New("max-videos cannot be negative"))
	}
	names := runNames(runs)
	r := reporter{ReportOptions: o, page: page.Report{
		Title: cmp.Or(o.Title, strings.Join(names, ", ")), Summary: o.Summary, Runs: make([]page.Run, len(runs)),
	}}
	for i, dir := range runs {
		r.page.Runs[i].Name = names[i]
		if err := r.readRun(dir, &r.page.Runs[i]); err != nil {
			return err
		}
	}
	if err := disk.CheckWritable(file); err != nil { // before the long part
		return err
	}
	if err := r.addVideos(ctx); err != nil {
		return err
	}
	r.addEvaluations()
	return disk.Write(file, func(w io.Writer) error { return page.Write(w, r.page) })
}

// reporter is a report in the making.
type reporter struct {
	ReportOptions
	page page.Report
	runs []reportedRun
}

// remark tells both the caller and the page's readers.
func (r *reporter) remark(format string, args ...any) {
	r.notify(format, args...)
	r.page.Notes = append(r.page.Notes, fmt.Sprintf(format, args...))
}

// runNames are the folders' own names, or their paths if two are called the same.
func runNames(dirs []string) (names []string) {
	for _, dir := range dirs {
		path, _ := filepath.Abs(dir)
		if slices.Contains(names, filepath.Base(path)) {
			return dirs
		}
		names = append(names, filepath.Base(path))
	}
	return names
}

func (r *reporter) readRun(dir string, part *page.Run) (err error) {
	run := reportedRun{Run: part, dir: dir, weights: newestWeights(dir)}
	if info, err := os.Stat(dir); err != nil {
		return err
	} else if info.IsDir() {
		if run.manifest, err = train.ReadManifest(dir); err != nil {
			return err
		}
	}
	if run.manifest == nil {
		return fmt.Errorf("%s is not a run folder", dir)
	}
	run.Settings = []page.Field{{Name: "task", Value: run.manifest.Task}, {Name: "data", Value: filepath.Base(run.manifest.Data)}}
	for field := range run.manifest.Settings.Fields() {
		run.Settings = append(run.Settings, page.Field{Name: field.Name, Value: field.String()})
	}
	metrics, err := train.ReadMetrics(dir)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	run.addCurves(metrics)
	if name := filepath.Base(run.weights); run.weights == "" {
		r.remark("%s has no checkpoint yet, so it is not scored.", run.Name)
	} else if name != model.FileName {
		r.remark("%s is unfinished: it is scored from its newest checkpoint, %s.", run.Name, name)
	}
	if run.saved, err = ReadEvaluations(dir); err != nil {
		return err
	}
	r.runs = append(r.runs, run)
	return nil
}

// addEvaluations lists what `cate eval` and `cate ablate` have saved.
func (r *reporter) addEvaluations() {
	sets := map[string]string{} // by the name on the page
	for _, run := range r.runs {
		for _, e := range run.saved {
			var set string
			for _, set = range tails(e.Data) {
				if sets[set] = cmp.Or(sets[set], e.Data); sets[set] == e.Data {
					break
				}
			}
			details := slices.DeleteFunc([]string{e.Name, e.Protocol + " protocol", fmt.Sprint(e.Shots, " shots"), fmt.Sprint(e.Windows, " windows")},
				func(d string) bool { return slices.Contains(usualDetails, d) })
			name := e.Task + " on " + set
			if len(details) > 0 {
				name += " (" + strings.Join(details, ", ") + ")"
			}
			run.addResults(name+":", e)
			for _, note := range e.Notes {
				r.page.Notes = append(r.page.Notes, fmt.Sprintf("%s, %s: %s.", run.Name, name, note))
			}
		}
	}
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

// usualDetails go without saying in the name of an evaluation.
var usualDetails = []string{"", " protocol", "0 shots", fmt.Sprint(loader.DefaultWindows, " windows")}

// addResults adds a row for each of an evaluation's figures.
func (run reportedRun) addResults(name string, e Evaluation) {
	add := func(figure string, percent, spread *float64) {
		if percent != nil {
			run.Results = append(run.Results, page.Result{Name: name + " " + figure, Percent: *percent, Spread: *cmp.Or(spread, new(0.0))})
		}
	}
	add("top-1", e.Top1, e.Spread)
	add("top-5", e.Top5, nil)
	add("always guessing the commonest", e.Commonest, nil)
	for _, found := range e.Equivariance {
		add(found.Name+", variance explained", new(100*found.R2), nil)
		if found.True != nil {
			add(found.Name+", points of match gained from the true τ", new(found.True.Accuracy-found.Shuffled.Accuracy), nil)
		}
	}
	for _, rank := range measure.RecallRanks {
		if recall, ok := e.Recall[fmt.Sprint(rank)]; ok {
			add(fmt.Sprint("recall at ", rank), &recall, nil)
		}
	}
}

// newestWeights is the path of a run's model, or else of its newest checkpoint.
func newestWeights(dir string) string {
	for _, pattern := range []string{model.FileName, "checkpoints/step-*.safetensors"} {
		if names, _ := fs.Glob(os.DirFS(dir), pattern); len(names) > 0 { // fails only for a bad pattern
			return filepath.Join(dir, slices.Max(names))
		}
	}
	return ""
}

func (run reportedRun) addCurves(metrics []Metrics) {
	run.Curves = map[page.Measure][]page.Point{}
	for _, m := range metrics {
		values := map[page.Measure]*float64{
			page.Loss: &m.Loss, page.MutualInformation: m.Information, page.Spread: m.Spread,
			page.OnlineProbe: m.Probe, page.ClipsPerSecond: &m.ClipsPerSecond, page.InputWait: &m.InputWait,
		}
		if run.ChanceLoss = m.Chance; m.Chance > 0 { // otherwise the accuracy is a classifier's
			values[page.ContrastiveAccuracy] = &m.Accuracy
		}
		for measure, value := range values {
			if value != nil {
				run.Curves[measure] = append(run.Curves[measure], page.Point{Step: m.Step, Value: *value})
			}
		}
	}
}
