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
	"gonum.org/v1/gonum/stat"

	"cate/internal/work"
)

// A Choice is how a classifier on descriptions is fitted.
type Choice struct {
	Mix
	Penalty float64 `json:"penalty"` // on the weights, where a description has a variance of 1
	// Validated is the top-1 that it had in cross-validation. It is nil if there were too few groups to choose by.
	Validated *float64 `json:"validated,omitempty"`

	sharpness float64 // turns scores into logits
}

var (
	// unchosen came within about 5 points of the best choice on the training splits of three unlike sets.
	// Its sharpness is a guess, which gives a score of 1 among ten classes a probability of 0.997.
	unchosen = Choice{Mix: Mix{Depth: 1, Change: 0.75}, Penalty: 0.3, sharpness: 8}

	depths    = []float64{1, 0.125, 0.5, 2, 8}
	changes   = []float64{0.75, 0, 0.25, 1}
	penalties = []float64{0.01, 0.03, 0.1, 1, 3}
)

// mostValidated is how many examples a choice is made on. The time grows with its cube.
const mostValidated = 600

// validation is some examples, and the inner products of each of their blocks.
type validation struct {
	blocks  []Block
	kernels []*mat.Dense // [N, N] for each block
	targets *mat.Dense   // [N, classes]
	labels  []int
	groups  [][]int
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

// newValidation takes rows that a blockScaler has been applied to.
func newValidation(
	ctx context.Context, w *workspace, x Matrix, blocks []Block, labels []int, groups []string, classes int,
) (*validation, error) {
	v := &validation{blocks: blocks, labels: labels, targets: dense(oneHot(labels, classes))}
	place := map[string]int{}
	for i, group := range groups {
		if _, ok := place[group]; !ok {
			place[group] = len(v.groups)
			v.groups = append(v.groups, nil)
		}
		v.groups[place[group]] = append(v.groups[place[group]], i)
	}
	for _, b := range blocks {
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

// choose takes the mix with the least squared error, which varies less than accuracy does, and then the penalty.
func (v *validation) choose(ctx context.Context) (Choice, error) {
	if !v.isPossible() {
		return unchosen, nil
	}
	var candidates []Choice
	for _, depth := range depths {
		for _, change := range changes {
			candidates = append(candidates, Choice{Mix: Mix{depth, change}, Penalty: unchosen.Penalty})
		}
	}
	best, _, err := v.best(ctx, candidates)
	if err != nil {
		return best, err
	}
	candidates = []Choice{best}
	for _, penalty := range penalties {
		candidates = append(candidates, Choice{Mix: best.Mix, Penalty: penalty})
	}
	best, scores, err := v.best(ctx, candidates)
	if err != nil {
		return best, err
	}
	p := priorsOf(v.labels, scores.RawMatrix().Cols)
	best.sharpness = sharpness(scores, v.labels, p)
	right, logits, offsets := 0, make([]float64, len(p)), p.offsets(best.sharpness)
	for i, label := range v.labels {
		floats.AddScaledTo(logits, offsets, best.sharpness, scores.RawRowView(i))
		if floats.MaxIdx(logits) == label {
			right++
		}
	}
	best.Validated = new(percent(right, len(v.labels)))
	return best, nil
}

// best gives the first of the best candidates, and its scores.
func (v *validation) best(ctx context.Context, candidates []Choice) (Choice, *mat.Dense, error) {
	residuals, losses := make([]*mat.Dense, len(candidates)), make([]float64, len(candidates))
	err := work.Each(ctx, len(candidates), nil, func(i int) (err error) {
		if residuals[i], err = v.residuals(candidates[i]); err == nil {
			losses[i] = residuals[i].Norm(2)
		}
		return err
	})
	if err != nil {
		return Choice{}, nil, err
	}
	i := floats.MinIdx(losses)
	residuals[i].Sub(v.targets, residuals[i])
	return candidates[i], residuals[i], nil
}

// residuals are each example's targets less the scores that it gets from a classifier fitted without its group.
func (v *validation) residuals(c Choice) (*mat.Dense, error) {
	n, classes := v.targets.Dims()
	kernel := slices.Repeat([]float64{biasVariance}, n*n)
	for i, share := range c.shares(v.blocks) {
		floats.AddScaled(kernel, share, v.kernels[i].RawMatrix().Data)
	}
	for i := range n {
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

// priors are each class's share of the examples.
type priors []float64

// priorsOf takes a class with no example, which validation has left out, for one of the usual size.
func priorsOf(labels []int, classes int) priors {
	p := make(priors, classes)
	for _, label := range labels {
		p[label] += 1 / float64(len(labels))
	}
	usual := 1 / float64(floats.Count(func(share float64) bool { return share > 0 }, p))
	for k := range p {
		p[k] = cmp.Or(p[k], usual)
	}
	return p
}

// offsets make logits of sharpness·(score − prior) + log prior. Least squares shrinks each score towards its class's
// prior, so that a rare class would seldom have the highest. The evidence is how far a score has moved from there.
func (p priors) offsets(sharpness float64) []float64 {
	offsets := make([]float64, len(p))
	for k, prior := range p {
		offsets[k] = math.Log(prior) - sharpness*prior
	}
	return offsets
}

// sharpness is the factor that gives the scores their least cross-entropy. As in Platt's scaling, the labels are
// doubted a little, so that scores which are all right do not become certainties.
func sharpness(scores *mat.Dense, labels []int, p priors) (best float64) {
	const least, most, ratio = 0.5, 200, 1.05
	doubt, lowest := 1/float64(len(labels)+2), math.Inf(1)
	logits := make([]float64, scores.RawMatrix().Cols)
	for factor := least; factor < most; factor *= ratio {
		loss, offsets := 0.0, p.offsets(factor)
		for i, label := range labels {
			floats.AddScaledTo(logits, offsets, factor, scores.RawRowView(i))
			loss += floats.LogSumExp(logits) - (1-doubt)*logits[label] - doubt*stat.Mean(logits, nil)
		}
		if loss < lowest {
			best, lowest = factor, loss
		}
	}
	return best
}
