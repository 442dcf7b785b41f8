package measure

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"

	"cate/internal/engine/enginetest"
)

const blockWidth = 40

var twoStages = []Block{
	{0, blockWidth, 0, false}, {blockWidth, 2 * blockWidth, 0, true},
	{2 * blockWidth, 3 * blockWidth, 1, false}, {3 * blockWidth, 4 * blockWidth, 1, true},
}

type described struct {
	x      Matrix
	labels []int
	groups []string
}

// describedSet has four classes, which show in one block, and groups of three examples. Each group has a look of its
// own in another block, if look is one.
func describedSet(r *rand.Rand, rows, telling, look int, signal float64) (d described) {
	d.x = NewMatrix(rows, 4*blockWidth)
	own := make([]float64, blockWidth)
	for i := range rows {
		d.labels, d.groups = append(d.labels, i/3%4), append(d.groups, fmt.Sprint(i/3))
		for j := range d.x.Cols {
			v := r.NormFloat64()
			if j/blockWidth == telling && j%4 == d.labels[i] {
				v += signal
			}
			if j/blockWidth == look && i%3 == 0 {
				own[j%blockWidth] = 10 * r.NormFloat64()
			}
			if j/blockWidth == look {
				v += own[j%blockWidth]
			}
			d.x.Row(i)[j] = float32(v)
		}
	}
	return d
}

func (d described) fit(t *testing.T, classes int) (Classifier, Choice) {
	c, choice, err := FitDescribed(t.Context(), openCPU(t), d.x, twoStages, d.labels, d.groups, classes)
	require.NoError(t, err)
	return c, choice
}

// score gives the top-1 and the mean probability of the predicted class, both in percent.
func (d described) score(t *testing.T, c Classifier) (top1, confidence float64) {
	probabilities, err := c.Probabilities(d.x)
	require.NoError(t, err)
	m, err := Score(probabilities, d.labels)
	require.NoError(t, err)
	for i := range probabilities.Rows {
		confidence += 100 * float64(slices.Max(probabilities.Row(i))) / float64(probabilities.Rows)
	}
	return m.Top1, confidence
}

func TestLeavingAGroupOutIsFittingWithoutIt(t *testing.T) {
	d := describedSet(rand.New(rand.NewPCG(enginetest.Seed(t), 0)), 24, 1, 2, 1)
	w := newWorkspace(openCPU(t))
	defer w.free()
	scale := blockScaler(d.x, twoStages)
	v, err := newValidation(t.Context(), w, d.x.mapRows(scale.apply), twoStages, d.labels, d.groups, 4)
	require.NoError(t, err)
	choice := Choice{Mix: Mix{Depth: 2, Change: 0.25}, Penalty: 0.1}
	residuals, err := v.residuals(choice)
	require.NoError(t, err)

	x, y := d.x.mapRows(scale.mixed(twoStages, choice.Mix).apply), oneHot(d.labels, 4)
	for _, members := range v.groups {
		rest := slices.DeleteFunc(validatedRows(d.labels, d.groups), func(i int) bool {
			return slices.Contains(members, i)
		})
		c, err := leastSquares(t.Context(), w, x.Select(rest), y.Select(rest), choice.Penalty)
		require.NoError(t, err)
		for _, i := range members {
			for k := range 4 {
				score := floats.Dot(dense(c.Weight).RawRowView(k), dense(x).RawRowView(i)) + float64(c.Bias[k])
				require.InDelta(t, float64(y.Row(i)[k])-score, residuals.At(i, k), 1e-3)
			}
		}
	}
}

func TestValidationFindsTheBlockThatTellsClassesAndNotGroups(t *testing.T) {
	r := rand.New(rand.NewPCG(enginetest.Seed(t), 0))
	for telling, b := range twoStages {
		c, choice := describedSet(r, 240, telling, 3-telling, 1.5).fit(t, 4)
		require.Equal(t, telling, floats.MaxIdx(choice.shares(twoStages)), b)
		top1, _ := describedSet(r, 600, telling, 3-telling, 1.5).score(t, c)
		require.Greater(t, top1, 95.0)
	}
}

