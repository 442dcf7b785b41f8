package measure

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"

	"cate/internal/engine/enginetest"
)

// sized has so many examples of each class, each a group of its own. A class raises its own columns by signal.
func sized(r *rand.Rand, signal float64, counts ...int) (d described) {
	d.x = EmptyMatrix(0, 4*blockWidth)
	row := make([]float32, d.x.Cols)
	for class, count := range counts {
		for range count {
			for j := range row {
				row[j] = float32(r.NormFloat64())
				if j%max(len(counts), 4) == class {
					row[j] += float32(signal)
				}
			}
			d.x.Append(row)
			d.labels, d.groups = append(d.labels, class), append(d.groups, fmt.Sprint(d.x.Rows))
		}
	}
	return d
}

// strangers are so many points around the examples' centre, in directions that favour no class.
func strangers(r *rand.Rand, c Classifier, count int, distance float64) described {
	d := described{x: EmptyMatrix(count, c.Weight.Cols), labels: make([]int, count)}
	for range count {
		row := slices.Clone(c.Standard.Centre)
		for j := range row {
			row[j] += float32(distance * r.NormFloat64())
		}
		d.x.Append(row)
	}
	return d
}

func TestAStrangerGetsNoConfidentLabel(t *testing.T) {
	r := rand.New(rand.NewPCG(enginetest.Seed(t), 0))
	for _, counts := range [][]int{{100, 100}, {50, 50, 50, 50}, {120, 40, 40, 20}, slices.Repeat([]int{20}, 10)} {
		c, _ := sized(r, 3, counts...).fit(t, len(counts))
		top1, confidence := sized(r, 3, counts...).score(t, c)
		require.Greater(t, top1, 98.0, counts)
		require.Greater(t, confidence, 87.0, counts)
		for _, distance := range []float64{0, 10, 1e6} {
			_, confidence := strangers(r, c, 200, distance).score(t, c)
			require.Less(t, confidence, 100/float64(len(counts))+12, "%v, at %v", counts, distance)
		}
	}
}

// No linear score can tell a very common class from the centre, so a stranger may get up to that class's share.
func TestAVeryCommonClassIsNotTakenForStrangers(t *testing.T) {
	r := rand.New(rand.NewPCG(enginetest.Seed(t), 0))
	for _, set := range []struct {
		signal float64
		counts []int
	}{
		{3, []int{285, 15}},
		{0, []int{285, 15}},
		{3, []int{240, 15, 15, 15, 15}},
		{0, []int{240, 15, 15, 15, 15}},
		{3, append([]int{2000}, slices.Repeat([]int{12}, 19)...)}, // whose shares are others in validation
	} {
		d := sized(r, set.signal, set.counts...)
		c, _ := d.fit(t, len(set.counts))
		top1, confidence := sized(r, set.signal, set.counts...).score(t, c)
		require.InDelta(t, top1, confidence, 20, set)
		_, confidence = strangers(r, c, 200, 100).score(t, c)
		require.Less(t, confidence, percent(set.counts[0], d.x.Rows), set)
	}
}

func TestDoubtTakesLittleFromTheClassesOwnVideos(t *testing.T) {
	r := rand.New(rand.NewPCG(enginetest.Seed(t), 0))
	for _, counts := range [][]int{{100, 100}, {190, 10}, {170, 10, 10, 10}} {
		for _, signal := range []float64{0, 0.3, 1} {
			labels := sized(r, 0, counts...).labels
			p, scores := priorsOf(labels, len(counts)), make([][]float64, len(labels))
			for i, label := range labels {
				for _, prior := range p {
					scores[i] = append(scores[i], (1-signal)*prior+0.1*r.NormFloat64())
				}
				scores[i][label] += signal
			}
			c, _ := calibrate(scores, labels, p)
			taken := 0.0
			for _, row := range scores {
				logits := floats.AddScaledTo(make([]float64, len(p)), c.offsets(p), c.sharpness, row)
				best := math.Exp(floats.Max(logits) - floats.LogSumExp(logits))
				taken += (best - 1/float64(len(p))) / (1 + math.Exp(floats.Max(logits)))
			}
			require.Less(t, taken/float64(len(scores)), doubted+1e-9, "%v, with a signal of %v", counts, signal)
		}
	}
}

func TestWithNoEvidenceTheLogitsAreThePriors(t *testing.T) {
	p, c := priorsOf([]int{0, 0, 0, 0, 0, 1, 1, 2}, 3), calibration{sharpness: 7, usual: 0.2, commonest: 0.625}
	logits := floats.AddScaledTo(make([]float64, 3), c.offsets(p), c.sharpness, p)
	require.InDeltaSlice(t, []float64{-1.4, -1.4 + math.Log(0.4), -1.4 + math.Log(0.2)}, logits, 1e-12)
}

func TestDoubtKeepsTheOrderOfClassesAndASumOfOne(t *testing.T) {
	r := rand.New(rand.NewPCG(enginetest.Seed(t), 0))
	const classes = 6 // of which the last has no example
	c, _ := sized(r, 1, 60, 30, 20, 10, 5).fit(t, classes)
	x := sized(r, 1, 20, 20, 20, 20, 20).x
	for far := range slices.Chunk(strangers(r, c, 100, 30).x.Data, x.Cols) {
		x.Append(far)
	}
	sure, err := Classifier{Weight: c.Weight, Bias: c.Bias}.Probabilities(x.mapRows(c.Standard.apply))
	require.NoError(t, err)
	for _, lower := range []float32{0, 200} {
		for k := range c.Bias {
			c.Bias[k] -= lower
		}
		got, err := c.Probabilities(x)
		require.NoError(t, err)
		for i := range x.Rows {
			row, plain := dense(got).RawRowView(i), dense(sure).RawRowView(i)
			require.InDelta(t, 1, floats.Sum(row), 1e-5)
			require.Less(t, row[classes-1], floats.Max(row))
			for at := range classes * classes {
				if a, b := at/classes, at%classes; plain[a] > plain[b]+1e-3 {
					require.Greater(t, row[a], row[b])
				}
			}
		}
	}
}
