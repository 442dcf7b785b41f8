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
	{First: 0, End: blockWidth}, {First: blockWidth, End: 2 * blockWidth, Kind: Change},
	{First: 2 * blockWidth, End: 3 * blockWidth, Stage: 1},
	{First: 3 * blockWidth, End: 4 * blockWidth, Stage: 1, Kind: Change},
}

type described struct {
	x      Matrix
	labels []int
	groups []string
}

func (d described) in(blocks []Block) Described {
	return Described{d.x, blocks, d.labels, d.groups, make([]bool, d.x.Rows)}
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
	c, choice, err := FitDescribed(t.Context(), openCPU(t), d.in(twoStages), classes)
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
	scaled := described{d.x.mapRows(scale.apply), d.labels, d.groups}
	v, err := newValidation(t.Context(), w, scaled.in(twoStages), 4)
	require.NoError(t, err)
	choice := Choice{Mix: Mix{Depth: 2, Whole: 0.75, Change: 0.25}, Penalty: 0.1}
	residuals, err := v.residuals(choice)
	require.NoError(t, err)

	x, y := d.x.mapRows(scale.mixed(twoStages, choice.Mix).standard().apply), oneHot(d.labels, 4)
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
	test := describedSet(r, 3000, 1, -1, 0.5)
	top1, confidence := test.score(t, c)
	test.x = test.x.mapRows(c.Standard.apply)
	_, undoubted := test.score(t, Classifier{Weight: c.Weight, Bias: c.Bias})
	require.InDelta(t, 72, top1, 7)
	require.InDelta(t, top1, undoubted, 12)
	require.InDelta(t, undoubted, confidence, 100*doubted+3)
	require.InDelta(t, top1, *choice.Validated, 15)
}

func TestTaughtExamplesDoNotJudge(t *testing.T) {
	r := rand.New(rand.NewPCG(enginetest.Seed(t), 0))
	const untaught = 120
	x, easy := describedSet(r, 360, 1, -1, 0).in(twoStages), describedSet(r, 360, 1, -1, 3)
	for i := untaught; i < x.Rows; i++ {
		copy(x.Row(i), easy.x.Row(i))
		x.Taught[i] = true
	}
	validated := func() float64 {
		_, choice, err := FitDescribed(t.Context(), openCPU(t), x, 4)
		require.NoError(t, err)
		return *choice.Validated
	}
	require.Less(t, validated(), 45.0, "the others show nothing of their classes")
	for i := 3; i < untaught; i++ {
		x.Taught[i] = true
	}
	require.Greater(t, validated(), 65.0, "three are too few, so all judge")
}

func TestDuplicateRowsAreFitted(t *testing.T) {
	r := rand.New(rand.NewPCG(enginetest.Seed(t), 0))
	d := describedSet(r, 120, 1, -1, 3)
	rows := slices.Repeat(validatedRows(d.labels, nil), 3)
	thrice := described{d.x.Select(rows), pick(d.labels, rows), pick(d.groups, rows)}
	thrice.labels[0] = 1 // and one of them contradicts its twins
	c, _ := thrice.fit(t, 4)
	top1, _ := describedSet(r, 300, 1, -1, 3).score(t, c)
	require.Greater(t, top1, 95.0)
}

func TestRowsThatAreAllAlikeGiveEvenProbabilities(t *testing.T) {
	d := describedSet(rand.New(rand.NewPCG(enginetest.Seed(t), 0)), 48, 1, -1, 3)
	others := d.x
	d.x = d.x.Select(make([]int, d.x.Rows))
	c, _ := d.fit(t, 4)
	probabilities, err := c.Probabilities(others)
	require.NoError(t, err)
	require.InDeltaSlice(t, slices.Repeat([]float32{0.25}, 4*others.Rows), probabilities.Data, 1e-3)
}

