// Which videos an evaluation learns from, and which it may score.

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

// isLocation reports whether the figure is dSprites' location, for which x and y are classified apart.
func (j *Job) isLocation() bool {
	return j.Task.AllSplits && j.Within == nil && j.Set.Layout == "dsprites" && j.Set.Asked.Target == ""
}

// variants lists the official splits or targets to score on.
func (j *Job) variants() (all []dataset.Options) {
	set, origin := j.Set, j.Model.Origin
	o := set.Options()
	anySplit := set.OfficialSplits > 1 && set.Asked.Split == 0
	switch {
	case j.Within != nil:
	case j.isLocation():
		for _, target := range set.Targets {
			all = append(all, dataset.Options{Target: target})
		}
		return all
	case anySplit && origin.Layout == set.Layout:
		o.Split = origin.Split
		j.Notef("scoring split %d alone: the model was trained on its training videos, "+
			"and the other splits test on some of those", o.Split)
	case anySplit && j.Task.AllSplits:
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
	if variant == j.Set.Options() {
		return j.Set, nil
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
// pretraining. They stay if the user asked for them, or if they are the majority; the result then says so.
func (j *Job) dropSeen(t *Trial) {
	unseen := slices.DeleteFunc(slices.Clone(t.Test), j.Model.Seen.Has)
	scored := len(t.Test)
	seen := scored - len(unseen)
	origin := j.Model.Origin
	asked := origin.All || j.Set.Asked.Split > 0 && origin.Layout == t.Set.Layout
	switch {
	case seen == 0:
	case asked || seen > len(unseen):
		j.Notef("the encoder was trained on %d of the %d videos that are scored, which may flatter it", seen, scored)
	default:
		j.Notef("%d of the %d videos to be scored are left out, because the encoder was trained on them", seen, scored)
		t.Test = unseen
	}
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
