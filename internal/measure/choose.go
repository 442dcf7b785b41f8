// This file chooses a mix and a penalty by cross-validation.

package measure

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"cate/internal/work"
)

// A Choice is how a classifier on descriptions is fitted.
type Choice struct {
	Mix
	Penalty float64 `json:"penalty"` // on the weights, where a description has a variance of 1
	// Validated is the top-1 that it had in cross-validation. It is nil if there were too few groups to choose by.
	Validated *float64 `json:"validated,omitempty"`

	calibration
}

var (
	// unchosen is near the best choice on the training splits of three unlike sets.
	unchosen = Choice{Mix: Similarity, Penalty: 0.1, calibration: uncalibrated}

	// alternatives are tried in turn, each on the best choice so far.
	alternatives = []func(Choice) []Choice{
		varying(func(c *Choice, v float64) { c.Stream = v }, 0.03, 3, 50),
		varying(func(c *Choice, v [3]float64) { c.Whole, c.Change, c.Pairs = v[0], v[1], v[2] },
			[3]float64{0.02, 0.96, 0.02}, [3]float64{0.1, 0.7, 0.2}, [3]float64{0.1, 0.25, 0.65},
			[3]float64{0.05, 0.1, 0.85},
			[3]float64{0.4, 0.02, 0.58}, [3]float64{0.96, 0.02, 0.02}),
		varying(func(c *Choice, v float64) { c.Depth = v }, 0.125, 0.5, 4, 16),
		varying(func(c *Choice, v float64) { c.Penalty = v }, 0.01, 0.03, 0.3, 1, 3),
	}
	// ofBackbone come before those, and the last of them again after.
	ofBackbone = []func(Choice) []Choice{
		varying(func(c *Choice, v float64) { c.Order = v }, 0.5, 0.95),
		varying(func(c *Choice, v float64) { c.Backbone = v }, leastBackbone, 0.15, 0.3, 0.55, 0.8, mostBackbone),
	}
)

// varying gives a choice with each of the values set in turn.
func varying[V any](set func(*Choice, V), values ...V) func(Choice) []Choice {
	return func(c Choice) (all []Choice) {
		for _, v := range values {
			set(&c, v)
			all = append(all, c)
		}
		return all
	}
}

// choose looks for the least squared error, which varies less than accuracy does.
func (v *validation) choose(ctx context.Context) (Choice, error) {
	first, alternatives := unchosen, alternatives
	if hasBackbone(v.blocks) {
		alternatives = slices.Concat(ofBackbone, alternatives, ofBackbone[1:])
	} else {
		first.Backbone, first.Order = 0, 0
	}
	if !v.isPossible() {
		return first, nil
	}
	deserved := 0.0
	if hasBackbone(v.blocks) {
		deserved = v.backboneShare(first.Mix)
		first.Backbone = min(max(deserved, leastBackbone), mostBackbone)
	}
	// With few examples, a small gain is likely to be chance.
	margin := 1 - 0.1/math.Sqrt(float64(len(v.judged)))
	best, err := v.best(ctx, []Choice{first})
	if err != nil {
		return Choice{}, err
	}
	for _, others := range alternatives {
		rival, err := v.best(ctx, others(best.Choice))
		if err != nil {
			return Choice{}, err
		}
		if rival.loss < margin*best.loss {
			best = rival
		}
	}
	needed := slices.ContainsFunc(v.blocks, func(b Block) bool { return b.Needed })
	if without := best.Choice; without.Backbone > 0 && deserved < clearShare && !needed {
		without.Backbone, without.Order = 0, 0
		rival, err := v.best(ctx, []Choice{without})
		if err != nil {
			return Choice{}, err
		}
		if rival.loss-best.loss < clearGain*max(rival.loss, smallError*float64(len(v.judged))) {
			best = rival
		}
	}
	var top1 float64
	best.calibration, top1 = calibrate(best.scores, pick(v.labels, v.judged), priorsOf(v.labels, len(best.scores[0])))
	best.Validated = &top1
	return best.Choice, nil
}

// tried is a choice, with the scores and the squared error of the examples that judge it.
type tried struct {
	Choice
	scores [][]float64
	loss   float64
}

// best gives the first of the best candidates.
func (v *validation) best(ctx context.Context, candidates []Choice) (tried, error) {
	all := make([]tried, len(candidates))
	err := work.Each(ctx, len(candidates), nil, func(n int) error {
		residuals, err := v.residuals(candidates[n])
		if err != nil {
			return err
		}
		all[n].Choice = candidates[n]
		for _, i := range v.judged {
			row := residuals.RawRowView(i)
			all[n].loss += floats.Dot(row, row)
			all[n].scores = append(all[n].scores, floats.SubTo(row, v.targets.RawRowView(i), row))
		}
		return nil
	})
	return slices.MinFunc(all, func(a, b tried) int { return cmp.Compare(a.loss, b.loss) }), err
}
