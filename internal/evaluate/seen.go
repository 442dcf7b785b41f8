// The rule on videos that a model has seen: they are not scored, unless the user has chosen that.

package evaluate

import (
	"errors"
	"fmt"
	"slices"

	"cate/internal/dataset"
	"cate/internal/model"
)

// ErrSeen is the cause of an error for a set on which too little is left to score.
var ErrSeen = errors.New("too few unseen videos are left to score")

// fewestUnseen must be left, and one for each class, once over half of the videos to score have been left out.
const fewestUnseen = 10

// barredBy tells which videos of a set may not be scored for a model. Those that it was pretrained on stay if the
// user asked for that, with --all or --split. Those whose labels it has learnt never do, nor, where the holdout is
// ours, the other clips of their recordings.
func (j *Job) barredBy(facts model.Facts, set *dataset.Set) func(dataset.Item) bool {
	asked := facts.Origin.All || j.Set.Asked.Split > 0 && facts.Origin.Layout == j.Set.Layout
	taught := map[string]bool{}
	for _, it := range set.Items {
		if set.Drawn() && facts.Taught.Has(it) {
			taught[it.Together()] = true
		}
	}
	return func(it dataset.Item) bool {
		return !j.KeepSeen && (facts.Taught.Has(it) || len(taught) > 0 && taught[it.Together()] ||
			!asked && facts.Seen.Has(it))
	}
}

// barred is barredBy for the model and all those that it is compared with.
func (j *Job) barred(set *dataset.Set) func(dataset.Item) bool {
	rules := []func(dataset.Item) bool{j.barredBy(j.Model.Facts, set)}
	for _, other := range j.Compared {
		rules = append(rules, j.barredBy(other, set))
	}
	return func(it dataset.Item) bool {
		return slices.ContainsFunc(rules, func(rule func(dataset.Item) bool) bool { return rule(it) })
	}
}

func without(items []dataset.Item, barred func(dataset.Item) bool) []dataset.Item {
	return slices.DeleteFunc(slices.Clone(items), barred)
}

// avoidSeen draws a holdout again, from recordings that are unseen, if that leaves much more to score.
func (j *Job) avoidSeen(t *Trial) {
	barred := j.barred(t.Set)
	left := len(without(t.Test, barred))
	if !t.Set.Drawn() || j.Within != nil || 2*left >= len(t.Test) {
		return
	}
	other := t.Set.Avoiding(barred)
	if !other.Drawn() {
		return
	}
	sides, err := j.sides(other)
	if err != nil || len(sides.Test) <= left || !enough(sides.Test, t.Test, len(t.Set.Classes)) ||
		dataset.HasTwoClasses(t.Test) && !dataset.HasTwoClasses(sides.Test) {
		return
	}
	j.Notef("the encoder was trained on most of the usual holdout, so another was drawn from unseen videos")
	t.Set, t.Evaluation = other, sides
}

// dropSeen leaves out of scoring the videos that the encoder was trained on, as when they were labelled only after
// pretraining; and likewise for the models that it is compared with.
func (j *Job) dropSeen(t *Trial) error {
	all := t.Test
	own := without(all, j.barredBy(j.Model.Facts, t.Set))
	t.Test = without(own, j.barred(t.Set))
	const leftOut = "%d of the %d videos to be scored are left out, because %s was trained on %s"
	what := func(facts ...model.Facts) string {
		if t.Set.Drawn() && slices.ContainsFunc(facts, func(f model.Facts) bool { return len(f.Taught) > 0 }) {
			return "them or their recordings"
		}
		return "them"
	}
	if n := len(all) - len(own); n > 0 {
		j.Notef(leftOut, n, len(all), "the encoder", what(j.Model.Facts))
	}
	if n := len(own) - len(t.Test); n > 0 {
		j.Notef(leftOut, n, len(all), "another encoder", what(j.Compared...))
	}
	if n := len(t.Test) - len(without(t.Test, j.Model.Seen.Has)); n > 0 {
		j.Notef("the encoder was trained on %d of the %d videos that are scored, which may flatter it", n, len(t.Test))
	}
	return checkEnough(t, all)
}

// dropTrainedOn leaves out what a resumed run has learnt from, and a holdout has since taken.
func (j *Job) dropTrainedOn(t *Trial, items []dataset.Item) error {
	all := t.Test
	t.Test = without(all, j.barredBy(model.Facts{Taught: dataset.Seen{}.With(items)}, t.Set))
	if n := len(all) - len(t.Test); n > 0 {
		j.Notef("%d of the %d videos to be scored are left out, because the run began with them or their recordings",
			n, len(all))
	}
	return checkEnough(t, all)
}

// enough reports whether a score on the unseen videos can stand for one on all that were to be scored.
func enough(unseen, all []dataset.Item, classes int) bool {
	return 2*len(unseen) >= len(all) ||
		len(unseen) >= max(fewestUnseen, classes) && dataset.HasTwoClasses(unseen) == dataset.HasTwoClasses(all)
}

func checkEnough(t *Trial, all []dataset.Item) error {
	if enough(t.Test, all, len(t.Set.Classes)) {
		return nil
	}
	return fmt.Errorf("%w: training has used %d of the %d in the %s split of %s, or their recordings. "+
		"Add videos that it has not used, or train again on the set as it is now. "+
		"--keep-seen scores them all, which may flatter the model",
		ErrSeen, len(all)-len(t.Test), len(all), t.Split, t.Set.Source())
}

// noteSeen says so if the encoder's origin implies that it was trained on videos that are scored. Unlike dropSeen,
// this holds for copies that another program has re-encoded.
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
