// Where an evaluation may save its classifier.

package evaluate

import (
	"fmt"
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
	facts := m.Facts
	facts.Classes, facts.Parent, facts.Reading = classes, how+" of "+m.ID(), j.view().reading
	facts.Readout = nil
	return facts
}

// outputFolder is Output, unless that names a file.
func (j *Job) outputFolder() string {
	if (disk.Output{Path: j.Output}).Suits(".safetensors") {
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

// checkOutput finds out, before any work is done, whether the model could be saved.
func (j *Job) checkOutput() error { return j.onOutput(disk.Output.Check) }

// save writes the model with its classifier, if there is an output.
func (j *Job) save(f *model.File) error {
	if j.OnModel != nil {
		j.OnModel(f)
	}
	return j.onOutput(func(o disk.Output) error { return o.Write(f.Encode) })
}

// onOutput has the first process do something with the output file, if there is one. All processes get its error.
func (j *Job) onOutput(do func(disk.Output) error) (err error) {
	if j.Output != "" && j.Model.Work.IsFirst() {
		err = j.outsideRuns(do)
	}
	return engine.Together(j.Model.Device.World, err)
}

// outsideRuns leaves a run's model to that run, which must be this job's own.
func (j *Job) outsideRuns(do func(disk.Output) error) error {
	out := j.output()
	dir, name := filepath.Split(out.Path)
	run, _ := rundir.ReadManifest(dir) // a damaged run is refused when it is opened
	switch {
	case name == model.FileName && rundir.HasPlan(dir):
		return rundir.CheckNoPlan(dir)
	case run == nil || name != model.FileName:
		return do(out)
	case run.Task == j.Task.Name && j.outputFolder() != "" && j.trains():
		return nil
	}
	return fmt.Errorf("%s belongs to a %s run: choose another output", out.Path, run.Task)
}

// output is of the same kind only as those of the same evaluation, model and classes: another may have taken hours.
func (j *Job) output() disk.Output {
	parent := j.facts(nil).Parent
	return disk.Output{
		Path:  j.outputFile(),
		Kind:  fmt.Sprintf("eval %s for %q", parent, j.Set.Classes),
		Maker: fmt.Sprintf("`cate eval %s` of this model on these classes", j.Task.Name),
		Force: j.Model.Work.Force,
		Intact: func(path string) bool { // a model has a checksum of its own
			old, err := model.Load(path)
			return err == nil && old.Parent == parent && slices.Equal(old.Classes, j.Set.Classes)
		},
	}
}
