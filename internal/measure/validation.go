// This file cross-validates a least-squares classifier. Leaving out each group in turn takes one matrix inverse and no
// more fitting: with H = (K + λI)⁻¹, group g's residuals are H[g,g]⁻¹·(H·Y)[g].

package measure

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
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
	v.judged = judges(x.Taught)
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

// judges are the examples whose labels the encoder has not learnt, since the others look easy. If they are too few, all
// judge.
func judges(taught []bool) []int {
	const fewest = 10
	var all, untaught []int
	for i := range taught {
		all = append(all, i)
		if !taught[i] {
			untaught = append(untaught, i)
		}
	}
	if len(untaught) < fewest {
		return all
	}
	return untaught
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
