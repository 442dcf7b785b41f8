// The time-shift probe of the paper's Table 4: can a linear classifier tell how far apart two clips are?

package cate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"cate/internal/augment"
	"cate/internal/dataset"
	"cate/internal/encoder"
	"cate/internal/loader"
	"cate/internal/measure"
	"cate/internal/model"
)

const (
	trainPairs, testPairs = 8, 4    // from each video
	mostPairs             = 100_000 // on either side, which is 1.6 GB at the paper's width
)

// unlabelledSplit divides a set as the other tasks do, but keeps the videos that have no label.
func (e *evaluator) unlabelledSplit(set *dataset.Set) (dataset.Evaluation, error) {
	labelled, _ := set.Evaluation() // if there is none, any held-out split will do
	for _, split := range []dataset.Split{labelled.Split, dataset.Val, dataset.Test} {
		test := slices.DeleteFunc(slices.Clone(set.Items), func(it dataset.Item) bool { return it.Split != split })
		if train := set.Pretraining(false); len(train) > 0 && len(test) > 0 {
			return dataset.Evaluation{Train: train, Test: test, Split: split, Unusable: labelled.Unusable}, nil
		}
	}
	drawn := dataset.Evaluation{Split: dataset.Val}
	if drawn.Train, drawn.Test = holdOutFifth(set.Items, augment.Rand(e.Seed, "time-shift holdout")); len(drawn.Train) == 0 {
		return dataset.Evaluation{}, fmt.Errorf("cannot evaluate on %s: it has no second video or group to hold out", set.Source())
	}
	e.note("the set has no split, so a fifth of it is held out from the probe; a model that was pretrained on this set has seen those videos")
	return drawn, nil
}

// holdOutFifth draws whole groups, and gives both sides in a random order. With a single group, none is kept.
func holdOutFifth(items []dataset.Item, r *rand.Rand) (kept, held []dataset.Item) {
	groups := map[string][]dataset.Item{}
	var names []string
	for _, it := range items {
		name := cmp.Or(it.Group, it.Name)
		if groups[name] = append(groups[name], it); len(groups[name]) == 1 {
			names = append(names, name)
		}
	}
	for place, i := range r.Perm(len(names)) {
		if place%5 == 0 {
			held = append(held, groups[names[i]]...)
		} else {
			kept = append(kept, groups[names[i]]...)
		}
	}
	return kept, held
}

func (e *evaluator) timeShift(ctx context.Context, trials []trial) ([]Evaluation, error) {
	t := trials[0]
	train, trainVideos, err := e.shiftPairs(ctx, t.Train, trainPairs)
	if err != nil {
		return nil, err
	}
	if slices.Min(train.labels) == slices.Max(train.labels) {
		return nil, errors.New("the videos are hardly longer than the model's clip, so there is no time shift to tell")
	}
	failedBefore := e.failed
	test, testVideos, err := e.shiftPairs(ctx, t.Test, testPairs)
	if err != nil {
		return nil, err
	}
	part := t.result(trainVideos, testVideos)
	part.Classes, part.Unscored = measure.ShiftBuckets(), t.Unusable+e.failed-failedBefore
	classifier, err := measure.FitProbe(ctx, e.device, train.Matrix, train.labels, len(part.Classes), e.options.stage("fitting"))
	if err != nil {
		return nil, err
	}
	part.Commonest = new(measure.CommonestShare(test.labels))
	err = part.score(classifier, test)
	return []Evaluation{part}, err
}

// shiftPairs puts the features of two clips side by side, labelled with their distance. As in pretraining, both come
// from one stretch of a long recording.
func (e *evaluator) shiftPairs(ctx context.Context, items []dataset.Item, each int) (x examples, videos int, err error) {
	s, r := e.file.Settings, augment.Rand(e.Seed, "time-shift pairs", each)
	instances := loader.Instances(items, s.Clip)
	count, starts := min(each*len(instances), mostPairs), map[*dataset.Item][]int{} // two for each pair
	for n, order := 0, r.Perm(len(instances)); n < count; n++ {
		in := instances[order[n%len(order)]]
		choices := augment.LastStart(in.Ticks, s.Frames, s.Stride) + 1
		starts[in.Item] = append(starts[in.Item], in.First+r.IntN(choices), in.First+r.IntN(choices))
	}
	var chosen []dataset.Item
	var pairs [][]int
	for i, it := range items {
		if drawn := starts[&items[i]]; drawn != nil {
			chosen, pairs = append(chosen, it), append(pairs, drawn)
		}
	}

	x.Matrix = measure.EmptyMatrix(count, 2*model.Features(s.Encoder))
	o := e.windows(func(t loader.Timeline) []int { return pairs[t.Item] })
	failed, err := e.embed(ctx, "embedding", chosen, o, func(_ dataset.Item, v encoder.Video) error {
		at := map[int][]float32{}
		for _, w := range v.Windows {
			at[w.Start] = w.Features
		}
		for pair := range slices.Chunk(pairs[v.Item], 2) {
			x.Append(slices.Concat(at[pair[0]], at[pair[1]]))
			x.labels = append(x.labels, measure.ShiftBucket(pair[1]-pair[0]))
		}
		return nil
	})
	e.failed += failed
	return x, len(chosen) - failed, err
}
