// Package learn is `cate train`: from videos and some labels to a classifier. It makes a plan, pretrains, fine-tunes
// where that can be shown to pay, adds a published network where that helps, and scores what it keeps once on the
// held-out videos. docs/formats.md specifies its folder.
package learn

import (
	"context"
	"errors"
	"fmt"
	"math/bits"
	"path/filepath"
	"time"

	"cate/internal/config"
	"cate/internal/dataset"
	"cate/internal/encoder"
	"cate/internal/evaluate"
	"cate/internal/model"
	"cate/internal/pretrain"
	"cate/internal/rundir"
	"cate/internal/train"
	"cate/internal/work"
)

// NoInit is the Init of an encoder that starts from random weights.
const NoInit = "none"

const mostTime = 365 * 24 * time.Hour

// Options say how to train. The zero value takes its settings and steps from the data. A run that has begun keeps
// what it was given for Train.Configure, Init and Time.
type Options struct {
	Train      train.Options // whose Configure changes the settings of pretraining
	Preset     string
	Init       string        // a model to start from, or NoInit; by default, hub.Default if it can be had
	NoPretrain bool          // keep the weights that the encoder starts with
	Time       time.Duration // within which to end; 0 is no limit
	Started    time.Time     // when Time began to run; by default, at the call
}

// Check returns a usage error if an option is out of range.
func (o Options) Check() error {
	if o.Time < 0 || o.Time > mostTime {
		return work.Usagef("time must be from 0 to a year, not %s", o.Time)
	}
	return nil
}

// The encoders that a run may keep.
const (
	Untrained  = "untrained"
	Pretrained = "pretrained"
	Finetuned  = "finetuned"
)

// Result is the outcome of a run. cate.TrainedClassifier documents each field.
type Result struct {
	evaluate.Result
	Kept          string      `json:"kept"`
	Reason        string      `json:"reason"`
	PretrainSteps int         `json:"pretrain_steps"`
	FinetuneSteps int         `json:"finetune_steps"`
	Validation    *Validation `json:"validation,omitempty"`
	Backbone      *Backbone   `json:"backbone,omitempty"`
	Report        string      `json:"report"`
}

// Verdict is a sentence or two on what was kept, and why.
func (r *Result) Verdict() string {
	name := r.Kept
	if name == Finetuned {
		name = "fine-tuned"
	}
	verdict := fmt.Sprintf("Kept the %s encoder: %s.", name, r.Reason)
	if r.Backbone != nil {
		verdict += " " + r.Backbone.verdict()
	}
	return verdict
}

// learner is one call of Run.
type learner struct {
	Options
	work work.Options
	set  *dataset.Set
	dir  string
	key  string      // of the set's videos and labels
	init *model.File // or nil
	gpu  bool

	backbone *model.Backbone // or nil
	opened   plannedBackbone // the model that it came from

	plan     plan
	settings config.Settings // of pretraining, before the plan sets its steps
}

// Run leaves a classifier and its report in the folder dir. Called again, it resumes, or gives the same result.
func Run(ctx context.Context, set *dataset.Set, dir string, o Options, w work.Options) (*Result, error) {
	if o.Started.IsZero() {
		o.Started = time.Now()
	}
	if err := errors.Join(o.Check(), w.Check(), checkLabels(set)); err != nil {
		return nil, err
	}
	l := &learner{Options: o, work: w, set: set, dir: dir, key: keyOf(set)}
	if o.Init != "" && o.Init != NoInit {
		if err := l.open(ctx, o.Init); err != nil {
			return nil, err
		}
	}
	folder, err := rundir.Open(dir, true)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	if folder.Stored != nil {
		return nil, fmt.Errorf("%s holds a %s run: choose a new folder (--init %[1]s starts from its weights)",
			dir, folder.Stored.Task)
	}
	finished, err := l.begin(ctx)
	if err != nil || finished != nil {
		return finished, err
	}
	result, err := l.carryOut(ctx)
	if took := time.Since(o.Started); err == nil && o.Time > 0 && took > o.Time {
		w.Sayf("warning: this took %s, which is over the --time of %s", rounded(took), o.Time)
	}
	return result, err
}

