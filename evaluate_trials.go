// Which videos an evaluation learns from and scores on: official splits, targets and few-shot draws.

package cate

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"cate/internal/dataset"
	"cate/internal/measure"
)

const (
	defaultShots = 5
	defaultDraws = 5
)

// A trial is one division of a set into videos to learn from and videos to score on.
type trial struct {
	dataset.Evaluation
	name string // such as "split 2", "count" or "draw 1"; empty if the set offers no choice
	data *Data
}

// result is the trial's Evaluation before it has figures, given how many of its videos could be read.
func (t trial) result(train, test int) Evaluation {
	return Evaluation{
		Name: t.name, Split: string(t.Split), Classes: t.data.set.Classes,
		Train: train, Test: test, Unscored: t.Unusable + len(t.Test) - test, Unlabelled: t.Unlabelled,
	}
}

func (e *evaluator) trials(ctx context.Context) (trials []trial, err error) {
	for _, o := range e.variants() {
		t := trial{name: o.Target}
		if o.Split > 0 {
			t.name = fmt.Sprint("split ", o.Split)
		}
		if t.data, err = e.reopen(ctx, o); err != nil {
			return nil, err
		}
		if needsNoLabels(e.task) {
			t.Evaluation, err = e.unlabelledSplit(t.data.set)
		} else {
			t.Evaluation, err = t.data.set.Evaluation()
		}
		if err != nil {
			return nil, err
		}
		e.dropSeen(&t)
		trials = append(trials, t)
	}
	e.noteSeen(trials[0].data.set)
	if e.task == "few-shot" {
		return e.fewShot(trials[0]), nil
	}
	return trials, nil
}

// averages reports whether the paper gives the task's figure over all of a set's splits, rather than the first.
func (e *evaluator) averages() bool {
	return e.task == "linear" || e.task == "finetune" || e.task == "early"
}

// isLocation reports whether the figure is dSprites' location, for which x and y are classified apart.
func (e *evaluator) isLocation() bool {
	return e.averages() && e.data.set.Layout == "dsprites" && e.data.options.Target == ""
}

// variants lists the official splits or targets to score on.
func (e *evaluator) variants() (all []dataset.Options) {
	set, origin := e.data.set, e.file.Origin
	o, anySplit := set.Options(), set.OfficialSplits > 1 && e.data.options.Split == 0
	switch {
	case e.isLocation():
		for _, target := range set.Targets {
			all = append(all, dataset.Options{Target: target})
		}
		return all
	case anySplit && origin.Layout == set.Layout:
		o.Split = origin.Split
		e.note("scoring split %d alone: the model was trained on its training videos, and the other splits test on some of those", o.Split)
	case anySplit && e.averages():
		for split := range set.OfficialSplits {
			all = append(all, dataset.Options{Split: split + 1})
		}
		return all
	case o.Shots > 0:
		o.Shots = cmp.Or(e.Shots, o.Shots)
	}
	return []dataset.Options{o}
}

// dropSeen leaves out of scoring the videos that the encoder was trained on, as when they were labelled only after
// pretraining. Where the user asked for that, or most are such, they stay, and the result says so.
func (e *evaluator) dropSeen(t *trial) {
	unseen := slices.DeleteFunc(slices.Clone(t.Test), e.file.Seen.Has)
	seen, origin := len(t.Test)-len(unseen), e.file.Origin
	switch {
	case seen == 0:
	case origin.All || e.data.options.Split > 0 && origin.Layout == t.data.set.Layout || seen > len(unseen):
		e.note("the encoder was trained on %d of the %d videos that are scored, which may flatter it", seen, len(t.Test))
	default:
		e.note("%d of the %d videos to be scored are left out, because the encoder was trained on them", seen, len(t.Test))
		t.Test = unseen
	}
}

// noteSeen says so if the encoder's origin implies that it was trained on videos that are scored. Unlike dropSeen,
// this holds for re-encoded copies too.
func (e *evaluator) noteSeen(set *dataset.Set) {
	switch origin := e.file.Origin; {
	case origin.All && (origin.Layout == set.Layout || origin.Layout == "folder" || origin.Layout == "list"):
		e.note("the model was pretrained with --all: if that was on this set, it has seen the videos that are scored")
	case origin.Layout == set.Layout && set.OfficialSplits > 1 && origin.Split != set.Options().Split:
		e.note("the model was trained on split %d, so it has seen videos that split %d scores", origin.Split, set.Options().Split)
	case origin.Layout == "ssv2" && set.Layout == "something-else":
		e.note("the model was pretrained on Something-Something v2, so it has seen videos that Something-Else scores")
	}
}

// reopen gives the data under other options, naming only the problems that are new.
func (e *evaluator) reopen(ctx context.Context, o dataset.Options) (*Data, error) {
	if o == e.data.set.Options() {
		return e.data, nil
	}
	other, err := OpenData(ctx, e.data.set.Source(), DataOptions{Split: o.Split, Target: o.Target, Shots: o.Shots}, Options{Progress: e.options.Progress})
	if err != nil {
		return nil, err
	}
	for _, p := range other.set.Problems {
		if !slices.Contains(e.data.set.Problems, p) {
			e.options.report(p)
		}
	}
	return other, nil
}

// fewShot keeps an official few-shot split as it is, and makes seeded draws from any other.
func (e *evaluator) fewShot(whole trial) (draws []trial) {
	if official := whole.data.set.Options().Shots; official > 0 {
		e.Shots = official
		return []trial{whole}
	}
	e.Shots = cmp.Or(e.Shots, defaultShots)
	labels, counts := make([]int, len(whole.Train)), make([]int, len(whole.data.set.Classes))
	for i, it := range whole.Train {
		labels[i] = it.Label
		counts[it.Label]++
	}
	if short := slices.DeleteFunc(counts, func(n int) bool { return n >= e.Shots }); len(short) > 0 {
		e.note("classes with fewer than %d training videos give all that they have: there are %d", e.Shots, len(short))
	}
	count := cmp.Or(e.Draws, defaultDraws)
	for n := range count {
		draw := whole
		draw.name, draw.Train = fmt.Sprint("draw ", n+1), nil
		for _, i := range measure.DrawShots(labels, e.Shots, e.Seed<<16+uint64(n)) {
			draw.Train = append(draw.Train, whole.Train[i])
		}
		draws = append(draws, draw)
	}
	return draws
}
