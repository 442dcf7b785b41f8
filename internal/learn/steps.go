// From the data, and any budget, to the plan's steps.

package learn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"cate/internal/config"
	"cate/internal/dataset"
	"cate/internal/evaluate"
	"cate/internal/loader"
	"cate/internal/model"
	"cate/internal/pretrain"
)

const (
	mostEpochs     = 300 // that a budget may lengthen pretraining to
	fewestPretrain = 20  // steps that a budget may shorten it to
	fewestFinetune = 30  // steps that are worth trying
)

// A workload is what there is to do, apart from how fast the machine does it.
type workload struct {
	videos, labelled, heldOut int // to pretrain on, to fit the classifier on, and to score

	batch, finetuneBatch int // videos

	usual       int  // steps of pretraining with no budget
	least, most int  // and with one; both are 0 if pretraining is done
	untrained   bool // they only gather batch statistics

	mostFinetune int     // steps; 0 if the labels rule fine-tuning out
	ratio        float64 // steps of fine-tuning that draw as many clips as one of pretraining
}

// finetuneSteps draws half as many clips as so many steps of pretraining, up to the usual length of fine-tuning.
func (w workload) finetuneSteps(pretrainSteps int) int {
	return min(int(float64(pretrainSteps)*w.ratio/2), w.mostFinetune)
}

// makePlan fills in the steps, for an encoder that will have the facts. Those of pretraining stay if the plan has them
// already, and do not grow if they are fixed.
func (l *learner) makePlan(ctx context.Context, facts model.Facts, fixed bool) error {
	foreseen := evaluate.Foresee(l.settings, facts, l.set, l.work)
	trial, err := heldOutTrial(ctx, foreseen)
	if errors.Is(err, evaluate.ErrSeen) {
		return fmt.Errorf("%w: the model of --init has been trained on most of the videos that %s holds out. "+
			"Start from random weights in a new folder, or hold out videos that it has not seen",
			evaluate.ErrSeen, l.set.Source())
	} else if err != nil {
		return err
	}
	w := l.workload(trial, fixed)
	if err := l.planBackbone(w); err != nil {
		return err
	}
	within := validationOf(trial, facts)
	l.plan.NoFinetune = whyNotValidate(within)
	if l.plan.NoFinetune == "" {
		tuning, err := foreseen.FinetuneSettings(within.Train, l.finetuning(0))
		if err != nil {
			return err
		}
		tuned := lengthOf(tuning, within.Train)
		w.mostFinetune, w.finetuneBatch = tuned.steps, tuned.batch
		w.ratio = float64(l.settings.Views*w.batch) / float64(tuned.batch)
	}
	pretrainSteps, finetuneSteps := min(w.usual, w.most), w.finetuneSteps(w.usual)
	noRoom := "so short a run leaves too few steps for fine-tuning"
	if budget := l.plan.budget(); budget > 0 {
		if pretrainSteps, finetuneSteps, err = l.spend(ctx, w, budget); err != nil {
			return err
		}
		noRoom = fmt.Sprintf("a time of %s leaves no room for fine-tuning", budget)
	}
	l.plan.PretrainSteps = cmp.Or(l.plan.PretrainSteps, pretrainSteps)
	if finetuneSteps >= fewestFinetune {
		l.plan.FinetuneSteps = finetuneSteps
	} else {
		l.plan.NoFinetune = cmp.Or(l.plan.NoFinetune, noRoom)
	}
	return nil
}

// heldOutTrial gives the videos that the classifier is fitted on and scored on in the end.
func heldOutTrial(ctx context.Context, e *evaluate.Evaluator) (evaluate.Trial, error) {
	trials, err := e.Trials(ctx, evaluate.Linear, evaluate.Options{OneSplit: true})
	if err != nil {
		return evaluate.Trial{}, err
	}
	return trials[0], nil
}

func (l *learner) workload(t evaluate.Trial, fixed bool) workload {
	items := l.set.Pretraining(false)
	length := lengthOf(l.settings, items)
	w := workload{
		videos: len(items), labelled: len(t.Train), heldOut: len(t.Test), batch: length.batch, untrained: l.NoPretrain,
		usual: length.steps, least: min(fewestPretrain, length.steps), most: length.steps,
	}
	switch {
	case l.plan.PretrainSteps > 0:
		w.least, w.most = 0, 0
		if !l.NoPretrain {
			w.usual = l.plan.PretrainSteps
		}
	case l.NoPretrain:
		w.most = pretrain.Untrained(l.settings).Steps
		w.least = w.most
	case !fixed:
		w.most = min(max(w.usual, mostEpochs*length.perEpoch), config.MostSteps)
	}
	return w
}

// length is a run's, as training will settle it.
type length struct{ steps, batch, perEpoch int }

func lengthOf(s config.Settings, items []dataset.Item) length {
	n := len(loader.Instances(items, s.Clip))
	batch := min(s.Batch, n)
	return length{cmp.Or(s.Steps, s.Epochs*(n/batch)), batch, n / batch}
}

func rounded(d time.Duration) time.Duration { return max(d.Round(time.Second), time.Second) }
