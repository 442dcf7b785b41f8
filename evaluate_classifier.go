// A model's classifier: how it labels a video, and where an evaluation may save it.

package cate

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cate/internal/disk"
	"cate/internal/encoder"
	"cate/internal/engine"
	"cate/internal/measure"
	"cate/internal/model"
	"cate/internal/tensor"
	"cate/internal/train"
)

// classify gives the probability of each of m.file.Classes, which the model must have, for a video's windows.
// Every evaluation scores by the same rule: the softmax of the classifier on the windows' mean features.
func (m *Model) classify(v encoder.Video) ([]float32, error) {
	mean := v.Mean()
	p, err := m.classifier().Probabilities(measure.Matrix{Rows: 1, Cols: len(mean), Data: mean})
	return p.Data, err
}

func (m *Model) classifier() measure.Classifier {
	return measure.Classifier{
		Weight: measure.Matrix{Rows: len(m.file.Classes), Cols: model.Features(m.file.Settings.Encoder), Data: m.file.Weights["classifier.weight"].Data},
		Bias:   m.file.Weights["classifier.bias"].Data,
	}
}

// withClassifier is the model's encoder under a new classifier.
func (e *evaluator) withClassifier(c measure.Classifier, classes []string) *model.File {
	return &model.File{Settings: e.file.Settings, Facts: e.facts(classes), Weights: engine.Merge(model.Part("encoder", e.file.Weights), tensor.Named{
		"classifier.weight": {Dims: []int{c.Weight.Rows, c.Weight.Cols}, Data: c.Weight.Data},
		"classifier.bias":   {Dims: []int{len(c.Bias)}, Data: c.Bias},
	})}
}

// facts are those of a model that this evaluation makes.
func (e *evaluator) facts(classes []string) model.Facts {
	how := e.task
	if e.Protocol == "paper" {
		how += " (paper)"
	}
	return model.Facts{Step: e.file.Step, Classes: classes, Origin: e.file.Origin, Seen: e.file.Seen, Parent: how + " of " + e.file.ID()}
}

// outputFolder is Output, unless that names a file.
func (e *evaluator) outputFolder() string {
	if strings.EqualFold(filepath.Ext(e.Output), ".safetensors") {
		return ""
	}
	return e.Output
}

func (e *evaluator) outputFile() string {
	if dir := e.outputFolder(); dir != "" {
		return filepath.Join(dir, model.FileName)
	}
	return e.Output
}

// checkOutput finds out, before any work is done, whether the model could be saved.
func (e *evaluator) checkOutput() (err error) {
	if e.Output != "" && e.isFirst() {
		err = e.mayReplace(e.outputFile())
	}
	return engine.Together(e.device.World, err)
}

// mayReplace allows a new file, or one that the same evaluation of the same model saved for the same classes.
func (e *evaluator) mayReplace(path string) error {
	dir, name := filepath.Split(path)
	run, _ := train.ReadManifest(dir) // a damaged run is refused when it is opened
	if run != nil && name == model.FileName && (run.Task != e.task || e.outputFolder() == "" || !e.Trains(e.task)) {
		return fmt.Errorf("%s belongs to a %s run: choose another output", path, run.Task)
	}
	if _, err := os.Lstat(path); errors.Is(err, os.ErrNotExist) {
		return disk.CheckWritable(path)
	} else if err != nil {
		return err
	}
	old, err := model.Load(path)
	if err != nil || old.Parent != e.facts(nil).Parent || !slices.Equal(old.Classes, e.data.set.Classes) {
		return fmt.Errorf("%s would be replaced, and is not from an earlier `eval %s` of this model on these classes: choose another output", path, e.task)
	}
	return disk.CheckWritable(path)
}

func (e *evaluator) save(f *model.File) (err error) {
	if e.Output != "" && e.isFirst() {
		err = f.Save(e.outputFile())
	}
	return engine.Together(e.device.World, err)
}
