// This file chooses a mix and a penalty by cross-validation. For a least-squares classifier, leaving out each group in
// turn takes one matrix inverse and no more fitting: with H = (K + λI)⁻¹, group g's residuals are H[g,g]⁻¹·(H·Y)[g].

package measure

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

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
	// unchosen came within 2 points of the best choice on the training splits of three unlike sets.
	unchosen = Choice{Mix: Similarity, Penalty: 0.1, calibration: uncalibrated}

	// alternatives are tried in turn, each on the best choice so far.
	alternatives = []func(Choice) []Choice{
		varying(func(c *Choice, v float64) { c.Stream = v }, 0.03, 3, 50),
		varying(func(c *Choice, v [3]float64) { c.Whole, c.Change, c.Pairs = v[0], v[1], v[2] },
			[3]float64{0.02, 0.96, 0.02}, [3]float64{0.1, 0.65, 0.25}, [3]float64{0.05, 0.1, 0.85},
			[3]float64{0.4, 0.02, 0.58}, [3]float64{0.96, 0.02, 0.02}),
		varying(func(c *Choice, v float64) { c.Depth = v }, 0.125, 0.5, 4, 16),
		varying(func(c *Choice, v float64) { c.Penalty = v }, 0.01, 0.03, 0.3, 1, 3),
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

// mostValidated is how many examples a choice is made on. The time grows with its cube.
const mostValidated = 600

// validation is some examples, and the inner products of each of their blocks.
type validation struct {
	blocks  []Block
	kernels []*mat.Dense // [N, N] for each block
	targets *mat.Dense   // [N, classes]
	labels  []int
	groups  [][]int
	judged  []int // the examples whose errors count
}

// validatedRows takes about the same share of every class, spread evenly over its groups, but leaves a rare class
// enough to learn from.
func validatedRows(labels []int, groups []string) []int {
	rows := make([]int, len(labels))
	for i := range rows {
		rows[i] = i
	}
	if len(rows) <= mostValidated {
		return rows
	}
	// With very many classes, fewer are taken, so that each still has examples to learn from.
	const fewestEach = 12
	classes := slices.Compact(slices.Sorted(slices.Values(labels)))
	if most := mostValidated / fewestEach; len(classes) > most {
		rows = slices.DeleteFunc(rows, func(i int) bool {
			place, _ := slices.BinarySearch(classes, labels[i])
			return place*most%len(classes) >= most
		})
	}
	slices.SortStableFunc(rows, func(a, b int) int {
		return cmp.Or(labels[a]-labels[b], cmp.Compare(groups[a], groups[b]))
	})
	if len(rows) <= mostValidated {
		return rows
	}
	var byClass [][]int
	assured := 0
	for _, class := range classes {
		own := slices.DeleteFunc(slices.Clone(rows), func(i int) bool { return labels[i] != class })
		byClass, assured = append(byClass, own), assured+min(len(own), fewestEach)
	}
	// What the first examples of each class leave is shared by how many more each has.
	var kept []int
	more, shared := 0, 0
	for _, own := range byClass {
		more += max(len(own)-fewestEach, 0)
		share := more*(mostValidated-assured)/(len(rows)-assured) - shared
		shared += share
		count := min(len(own), fewestEach) + share
		for i := range count {
			kept = append(kept, own[i*len(own)/count])
		}
	}
	return kept
}

// newValidation takes examples that a blockScaler has been applied to.
func newValidation(ctx context.Context, w *workspace, x Described, classes int) (*validation, error) {
	v := &validation{blocks: x.Blocks, labels: x.Labels, targets: dense(oneHot(x.Labels, classes))}
	// An encoder that has learnt an example's label makes it look easy, so the others judge, if there are enough.
	const fewestJudged = 10
	for _, anyExample := range []bool{false, true} {
		if len(v.judged) >= fewestJudged {
			break
		}
		v.judged = nil
		for i, taught := range x.Taught {
			if anyExample || !taught {
				v.judged = append(v.judged, i)
			}
		}
	}
	place := map[string]int{}
	for i, group := range x.Groups {
		if _, ok := place[group]; !ok {
			place[group] = len(v.groups)
			v.groups = append(v.groups, nil)
		}
		v.groups[place[group]] = append(v.groups[place[group]], i)
	}
	for _, b := range x.Blocks {
		kernel, err := w.gram(ctx, x.Columns(b))
		if err != nil {
			return nil, err
		}
		v.kernels = append(v.kernels, dense(kernel))
	}
	return v, nil
}

// isPossible reports whether most examples have one of their class in another group.
func (v *validation) isPossible() bool {
	first, several := map[int]int{}, map[int]bool{}
	for g, members := range v.groups {
		for _, i := range members {
			if other, ok := first[v.labels[i]]; !ok {
				first[v.labels[i]] = g
			} else if other != g {
				several[v.labels[i]] = true
			}
		}
	}
	alone := slices.DeleteFunc(slices.Clone(v.labels), func(label int) bool { return several[label] })
	return 2*len(alone) < len(v.labels)
}

// choose looks for the least squared error, which varies less than accuracy does.
func (v *validation) choose(ctx context.Context) (Choice, error) {
	if !v.isPossible() {
		return unchosen, nil
	}
	// With few examples, a small gain is likely to be chance.
	margin := 1 - 0.1/math.Sqrt(float64(len(v.judged)))
	best, err := v.best(ctx, []Choice{unchosen})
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

// residuals are each example's targets less the scores that it gets from a classifier fitted without its group.
func (v *validation) residuals(c Choice) (*mat.Dense, error) {
	n, classes := v.targets.Dims()
	kernel, scales := make([]float64, n*n), make([]float64, n)
	for i, share := range c.shares(v.blocks) {
		floats.AddScaled(kernel, share, v.kernels[i].RawMatrix().Data)
	}
	for i := range scales {
		scales[i] = shortening(kernel[i*n+i])
	}
	for i, scale := range scales {
		for j, other := range scales {
			kernel[i*n+j] = kernel[i*n+j]*scale*other + biasVariance
		}
		kernel[i*n+i] += c.Penalty
	}
	var factors mat.Cholesky
	var inverse mat.SymDense
	if !factors.Factorize(mat.NewSymDense(n, kernel)) {
		return nil, errors.New("cannot cross-validate the classifier: its equations have no solution")
	}
	if err := factors.InverseTo(&inverse); err != nil {
		return nil, err
	}
	var residuals mat.Dense
	residuals.Mul(&inverse, v.targets)
	for _, members := range v.groups {
		var own mat.SymDense
		own.SubsetSym(&inverse, members)
		rows := mat.NewDense(len(members), classes, nil)
		for k, i := range members {
			rows.SetRow(k, residuals.RawRowView(i))
		}
		if err := rows.Solve(&own, rows); err != nil {
			return nil, err
		}
		for k, i := range members {
			residuals.SetRow(i, rows.RawRowView(k))
		}
	}
	return &residuals, nil
}
