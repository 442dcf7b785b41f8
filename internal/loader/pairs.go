// Pairs of views outside training: for people to look at, and for evaluations to measure.

package loader

import (
	"context"
	"iter"

	"cate/internal/augment"
	"cate/internal/config"
	"cate/internal/dataset"
)

// A Pair is two views of one video, as they are before Pipeline.Paint.
type Pair struct {
	Name  string // of the item
	Round int
	Clips [2]augment.Clip
	Tau   [2][]float32
	Delta []float32 // what the head is told

	Problem *dataset.Problem // or nil; if it is Skipped, the clips are of no use

	instance Instance
	slot     int
}

// PairOptions say which pairs to draw. A round has one from each instance, in a random order that all rounds share.
type PairOptions struct {
	Settings           config.Settings
	Pipeline           *augment.Pipeline
	FromRound, ToRound int
	PerRound           int   // at most
	Workers            int   // 0 is one for each core
	CacheBytes         int64 // the memory in which a set that fits stays decoded from round to round
}

// DrawPairs yields pairs as pretraining draws them, decoding ahead in parallel. An error ends the sequence.
func DrawPairs(ctx context.Context, instances []Instance, o PairOptions) iter.Seq2[*Pair, error] {
	order := augment.Rand(o.Settings.Seed, "pairs").Perm(len(instances))
	jobs := func(yield func(*Pair) bool) {
		for round := o.FromRound; round < o.ToRound; round++ {
			for slot, i := range order[:min(o.PerRound, len(order))] {
				if !yield(&Pair{Name: instances[i].Item.Name, Round: round, instance: instances[i], slot: slot}) {
					return
				}
			}
		}
	}
	clip := o.Settings.Clip
	workers := workerCount(o.Workers, itemsOf(instances), 4*clip.ClipBytes())
	load := func(files *decoder, pair *Pair) {
		targets := make([]target, 2)
		for view := range targets {
			t := target{
				View:   o.Pipeline.Draw(pair.instance.Source, pair.Round, pair.slot, view),
				pixels: make([]byte, clip.ClipBytes()),
			}
			targets[view] = t
			pair.Clips[view], pair.Tau[view] = t.clip(clip), t.Tau
		}
		pair.Delta = o.Pipeline.Delta(targets[0].View, targets[1].View)
		pair.Problem = files.augment(pair.instance.Item, clip, o.Pipeline, targets)
	}
	return func(yield func(*Pair, error) bool) {
		files := newDecoder(instances, neededSide(o.Settings), o.CacheBytes)
		defer files.close()
		inOrder(ctx, jobs, workers, 2*workers, func(pair *Pair) { load(files, pair) })(yield)
	}
}

// Pairs draws up to count pairs, passing over videos that cannot be read.
func Pairs(
	ctx context.Context, instances []Instance, s config.Settings, p *augment.Pipeline, count int,
) (pairs []Pair, err error) {
	o := PairOptions{Settings: s, Pipeline: p, ToRound: 1, PerRound: len(instances), Workers: 1}
	for pair, err := range DrawPairs(ctx, instances, o) {
		if err != nil || len(pairs) >= count {
			return pairs, err
		}
		if !failed(pair.Problem) {
			pairs = append(pairs, *pair)
		}
	}
	return pairs, nil
}
