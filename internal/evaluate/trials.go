// Which videos an evaluation learns from, and which it may score.

package evaluate

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"cate/internal/augment"
	"cate/internal/dataset"
	"cate/internal/model"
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
		j.dropSeen(&t)
		if j.MostVideos > 0 {
			t.Thin(j.MostVideos)
		}
		trials = append(trials, t)
	}
	j.noteSeen(trials[0].Set)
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
	switch {
	case j.Within != nil:
		t.Evaluation = *j.Within
	case j.Task.Unlabelled:
		t.Evaluation, err = j.divideUnlabelled(t.Set)
	default:
		t.Evaluation, err = t.Set.Evaluation()
	}
	return t, err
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
		return drawn, fmt.Errorf("cannot evaluate on %s: it has no second video or group to hold out", set.Source())
	}
	j.Notef("the set has no split, so a fifth of it is held out from the probe; " +
		"a model that was pretrained on this set has seen those videos")
	return drawn, nil
}

// dropSeen leaves out of scoring the videos that the encoder was trained on, as when they were labelled only after
// pretraining; and likewise for the models that it is compared with.
func (j *Job) dropSeen(t *Trial) {
	all := t.Test
	seen, drop := j.countSeen(j.Model.Facts, all)
	if drop {
		j.Notef("%d of the %d videos to be scored are left out, because the encoder was trained on them",
			seen, len(all))
		t.Test = slices.DeleteFunc(slices.Clone(all), j.Model.Seen.Has)
	} else if seen > 0 {
		j.Notef("the encoder was trained on %d of the %d videos that are scored, which may flatter it", seen, len(all))
	}
	own := len(t.Test)
	for _, other := range j.Compared {
		if _, drop := j.countSeen(other, all); drop {
			t.Test = slices.DeleteFunc(slices.Clone(t.Test), other.Seen.Has)
		}
	}
	if more := own - len(t.Test); more > 0 {
		j.Notef("%d of the %d videos to be scored are left out, because another encoder was trained on them",
			more, len(all))
	}
}

// countSeen counts the videos that a model was trained on. They are to be dropped unless the user asked for them, or
// they are the majority.
func (j *Job) countSeen(facts model.Facts, test []dataset.Item) (seen int, drop bool) {
	for _, it := range test {
		if facts.Seen.Has(it) {
			seen++
		}
	}
	asked := facts.Origin.All || j.Set.Asked.Split > 0 && facts.Origin.Layout == j.Set.Layout
	return seen, seen > 0 && !asked && 2*seen <= len(test)
}

// noteSeen says so if the encoder's origin implies that it was trained on videos that are scored. Unlike dropSeen,
// this holds for re-encoded copies too.
func (j *Job) noteSeen(set *dataset.Set) {
	origin, split := j.Model.Origin, set.Options().Split
	switch {
	case origin.All && (origin.Layout == set.Layout || origin.Layout == "folder" || origin.Layout == "list"):
		j.Notef("the model was pretrained with --all: if that was on this set, it has seen the videos that are scored")
	case origin.Layout == set.Layout && set.OfficialSplits > 1 && origin.Split != split:
		j.Notef("the model was trained on split %d, so it has seen videos that split %d scores", origin.Split, split)
	case origin.Layout == "ssv2" && set.Layout == "something-else":
		j.Notef("the model was pretrained on Something-Something v2, so it has seen videos that Something-Else scores")
	}
}
