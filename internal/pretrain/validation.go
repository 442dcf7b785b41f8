// Judging a recipe within the training split, so that a choice owes nothing to the videos that evaluations score.

package pretrain

import (
	"slices"

	"cate/internal/augment"
	"cate/internal/dataset"
)

const mostFitted, mostScored = 8000, 2000

// A Validation divides a set's training split.
type Validation struct {
	Items  []dataset.Item     // to pretrain on
	Judged dataset.Evaluation // labelled videos: some of Items to fit a probe on, and held-out ones to score
}

// HoldOut sets a fifth of the training split's groups and recordings aside. It reports whether there are labels
// enough to judge by.
func HoldOut(set *dataset.Set, seed uint64) (v Validation, ok bool) {
	kept, held := dataset.HoldOutFifth(set.Pretraining(false), augment.Rand(seed, "trials"))
	unlabelled := func(it dataset.Item) bool { return it.Label == dataset.NoLabel }
	labelled := func(items []dataset.Item, most int) []dataset.Item {
		items = slices.DeleteFunc(slices.Clone(items), unlabelled)
		return items[:min(most, len(items))]
	}
	v.Items = kept
	v.Judged = dataset.Evaluation{Train: labelled(kept, mostFitted), Test: labelled(held, mostScored)}
	return v, len(v.Judged.Test) > 0 && dataset.HasTwoClasses(v.Judged.Train)
}
