// Equivariance, which the paper leaves as future work: what do two views' features say of how the views differ?

package cate

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"

	"cate/internal/augment"
	"cate/internal/dataset"
	"cate/internal/loader"
	"cate/internal/measure"
	"cate/internal/model"
)

// Equivariance is what a model keeps of one transformation.
type Equivariance struct {
	Name    string  `json:"name"`
	Encoded bool    `json:"encoded"` // the head was told of it in pretraining
	R2      float64 `json:"r2"`      // of a linear probe that reads τj − τi from f(vj) − f(vi); 1 is perfect
	Floor   float64 `json:"floor"`   // R2 of always guessing the training mean

	// The head's match with the true τ, and with this transformation's part taken from another pair. Both are nil
	// unless the model has a head that encodes it.
	True     *Match `json:"true,omitempty"`
	Shuffled *Match `json:"shuffled,omitempty"`
}

const mostViewPairs = 20_000 // for each of fitting, tuning and scoring

// A viewPair is two views' features, and how the views differ.
type viewPair struct {
	round    int
	features []float32 // [2, F]
	tau      [2][]float32
	delta    []float32 // as the head is told it
}

func (e *evaluator) equivariance(ctx context.Context, trials []trial) ([]Evaluation, error) {
	t, s := trials[0], e.Settings()
	s.Seed = e.Seed
	pipeline, custom, err := augment.BuiltIn(s)
	if err != nil {
		return nil, err
	}
	fit, tune := holdOutFifth(t.Train, augment.Rand(e.Seed, "equivariance tuning"))
	if len(fit) == 0 {
		return nil, errors.New("equivariance needs at least two training videos, or groups of them")
	}
	var pairs [3][]viewPair
	var read, failed [3]int
	for i, items := range [][]dataset.Item{fit, tune, t.Test} {
		o := loader.PairOptions{Settings: s, Pipeline: pipeline, FromRound: i * trainPairs, PerRound: mostViewPairs, Workers: e.options.Workers}
		o.CacheBytes = e.device.CacheBytes()
		if pairs[i], read[i], failed[i], err = e.viewFeatures(ctx, items, o); err != nil {
			return nil, err
		}
		e.failed += failed[i]
	}
	readings, err := measure.Ridge(ctx, e.device, differences(pairs[0]), differences(pairs[1]), differences(pairs[2]))
	if err != nil {
		return nil, err
	}
	part := t.result(read[0]+read[1], read[2])
	part.Classes, part.Unscored = nil, t.Unusable+failed[2]
	for _, tr := range pipeline.Transformations() {
		varying := slices.DeleteFunc(slices.Clone(readings[tr.From:tr.To]), func(r measure.Reading) bool { return math.IsNaN(r.R2) })
		if len(varying) == 0 {
			e.note("%s is left out, since it does not vary among the pairs that are scored", tr.Name)
			continue
		}
		found := Equivariance{Name: tr.Name, Encoded: tr.Encoded}
		for _, r := range varying {
			found.R2, found.Floor = found.R2+r.R2/float64(len(varying)), found.Floor+r.Floor/float64(len(varying))
		}
		part.Equivariance = append(part.Equivariance, found)
	}
	switch {
	case len(custom) > 0:
		e.note("the views lack the program's own augmentations (%s), so the head is not measured", strings.Join(custom, ", "))
	case len(model.Part("head", e.file.Weights)) > 0 && len(s.Encode) > 0:
		err = e.matchAll(ctx, pipeline, pairs[2], &part)
	}
	return []Evaluation{part}, err
}

// viewFeatures embeds pairs of views, drawn as in pretraining, and counts the videos that could and could not be read.
func (e *evaluator) viewFeatures(ctx context.Context, items []dataset.Item, o loader.PairOptions) (pairs []viewPair, read, failed int, err error) {
	instances := loader.Instances(items, o.Settings.Clip)
	rounds := min(max(mostViewPairs/len(instances), 1), trainPairs)
	o.ToRound = o.FromRound + rounds
	paint, progress, total := e.painter(o.Pipeline), e.options.stage("embedding"), rounds*min(len(instances), o.PerRound)
	defer paint.Free()
	var pixels []byte // of the last pairs, which have no features yet
	flush := func() error {
		features, err := e.encoder.Features(pixels)
		width := 2 * model.Features(o.Settings.Encoder)
		for i, n := 0, len(features)/width; i < n; i++ {
			pairs[len(pairs)-n+i].features = features[i*width:][:width]
		}
		pixels = pixels[:0]
		return err
	}
	good, bad, told, done := map[string]bool{}, map[string]bool{}, map[string]bool{}, 0
	for pair, err := range loader.DrawPairs(ctx, instances, o) {
		if err != nil {
			return nil, 0, 0, err
		}
		done++
		progress(done, total)
		if p := pair.Problem; p != nil {
			if !told[pair.Name] {
				e.options.report(*p)
			}
			if told[pair.Name] = true; p.Skipped {
				bad[pair.Name] = true
				continue
			}
		}
		painted, err := e.paint(paint, *pair)
		good[pair.Name], pixels = true, append(pixels, painted...)
		pairs = append(pairs, viewPair{round: pair.Round, tau: pair.Tau, delta: pair.Delta})
		if err == nil && len(pixels) >= e.encoder.Batch*e.encoder.ClipBytes() {
			err = flush()
		}
		if err != nil {
			return nil, 0, 0, err
		}
	}
	if len(pairs) == 0 {
		return nil, 0, 0, errNoneRead
	}
	return pairs, len(good), len(bad), flush()
}

// differences sets f(vj) − f(vi) against τj − τi. Swapping the views negates the target, so a linear probe could make
// no better use of the two vectors side by side.
func differences(pairs []viewPair) measure.Quantities {
	minus := func(a, b []float32) []float32 {
		d := slices.Clone(a)
		for k := range d {
			d[k] -= b[k]
		}
		return d
	}
	width := len(pairs[0].features) / 2
	q := measure.Quantities{X: measure.EmptyMatrix(len(pairs), width), Y: measure.EmptyMatrix(len(pairs), len(pairs[0].delta))}
	for _, p := range pairs {
		q.X.Append(minus(p.features[width:], p.features[:width]))
		q.Y.Append(minus(p.tau[1], p.tau[0]))
	}
	return q
}