// checkLabels refuses a set from which no classifier can be made and scored.
func checkLabels(set *dataset.Set) error {
	if err := set.CheckUsable(); err != nil {
		return err
	}
	sides, err := set.Evaluation()
	if err == nil && !dataset.HasTwoClasses(sides.Train) {
		err = fmt.Errorf("a classifier needs two classes, and the training videos of %s have only %q",
			set.Source(), set.ClassOf(sides.Train[0]))
	}
	if err != nil {
		return fmt.Errorf("%w. `cate pretrain` learns an encoder without labels", err)
	}
	return nil
}

func (l *learner) pretrainDir() string { return filepath.Join(l.dir, rundir.PretrainDir) }

// carryOut does what is left of the plan.
func (l *learner) carryOut(ctx context.Context) (*Result, error) {
	pretrained, err := l.pretrain(ctx)
	if err != nil {
		return nil, err
	}
	device, err := l.work.Quietly().OpenDevice()
	if err != nil {
		return nil, err
	}
	defer device.Close()
	first, err := encoder.On(device, pretrained, l.work)
	if err != nil {
		return nil, err
	}
	defer first.Close()

	r := &Result{Kept: Pretrained, PretrainSteps: l.plan.PretrainSteps}
	if l.NoPretrain {
		r.PretrainSteps = 0
		if l.plan.Init == "" {
			r.Kept = Untrained
		}
	}
	own, err := l.choose(ctx, evaluate.New(first, l.set), r)
	if err != nil {
		return nil, err
	}
	if own.Model != first {
		defer own.Model.Close()
	}
	kept, err := l.join(ctx, own, r)
	if err != nil {
		return nil, err
	}
	if kept != own {
		defer kept.Model.Close()
	}
	l.work.Say("fitting the classifier to all the training labels, and scoring it on the held-out videos")
	var classifier *model.File
	score, err := kept.Run(ctx, evaluate.Linear, evaluate.Options{
		OneSplit: true, OnModel: func(f *model.File) { classifier = f },
	})
	if err != nil {
		return nil, err
	}
	r.Result = *score
	r.Notes = append(r.Notes, l.set.Unlearnable()...)
	return r, l.finish(ctx, kept, classifier, r)
}

func (l *learner) pretrain(ctx context.Context) (*model.File, error) {
	dir := l.pretrainDir()
	if rundir.IsFinished(dir) {
		return model.Load(dir)
	}
	if err := l.checkInitIsGiven(); err != nil && rundir.NewestWeights(dir) == "" {
		return nil, err
	}
	trained, err := pretrain.Run(ctx, l.set, dir, l.pretraining(l.plan.PretrainSteps), l.work)
	if err != nil {
		return nil, err
	}
	return trained.File, nil
}

// checkInitIsGiven refuses to pretrain from the start without the model that the plan starts from.
func (l *learner) checkInitIsGiven() error {
	if l.plan.Init != "" && l.init == nil {
		return work.Usagef("%s must pretrain again: give the --init that it was started with", l.dir)
	}
	return nil
}

// pretraining gives the options of a run of so many steps.
func (l *learner) pretraining(steps int) pretrain.Options {
	s := l.settings
	if l.NoPretrain {
		s = pretrain.Untrained(s)
	}
	s.Steps, s.Epochs = steps, 0
	o := pretrain.Options{Train: l.Train, Settings: &s, From: l.init}
	o.Train.Configure = func(resolved *config.Settings) error { // or the clip would be that of Init
		*resolved = s.Clone()
		return nil
	}
	return o
}

// finetuning gives the options of a run of so many steps, or with 0, of as many as `cate eval finetune` takes.
func (l *learner) finetuning(steps int) evaluate.Options {
	o := evaluate.Options{Seed: l.settings.Seed, Train: l.Train}
	if given := o.Train.MicroBatch; given > 0 { // it must divide fine-tuning's own batch, which is a power of two
		o.Train.MicroBatch = 1 << (bits.Len(uint(given)) - 1)
	}
	o.Train.Configure = func(s *config.Settings) error {
		if steps > 0 {
			s.Steps, s.Epochs = steps, 0
		}
		return nil
	}
	return o
}
