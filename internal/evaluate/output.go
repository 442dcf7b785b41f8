// Where an evaluation may save its classifier.

package evaluate

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"cate/internal/disk"
	"cate/internal/engine"
	"cate/internal/model"
	"cate/internal/rundir"
)

// facts are those of a model that this job makes.
func (j *Job) facts(classes []string) model.Facts {
	how, m := j.Task.Name, j.Model
	if j.Protocol == Paper {
		how += " (paper)"
	}
	return model.Facts{
		Step: m.Step, Classes: classes, Origin: m.Origin, Seen: m.Seen, Parent: how + " of " + m.ID(),
		Reading: j.view().reading,
	}
}

// outputFolder is Output, unless that names a file.
func (j *Job) outputFolder() string {
	if disk.HasExtension(j.Output, ".safetensors") {
		return ""
	}
	return j.Output
}

func (j *Job) outputFile() string {
	if dir := j.outputFolder(); dir != "" {
		return rundir.ModelPath(dir)
	}
	return j.Output
}

// onOutput has the first process do something with the output file, if there is one. All processes get its error.
func (j *Job) onOutput(do func(path string) error) (err error) {
	if j.Output != "" && j.Model.Work.IsFirst() {
		err = do(j.outputFile())
	}
	return engine.Together(j.Model.Device.World, err)
}

// checkOutput finds out, before any work is done, whether the model could be saved.
func (j *Job) checkOutput() error { return j.onOutput(j.mayReplace) }

// mayReplace allows a new file, or one that the same evaluation of the same model saved for the same classes.
func (j *Job) mayReplace(path string) error {
	dir, name := filepath.Split(path)
	run, _ := rundir.ReadManifest(dir) // a damaged run is refused when it is opened
	if run != nil && name == model.FileName {
		if resumes := run.Task == j.Task.Name && j.outputFolder() != "" && j.trains(); !resumes {
			return fmt.Errorf("%s belongs to a %s run: choose another output", path, run.Task)
		}
	}
	if _, err := os.Lstat(path); errors.Is(err, os.ErrNotExist) {
		return disk.CheckWritable(path)
	} else if err != nil {
		return err
	}
	old, err := model.Load(path)
	if err != nil || old.Parent != j.facts(nil).Parent || !slices.Equal(old.Classes, j.Set.Classes) {
		return fmt.Errorf("%s would be replaced, and is not from an earlier `eval %s` of this model on these classes: "+
			"choose another output", path, j.Task.Name)
	}
	return disk.CheckWritable(path)
}
