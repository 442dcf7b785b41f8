// The time-shift probe of the paper's Table 4: can a linear classifier tell how far apart two clips are?

package evaluate

import (
	"context"
	"errors"
	"slices"

	"cate/internal/augment"
	"cate/internal/dataset"
	"cate/internal/encoder"
	"cate/internal/loader"
	"cate/internal/measure"
)

func init() {
	Register(Task{
		Name: "time-shift", Place: 60,
		About:  "how well two clips' features tell the time between them; needs no labels",
		Cached: timeShift, Unlabelled: true, CachedInPaper: true,
	})
}

const (
	trainPairs, testPairs = 8, 4    // from each video
	mostPairs             = 100_000 // on either side, which is 1.6 GB at the paper's width
)

func timeShift(ctx context.Context, j *Job, trials []Trial) ([]Result, error) {
	t := trials[0]
	train, err := j.shiftPairs(ctx, t.Train, trainPairs)
	if err != nil {
		return nil, err
	}
	if slices.Min(train.Labels) == slices.Max(train.Labels) {
		return nil, errors.New("the videos are hardly longer than the model's clip, so there is no time shift to " +
			"tell: pretrain with fewer --frames, or a smaller --stride")
	}
	test, err := j.shiftPairs(ctx, t.Test, testPairs)
	if err != nil {
		return nil, err
	}
	j.failed = train.failed + test.failed
	r := t.Result(train.read, test.read)
	r.Classes, r.Unscored = measure.ShiftBuckets(), t.Unusable+test.failed
	_, err = j.fitAndScore(ctx, &r, train.Examples, test.Examples)
	return []Result{r}, err
}

// shifts has a row for each pair of clips: their features side by side, labelled with their distance.
type shifts struct {
	encoder.Examples
	read, failed int // videos
}

func (j *Job) shiftPairs(ctx context.Context, items []dataset.Item, each int) (x shifts, err error) {
	chosen, starts, count := j.drawStarts(items, each)
	x.Matrix = measure.EmptyMatrix(count, 2*j.Model.Width())
	o := j.Model.With(j.view().reading).Windows(func(t loader.Timeline) []int { return starts[t.Item] })
	x.failed, err = j.Model.Each(ctx, "embedding", chosen, o, func(it dataset.Item, v encoder.Video) error {
		at := map[int][]float32{}
		for _, w := range v.Windows {
			at[w.Start] = w.Features
		}
		for pair := range slices.Chunk(starts[v.Item], 2) {
			x.Append(slices.Concat(at[pair[0]], at[pair[1]]))
			x.Items = append(x.Items, it)
			x.Labels = append(x.Labels, measure.ShiftBucket(pair[1]-pair[0]))
		}
		return nil
	})
	x.read = len(chosen) - x.failed
	return x, err
}

// drawStarts gives the items that have pairs, two starts for each of their pairs, and the number of pairs. As in
// pretraining, both clips of a pair come from one stretch of a long recording.
func (j *Job) drawStarts(items []dataset.Item, each int) (chosen []dataset.Item, starts [][]int, count int) {
	s, r := j.Model.Settings, augment.Rand(j.Seed, "time-shift pairs", each)
	instances := loader.Instances(items, s.Clip)
	count = min(each*len(instances), mostPairs)
	order, drawn := r.Perm(len(instances)), map[*dataset.Item][]int{}
	for n := range count {
		in := instances[order[n%len(order)]]
		for range 2 {
			drawn[in.Item] = append(drawn[in.Item], augment.DrawStart(r, in.Source, s, s.Stride))
		}
	}
	for i, it := range items {
		if own := drawn[&items[i]]; own != nil {
			chosen = append(chosen, it)
			starts = append(starts, own)
		}
	}
	return chosen, starts, count
}