func TestBlocksThatDoNotVaryCountForNothing(t *testing.T) {
	r := rand.New(rand.NewPCG(enginetest.Seed(t), 0))
	d := describedSet(r, 120, 1, -1, 3)
	for at := range d.x.Data {
		if block := at % d.x.Cols / blockWidth; block != 1 {
			d.x.Data[at] = 0.1 * float32(block)
		}
	}
	c, _ := d.fit(t, 4)
	top1, _ := describedSet(r, 300, 1, -1, 3).score(t, c)
	require.Greater(t, top1, 95.0)
	require.Zero(t, slices.Max(c.Standard.Gain[2*blockWidth:]))
}

// A stage of one channel has no pairs.
func TestABlockWithNoColumnsChangesNothing(t *testing.T) {
	d := describedSet(rand.New(rand.NewPCG(enginetest.Seed(t), 0)), 60, 1, -1, 1)
	want, _ := d.fit(t, 4)
	blocks := slices.Insert(slices.Clone(twoStages), 2, Block{First: 2 * blockWidth, End: 2 * blockWidth, Kind: Pairs})
	got, _, err := FitDescribed(t.Context(), openCPU(t), d.in(blocks), 4)
	require.NoError(t, err)
	require.Equal(t, want, got)
}

func TestAMixSharesByKindStageAndStream(t *testing.T) {
	blocks := []Block{
		{First: 0, End: 1},
		{First: 1, End: 2, Kind: Change},
		{First: 2, End: 3, Stage: 2, Kind: Pairs},
		{First: 3, End: 4, Stream: 1, Stage: 1},
	}
	shares := Mix{Depth: 2, Stream: 0.5, Whole: 1, Change: 2, Pairs: 4}.shares(blocks)
	require.InDeltaSlice(t, []float64{0.05, 0.1, 0.8, 0.05}, shares, 1e-12)
}

func TestOneGroupAClassTakesTheUsualChoice(t *testing.T) {
	r := rand.New(rand.NewPCG(enginetest.Seed(t), 0))
	c, choice := describedSet(r, 12, 1, -1, 3).fit(t, 5)
	want := unchosen
	want.Backbone, want.Order = 0, 0 // there is none
	require.Equal(t, want, choice)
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

func TestABackboneGetsAShareOnlyIfItHelps(t *testing.T) {
	blocks := slices.Clone(twoStages)
	for i := 2; i < 4; i++ {
		blocks[i].Stream, blocks[i].Stage, blocks[i].Frozen = 1, 0, true
	}
	choose := func(telling int) Choice {
		d := describedSet(rand.New(rand.NewPCG(enginetest.Seed(t), 0)), 120, telling, -1, 2)
		_, choice, err := FitDescribed(t.Context(), openCPU(t), d.in(blocks), 4)
		require.NoError(t, err)
		require.Greater(t, *choice.Validated, 90.0)
		return choice
	}
	require.Zero(t, choose(1).Backbone)
	byLook, byOrder := choose(2), choose(3)
	require.Greater(t, min(byLook.Backbone, byOrder.Backbone), 0.5)
	require.Greater(t, byOrder.Order, byLook.Order)
	blocks[2].Needed = true
	require.Positive(t, choose(1).Backbone, "under an adapter, leaving it out would save nothing")
}

func TestThreeLabelsAClassShowWhatABackboneDeserves(t *testing.T) {
	const classes, width = 12, 400
	blocks := []Block{{First: 0, End: width}, {First: width, End: 2 * width, Stream: 1, Frozen: true}}
	r := rand.New(rand.NewPCG(enginetest.Seed(t), 0))
	share := func(own, frozen float64) float64 {
		d := described{x: NewMatrix(3*classes, 2*width)}
		for i := range d.x.Rows {
			d.labels, d.groups = append(d.labels, i%classes), append(d.groups, fmt.Sprint(i))
			for j := range d.x.Cols {
				v := r.NormFloat64()
				if j%classes == i%classes {
					v += []float64{own, frozen}[j/width]
				}
				d.x.Row(i)[j] = float32(v)
			}
		}
		_, choice, err := FitDescribed(t.Context(), openCPU(t), d.in(blocks), classes)
		require.NoError(t, err)
		return choice.Backbone
	}
	require.Zero(t, share(3, 0))
	require.InDelta(t, 0.5, share(2, 2), 0.31)
	require.Greater(t, share(0, 3), 0.7)
}
