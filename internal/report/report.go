// Package report gathers what a page shows about some runs: what their folders hold (runs.go), and what it takes
// their videos to find out (videos.go). Its scores are those of the package evaluate.
package report

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"cate/internal/dataset"
	"cate/internal/disk"
	"cate/internal/evaluate"
	"cate/internal/page"
	"cate/internal/work"
)

// Options say what a report shows. The zero value gives a complete one.
type Options struct {
	Title   string // by default, the runs' names
	Summary string // a sentence or two under the title

	Data      string // the set to score every run on; by default, the one that the first run was trained on
	Load      dataset.LoadOptions
	Classes   []string // for t-SNE; by default, the five with the most videos to score
	MaxVideos int      // embedded from each of the training and the scored split; 0 is 10,000
	KeepSeen  bool     // score videos that a run was trained on, too

	Scored map[string]Scored // by folder, the runs that the caller has open, all on one set
}

// Scored is a run's model that is open, with the videos that it has embedded and its result in the linear task.
type Scored struct {
	*evaluate.Evaluator
	Linear *evaluate.Result
}

const defaultMaxVideos = 10_000

// reporter is a report in the making.
type reporter struct {
	Options
	work work.Options
	page page.Report
	runs []run

	set        *dataset.Set // once it is open
	scoring    evaluate.Options
	shown      []int // the classes in t-SNE
	thumbnails map[string]page.Clip
}

// Output is the file that Write writes, for a caller who has long work to do first.
func Output(file string, w work.Options) disk.Output {
	return disk.Output{Path: file, Kind: "report", Force: w.Force}
}

// Write writes one HTML file that describes a run, or sets several side by side. A run need not be finished.
func Write(ctx context.Context, dirs []string, file string, o Options, w work.Options) error {
	output := Output(file, w)
	switch {
	case len(dirs) == 0:
		return work.Usagef("a report needs at least one run")
	case !output.Suits(".html", ".htm"):
		return work.Usagef("the output must end in .html, which %s does not", file)
	case o.MaxVideos < 0:
		return work.Usagef("max-videos cannot be negative")
	}
	o.MaxVideos = cmp.Or(o.MaxVideos, defaultMaxVideos)
	names := runNames(dirs)
	r := reporter{Options: o, work: w, thumbnails: map[string]page.Clip{}}
	r.page = page.Report{
		Title: cmp.Or(o.Title, strings.Join(names, ", ")), Summary: o.Summary, Runs: make([]page.Run, len(dirs)),
	}
	for i, dir := range dirs {
		r.page.Runs[i].Name = names[i]
		if err := r.readRun(dir, &r.page.Runs[i]); err != nil {
			return err
		}
	}
	if err := output.Check(); err != nil { // before the long part
		return err
	}
	if err := r.addVideos(ctx); err != nil {
		return err
	}
	r.addSaved()
	return output.Write(func(out io.Writer) error { return page.Write(out, r.page) })
}

// notef tells the page's readers.
func (r *reporter) notef(format string, args ...any) {
	r.page.Notes = append(r.page.Notes, fmt.Sprintf(format, args...))
}

// remarkf tells both the caller and the page's readers.
func (r *reporter) remarkf(format string, args ...any) {
	r.work.Sayf(format, args...)
	r.notef(format, args...)
}

// runNames are the folders' own names, or their paths if two are called the same.
func runNames(dirs []string) (names []string) {
	for _, dir := range dirs {
		if slices.Contains(names, ownName(dir)) {
			return dirs
		}
		names = append(names, ownName(dir))
	}
	return names
}

// ownName is the last name of a path, even of ".".
func ownName(path string) string {
	path, _ = filepath.Abs(path)
	return filepath.Base(path)
}