// The set is larger than validation takes, and than one chunk of the device's.
func TestConfidenceSuitsAccuracy(t *testing.T) {
	r := rand.New(rand.NewPCG(enginetest.Seed(t), 0))
	c, choice := describedSet(r, chunkRows+100, 1, -1, 0.5).fit(t, 4)
	top1, confidence := describedSet(r, 3000, 1, -1, 0.5).score(t, c)
	require.InDelta(t, 72, top1, 7)
	require.InDelta(t, top1, confidence, 12)
	require.InDelta(t, top1, *choice.Validated, 15)
}

func TestOneGroupAClassTakesTheUsualChoice(t *testing.T) {
	r := rand.New(rand.NewPCG(enginetest.Seed(t), 0))
	c, choice := describedSet(r, 12, 1, -1, 3).fit(t, 5)
	require.Equal(t, unchosen, choice)
	top1, _ := describedSet(r, 120, 1, -1, 3).score(t, c)
	require.Greater(t, top1, 95.0)
	require.Equal(t, float32(unseenBias), c.Bias[4])
}

func TestChangesThatAreOnlyRoundingDoNotCount(t *testing.T) {
	d := describedSet(rand.New(rand.NewPCG(enginetest.Seed(t), 0)), 60, 0, -1, 3)
	for at := range d.x.Data {
		switch at % d.x.Cols / blockWidth {
		case 1:
			d.x.Data[at] *= 1e-6
		case 3:
			d.x.Data[at] = 0
		}
	}
	others := d.x.Select(validatedRows(d.labels, nil)[12:])
	queries, gallery := Comparable(d.x.Select([]int{0, 3, 6, 9}), others, twoStages)
	found, err := Retrieve(t.Context(), openCPU(t), queries, []int{0, 1, 2, 3}, gallery, d.labels[12:], nil)
	require.NoError(t, err)
	require.Equal(t, 100.0, found.Recall[1])
	require.Less(t, slices.Max(gallery.Columns(twoStages[1]).Data), float32(1e-4))
}

func TestValidationOfManyClassesKeepsSeveralOfEach(t *testing.T) {
	labels, groups := make([]int, 4000), make([]string, 4000)
	for i := range labels {
		labels[i] = i % 200
	}
	counts := map[int]int{}
	for _, i := range validatedRows(labels, groups) {
		counts[labels[i]]++
	}
	require.Len(t, counts, 50)
	for _, n := range counts {
		require.Equal(t, 12, n)
	}
}

func TestValidationKeepsRareClasses(t *testing.T) {
	labels := slices.Concat(slices.Repeat([]int{0}, 6000), slices.Repeat([]int{1}, 4), slices.Repeat([]int{2}, 12))
	rows := validatedRows(labels, make([]string, len(labels)))
	require.Len(t, slices.Compact(slices.Sorted(slices.Values(rows))), mostValidated)
	counts := map[int]int{}
	for _, i := range rows {
		counts[labels[i]]++
	}
	require.Equal(t, map[int]int{0: mostValidated - 16, 1: 4, 2: 12}, counts)
}

func TestARareClassIsPredictedWhereItIsPlain(t *testing.T) {
	r := rand.New(rand.NewPCG(enginetest.Seed(t), 0))
	const rare = 3
	only := func(d described, keep func(i int) bool) described {
		var rows []int
		for i := range d.labels {
			if keep(i) {
				rows = append(rows, i)
			}
		}
		return described{d.x.Select(rows), pick(d.labels, rows), pick(d.groups, rows)}
	}
	all := describedSet(r, 720, 1, -1, 2)
	c, _ := only(all, func(i int) bool { return all.labels[i] != rare || i < 120 && i%3 == 0 }).fit(t, 4) // 10 of 550
	test := describedSet(r, 1200, 1, -1, 2)
	recall, _ := only(test, func(i int) bool { return test.labels[i] == rare }).score(t, c)
	others, _ := only(test, func(i int) bool { return test.labels[i] != rare }).score(t, c)
	require.Greater(t, recall, 90.0)
	require.Greater(t, others, 98.0)
}
