// What a run ends with: the model, the report, and last of all the result, which marks it as finished.

package learn

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"cate/internal/disk"
	"cate/internal/evaluate"
	"cate/internal/model"
	"cate/internal/report"
	"cate/internal/rundir"
)

const (
	resultFile = "train-result.json"
	reportFile = "report.html"
	earlierDir = "earlier"
)

// endings are what a run made for one labelling, in the order in which they are set aside.
var endings = []string{model.FileName, reportFile, evaluate.StoredDir, resultFile}

type storedResult struct {
	Version int    `json:"version"`
	Key     string `json:"key"` // as in the plan
	Result
}

func (l *learner) path(name string) string { return filepath.Join(l.dir, name) }

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// readResult returns nil if there is none.
func (l *learner) readResult() (*storedResult, error) {
	stored := &storedResult{}
	err := disk.ReadVersioned(l.path(resultFile), folderVersion, stored)
	if err == nil && stored.Top1 == nil {
		err = fmt.Errorf("%s is %w: it has no score", l.path(resultFile), disk.ErrDamaged)
	}
	switch {
	case errors.Is(err, os.ErrNotExist):
		return nil, nil
	case errors.Is(err, disk.ErrDamaged):
		return nil, fmt.Errorf("%w; remove it, and the same command makes it again", err)
	}
	return stored, err
}

// finished gives the result, if the run has one for the set as it is now.
func (l *learner) finished() (*Result, error) {
	stored, err := l.readResult()
	if err != nil || stored == nil || stored.Key != l.key || !rundir.IsFinished(l.dir) || !exists(l.path(reportFile)) {
		return nil, err
	}
	l.work.Sayf("%s is already finished", l.dir)
	stored.Model, stored.Report = rundir.ModelPath(l.dir), l.path(reportFile) // the folder may have moved
	return &stored.Result, nil
}

func (l *learner) modelOutput() disk.Output {
	return disk.Output{Path: rundir.ModelPath(l.dir), Kind: "train", Force: l.work.Force}
}

// checkOutputs finds out, before any work is done, whether the run would replace something that is not its own.
func (l *learner) checkOutputs(planned bool) error {
	for _, name := range []string{rundir.PretrainDir, resultFile} {
		if !planned && exists(l.path(name)) {
			return fmt.Errorf("%s is not a folder of `cate train`, but has a %s that one would use: choose another",
				l.dir, name)
		}
	}
	stored, err := l.readResult()
	if err != nil || stored != nil && stored.Key != l.key { // whatever is there will be set aside
		return err
	}
	return disk.CheckTogether(l.modelOutput(), report.Output(l.path(reportFile), l.work))
}

func (l *learner) finish(ctx context.Context, kept *evaluate.Evaluator, classifier *model.File, r *Result) error {
	stored, err := l.readResult()
	if err == nil && stored != nil && stored.Key != l.key {
		err = l.setAside("the classifier for the earlier labels", endings)
	}
	if err != nil {
		return err
	}
	r.Model, r.Report = rundir.ModelPath(l.dir), l.path(reportFile)
	if err := l.modelOutput().Write(classifier.Encode); err != nil {
		return err
	}
	l.work.Say("writing the report")
	scored := report.Scored{Evaluator: kept, Linear: &r.Result}
	o := report.Options{Summary: r.Verdict(), Scored: map[string]report.Scored{l.dir: scored}}
	if err := report.Write(ctx, []string{l.dir}, r.Report, o, l.work.Quietly()); err != nil {
		return err
	}
	return disk.WriteJSON(l.path(resultFile), storedResult{folderVersion, l.key, *r})
}

// setAside moves what was made for other labels into a numbered folder. A folder is taken once it has a result or a
// pretraining. Those go last, so that after a kill the rest still goes to the same one.
func (l *learner) setAside(what string, names []string) error {
	var aside string
	has := func(name string) bool { return exists(filepath.Join(aside, name)) }
	for n := 1; aside == "" || has(resultFile) || has(rundir.PretrainDir); n++ {
		aside = filepath.Join(l.dir, earlierDir, fmt.Sprint(n))
	}
	if err := os.MkdirAll(aside, 0o777); err != nil {
		return err
	}
	for _, name := range names {
		if err := os.Rename(l.path(name), filepath.Join(aside, name)); err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
	}
	l.work.Sayf("%s is now in %s", what, aside)
	return nil
}
