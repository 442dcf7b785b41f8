// Equivariance, which the paper leaves as future work: what do two views' features say of how the views differ?

package evaluate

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

func init() {
	Register(Task{
		Name: "equivariance", Place: 70,
		About:  "how well features tell each transformation, and whether the head uses it; needs no labels",
		Cached: equivariance, Unlabelled: true,
	})
}

// Equivariance is what a model keeps of one transformation. cate.Equivariance documents each field.
type Equivariance struct {
	Name     string  `json:"name"`
	Encoded  bool    `json:"encoded"`
	R2       float64 `json:"r2"`
	Floor    float64 `json:"floor"`
	True     *Match  `json:"true,omitempty"`
	Shuffled *Match  `json:"shuffled,omitempty"`
}

const mostViewPairs = 20_000 // for each of fitting, tuning and scoring

// A viewPair is two views' features, and how the views differ.
type viewPair struct {
	round    int
	features []float32 // [2, F]
	tau      [2][]float32
	delta    []float32 // as the head is told it
}

// views are the pairs that were drawn from some videos.
type views struct {
	pairs        []viewPair
	read, failed int // videos
}

func equivariance(ctx context.Context, j *Job, trials []Trial) ([]Result, error) {
	t, s := trials[0], j.Model.Settings
	s.Seed = j.Seed
	pipeline, custom, err := augment.BuiltIn(s)
	if err != nil {
		return nil, err
	}
	kept, held := dataset.HoldOutFifth(t.Train, augment.Rand(j.Seed, "equivariance tuning"))
	if len(kept) == 0 {
		return nil, errors.New("equivariance needs at least two training videos, or groups of them")
	}
	var sides [3]views
	for i, items := range [][]dataset.Item{kept, held, t.Test} {
		sides[i], err = j.embedViews(ctx, items, loader.PairOptions{
			Settings: s, Pipeline: pipeline, FromRound: i * trainPairs, PerRound: mostViewPairs,
			Workers: j.Model.Work.Workers, CacheBytes: j.Model.Device.CacheBytes(),
		})
		if err != nil {
			return nil, err
		}
		j.failed += sides[i].failed
	}
	fit, tune, test := sides[0], sides[1], sides[2]
	readings, err := measure.Ridge(ctx, j.Model.Device, fit.differences(), tune.differences(), test.differences())
	if err != nil {
		return nil, err
	}
	r := t.Result(fit.read+tune.read, test.read)
	r.Classes, r.Unscored = nil, t.Unusable+test.failed
	r.Equivariance = j.byTransformation(pipeline, readings)

	hasHead := matchers[s.Objective] != nil && len(model.Part("head", j.Model.Weights)) > 0
	if len(custom) > 0 {
		j.Notef("the views lack the program's own augmentations (%s), so the head is not measured",
			strings.Join(custom, ", "))
	} else if hasHead && len(s.Encode) > 0 {
		err = j.matchAll(ctx, pipeline, test.pairs, &r)
	}
	return []Result{r}, err
}

// byTransformation averages the readings of each transformation's amounts.
func (j *Job) byTransformation(p *augment.Pipeline, readings []measure.Reading) (all []Equivariance) {
	isConstant := func(r measure.Reading) bool { return math.IsNaN(r.R2) }
	for _, tr := range p.Transformations() {
		varying := slices.DeleteFunc(slices.Clone(readings[tr.From:tr.To]), isConstant)
		if len(varying) == 0 {
			j.Notef("%s is left out, since it does not vary among the pairs that are scored", tr.Name)
			continue
		}
		found := Equivariance{Name: tr.Name, Encoded: tr.Encoded}
		for _, r := range varying {
			found.R2 += r.R2 / float64(len(varying))
			found.Floor += r.Floor / float64(len(varying))
		}
		all = append(all, found)
	}
	return all
}

// embedViews embeds pairs of views, drawn as in pretraining.
func (j *Job) embedViews(ctx context.Context, items []dataset.Item, o loader.PairOptions) (views, error) {
	m := j.Model
	instances := loader.Instances(items, o.Settings.Clip)
	rounds := min(max(mostViewPairs/len(instances), 1), trainPairs)
	o.ToRound = o.FromRound + rounds
	painter := m.NewPainter(o.Pipeline)
	defer painter.Free()

	var pairs []viewPair
	var pixels []byte // of the last pairs, which have no features yet
	flush := func() error {
		features, err := m.Frozen.Features(pixels)
		width := 2 * m.Width()
		waiting := pairs[len(pairs)-len(features)/width:]
		for i := range waiting {
			waiting[i].features = features[i*width:][:width]
		}
		pixels = pixels[:0]
		return err
	}
	read, failed, told := map[string]bool{}, map[string]bool{}, map[string]bool{}
	progress, done := m.Work.Stage("embedding"), 0
	for pair, err := range loader.DrawPairs(ctx, instances, o) {
		if err != nil {
			return views{}, err
		}
		done++
		progress(done, rounds*min(len(instances), o.PerRound))
		if pair.Problem != nil && !told[pair.Name] {
			m.Work.Say(pair.Problem.Notice())
			told[pair.Name] = true
		}
		if pair.Problem != nil && pair.Problem.Skipped {
			failed[pair.Name] = true
			continue
		}
		painted, err := painter.Paint(*pair)
		if err != nil {
			return views{}, err
		}
		read[pair.Name] = true
		pixels = append(pixels, painted...)
		pairs = append(pairs, viewPair{round: pair.Round, tau: pair.Tau, delta: pair.Delta})
		if len(pixels) >= m.Frozen.Batch*m.Frozen.ClipBytes() {
			if err := flush(); err != nil {
				return views{}, err
			}
		}
	}
	if len(pairs) == 0 {
		return views{}, dataset.ErrNoneRead
	}
	err := flush()
	return views{pairs, len(read), len(failed)}, err
}

// differences sets f(vj) − f(vi) against τj − τi. Swapping the views negates the target, so a linear probe could make
// no better use of the two vectors side by side.
func (v views) differences() measure.Quantities {
	minus := func(a, b []float32) []float32 {
		d := slices.Clone(a)
		for k := range d {
			d[k] -= b[k]
		}
		return d
	}
	n, width := len(v.pairs), len(v.pairs[0].features)/2
	q := measure.Quantities{X: measure.EmptyMatrix(n, width), Y: measure.EmptyMatrix(n, len(v.pairs[0].delta))}
	for _, p := range v.pairs {
		q.X.Append(minus(p.features[width:], p.features[:width]))
		q.Y.Append(minus(p.tau[1], p.tau[0]))
	}
	return q
}
