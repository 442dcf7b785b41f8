// Which videos an evaluation learns from, and which it scores.

package evaluate

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"cate/internal/augment"
	"cate/internal/dataset"
)

// A Trial is one division of a set into videos to learn from and videos to score on.
type Trial struct {
	dataset.Evaluation
	Name    string // such as "split 2", "count" or "draw 1"; empty if the set offers no choice
	Set     *dataset.Set
	Omitted int // videos that Options.MostVideos left out
}

// Result starts the trial's result, given how many videos of each side could be read.
func (t Trial) Result(train, test int) Result {
	return Result{
		Name: t.Name, Split: string(t.Split), Classes: t.Set.Classes,
		Train: train, Test: test, Unscored: t.Unusable + len(t.Test) - test, Unlabelled: t.Unlabelled,
	}
}

// Thin keeps at most so many videos on each side.
func (t *Trial) Thin(most int) {
	t.Omitted = max(len(t.Train)-most, 0) + max(len(t.Test)-most, 0)
	t.Train, t.Test = dataset.Thin(t.Train, most), dataset.Thin(t.Test, most)
}

func (j *Job) trials(ctx context.Context) ([]Trial, error) {
	var trials []Trial
	for _, variant := range j.variants() {
		t, err := j.divide(ctx, variant)
		if err != nil {
			return nil, err
		}
		j.avoidSeen(&t)
		if err := j.dropSeen(&t); err != nil {
			return nil, err
		}
		if j.MostVideos > 0 {
			t.Thin(j.MostVideos)
		}
		trials = append(trials, t)
	}
	j.noteSeen(trials[0].Set)
	if j.Within == nil && !j.Task.Unlabelled {
		j.notes = append(j.notes, trials[0].Set.Doubts()...)
	}
	if j.Task.Draw != nil {
		return j.Task.Draw(j, trials[0]), nil
	}
	return trials, nil
}

// averages reports whether the figure is to be the mean over all of the set's official splits.
func (j *Job) averages() bool { return j.Task.AllSplits && !j.OneSplit && j.Within == nil }

// trainedSplit finds the official split of this set that the model was trained on. Models that are compared all take
// that of the first which has one.
func (j *Job) trainedSplit() (split int, whose string) {
	for _, facts := range append(slices.Clip(j.Compared), j.Model.Facts) {
		switch {
		case facts.Origin.Layout != j.Set.Layout:
		case facts.Origin == j.Model.Origin:
			return facts.Origin.Split, "the model"
		default:
			return facts.Origin.Split, "another model"
		}
	}
	return 0, ""
}

// isLocation reports whether the figure is dSprites' location, for which x and y are classified apart.
func (j *Job) isLocation() bool {
	return j.averages() && j.Set.Layout == "dsprites" && j.Set.Asked.Target == ""
}

// variants lists the official splits or targets to score on.
func (j *Job) variants() (all []dataset.Options) {
	set := j.Set
	o := set.Options()
	trainedOn, whose := j.trainedSplit()
	anySplit := set.OfficialSplits > 1 && set.Asked.Split == 0
	switch {
	case j.Within != nil:
	case j.isLocation():
		for _, target := range set.Targets {
			all = append(all, dataset.Options{Target: target})
		}
		return all
	case anySplit && whose != "":
		o.Split = trainedOn
		j.Notef("scoring split %d alone: %s was trained on its training videos, "+
			"and the other splits test on some of those", o.Split, whose)
	case anySplit && j.averages():
		for split := range set.OfficialSplits {
			all = append(all, dataset.Options{Split: split + 1})
		}
		return all
	case o.Shots > 0:
		o.Shots = cmp.Or(j.Shots, o.Shots)
	}
	return []dataset.Options{o}
}

func (j *Job) divide(ctx context.Context, variant dataset.Options) (t Trial, err error) {
	t.Name = variant.Target
	if variant.Split > 0 {
		t.Name = fmt.Sprint("split ", variant.Split)
	}
	if t.Set, err = j.reopen(ctx, variant); err != nil {
		return t, err
	}
	t.Evaluation, err = j.sides(t.Set)
	return t, err
}

func (j *Job) sides(set *dataset.Set) (dataset.Evaluation, error) {
	switch {
	case j.Within != nil:
		return *j.Within, nil
	case j.Task.Unlabelled:
		return j.divideUnlabelled(set)
	}
	return set.Evaluation()
}

// reopen gives a variant of the set, and names only the problems that are new.
func (j *Job) reopen(ctx context.Context, variant dataset.Options) (*dataset.Set, error) {
	if set := j.opened[variant]; set != nil {
		return set, nil
	}
	other, err := dataset.Load(ctx, j.Set.Source(), dataset.LoadOptions{Options: variant}, j.Model.Work.Quietly())
	if err != nil {
		return nil, err
	}
	for _, p := range other.Problems {
		if !slices.Contains(j.Set.Problems, p) {
			j.Model.Work.Say(p.Notice())
		}
	}
	j.opened[variant] = other
	return other, nil
}

// divideUnlabelled divides a set as the other tasks do, but keeps the videos that have no label.
func (j *Job) divideUnlabelled(set *dataset.Set) (dataset.Evaluation, error) {
	labelled, _ := set.Evaluation() // if there is none, any held-out split will do
	train := set.Pretraining(false)
	for _, split := range []dataset.Split{labelled.Split, dataset.Val, dataset.Test} {
		test := slices.DeleteFunc(slices.Clone(set.Items), func(it dataset.Item) bool { return it.Split != split })
		if len(train) > 0 && len(test) > 0 {
			return dataset.Evaluation{Train: train, Test: test, Split: split, Unusable: labelled.Unusable}, nil
		}
	}
	drawn := dataset.Evaluation{Split: dataset.Val}
	drawn.Train, drawn.Test = dataset.HoldOutFifth(set.Items, augment.Rand(j.Seed, "time-shift holdout"))
	if len(drawn.Train) == 0 {
		return drawn, fmt.Errorf("cannot evaluate on %s: it has no second video, group or recording to hold out",
			set.Source())
	}
	barred := j.barred(set)
	if unseen := without(set.Items, barred); len(unseen) > 0 && 2*len(unseen) < len(set.Items) {
		drawn.Train, drawn.Test = without(set.Items, func(it dataset.Item) bool { return !barred(it) }), unseen
	}
	j.Notef("the set has no split, so %d of its %d videos are held out from the probe", len(drawn.Test), len(set.Items))
	return drawn, nil
}
