// Sample pairs of views, for people to look at.

package loader

import (
	"context"

	"cate/internal/augment"
	"cate/internal/config"
)

// A Pair is two views of one video, as they are before Pipeline.Paint.
type Pair struct {
	Name  string // of the item
	Clips [2]augment.Clip
	Tau   [2][]float32
}

// Pairs draws up to count pairs as pretraining does, passing over videos that cannot be read.
func Pairs(ctx context.Context, instances []Instance, s config.Settings, p *augment.Pipeline, count int) ([]Pair, error) {
	var (
		pairs []Pair
		files decoder
	)
	for slot, i := range augment.Rand(s.Seed, "pairs").Perm(len(instances)) {
		if len(pairs) >= count || ctx.Err() != nil {
			break
		}
		pair, targets := Pair{Name: instances[i].Item.Name}, make([]target, 2)
		for view := range targets {
			t := target{p.Draw(instances[i].Source, 0, slot, view), make([]byte, clipBytes(s.Clip))}
			targets[view], pair.Clips[view], pair.Tau[view] = t, t.clip(s.Clip), t.Tau
		}
		if !failed(files.augment(instances[i].Item, s.Clip, p, targets)) {
			pairs = append(pairs, pair)
		}
	}
	return pairs, context.Cause(ctx)
}
