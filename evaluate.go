// The paper's evaluations: which there are, and the steps that all of them share.

package cate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"cate/internal/loader"
)

// EvalTasks are the tasks that [Model.Evaluate] knows. docs/evaluation.md describes each.
func EvalTasks() []string {
	return []string{"linear", "finetune", "few-shot", "early", "retrieval", "time-shift", "equivariance"}
}

// EvalOptions say how to evaluate. The zero value is right for every task.
type EvalOptions struct {
	// Protocol is "cached" (the default) or "paper" for linear, few-shot and early. For finetune, "paper" takes the
	// paper's clips and recipe whatever the model and the size of the set.
	Protocol string
	Windows  int    // evenly spaced in each video; 0 is eight
	Shots    int    // few-shot's training videos for each class; 0 is five, or what Something-Else was opened with
	Draws    int    // of those videos, where the set has no official few-shot split; 0 is five
	Seed     uint64 // of the draws, of pairs of clips, and of training
	Output   string // a .safetensors file or a folder, in which linear and finetune save the model with its classifier

	TrainOptions // used only where [EvalOptions.Trains]
}

// Trains reports whether the task runs the training loop, rather than working on features that are computed once.
func (o EvalOptions) Trains(task string) bool { return task == "finetune" || o.Protocol == "paper" }

func needsNoLabels(task string) bool { return task == "time-shift" || task == "equivariance" }

// Check returns an [ErrUsage] if the task is unknown or the options do not suit it.
func (o EvalOptions) Check(task string) error {
	var err error
	switch {
	case !slices.Contains(EvalTasks(), task):
		err = fmt.Errorf("unknown task %q: choose from %s", task, strings.Join(EvalTasks(), ", "))
	case !slices.Contains([]string{"", "cached", "paper"}, o.Protocol):
		err = fmt.Errorf("unknown protocol %q: choose cached or paper", o.Protocol)
	case o.Protocol == "paper" && (task == "retrieval" || needsNoLabels(task)), o.Protocol == "cached" && task == "finetune":
		err = fmt.Errorf("%s has no %s protocol", task, o.Protocol)
	case min(o.Windows, o.Shots, o.Draws) < 0 || max(o.Windows, o.Draws) > 1000:
		err = errors.New("windows, shots and draws cannot be negative, nor windows and draws above 1000")
	case task != "few-shot" && o.Shots+o.Draws > 0:
		err = fmt.Errorf("shots and draws are for few-shot, not %s", task)
	case o.Output != "" && task != "linear" && task != "finetune":
		err = fmt.Errorf("%s saves no model: linear and finetune do", task)
	}
	return Usage(err)
}

// Evaluate runs one of [EvalTasks] on data. Where it trains, the same call again resumes.
func (m *Model) Evaluate(ctx context.Context, task string, data *Data, o EvalOptions) (*Evaluation, error) {
	if err := m.holdFor(data); err != nil {
		return nil, err
	}
	defer m.release()
	if err := o.Check(task); err != nil {
		return nil, err
	}
	e := &evaluator{Model: m, EvalOptions: o, task: task, data: data}
	if err := e.checkOutput(); err != nil {
		return nil, err
	}
	if motion := m.file.Settings.Motion; task == "early" && motion == 1 {
		return nil, Usage(errors.New("early shows the encoder one frame, of which this model's motion of 1 leaves nothing"))
	} else if task == "early" && motion > 0 {
		e.note("with this model's motion of %v, a frame that stands still keeps %.0f%% of its contrast", motion, 100*(1-motion))
	}
	trials, err := e.trials(ctx)
	if err != nil {
		return nil, err
	}
	run := e.probe
	switch {
	case task == "retrieval":
		run = e.retrieve
	case task == "time-shift":
		run = e.timeShift
	case task == "equivariance":
		run = e.equivariance
	case o.Trains(task):
		run = e.train
	}
	parts, err := run(ctx, trials)
	if err != nil {
		return nil, err
	}
	result := combine(parts, e.isLocation())
	result.Task, result.Shots, result.Model, result.Notes = task, e.Shots, e.outputFile(), e.notes
	result.Windows, result.Skipped = cmp.Or(o.Windows, loader.DefaultWindows), data.skipped()+e.failed
	if o.Protocol == "paper" {
		result.Protocol = o.Protocol
	}
	result.Data, err = filepath.Abs(data.set.Source())
	return &result, err
}

// evaluator is one call of Evaluate.
type evaluator struct {
	*Model
	EvalOptions
	task string
	data *Data

	notes  []string
	failed int // videos that passed the scan, but could not be embedded
}

// note says something that the figures should not be read without.
func (e *evaluator) note(format string, args ...any) {
	e.notes = append(e.notes, fmt.Sprintf(format, args...))
}

// isFirst reports whether this is the process that writes files.
func (e *evaluator) isFirst() bool { return e.device.World.Rank() == 0 }
