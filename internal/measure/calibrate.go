// This file turns the scores of a least-squares classifier into probabilities, judged on examples that it had not seen.

package measure

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// A calibration makes logits of scores. The highest logit is also the log-odds that a video is like any class at all.
type calibration struct {
	sharpness float64
	// usual is the evidence, a score less its prior, at which those odds are even.
	usual float64
}

// uncalibrated is a guess, for when there is nothing to judge by.
var uncalibrated = calibration{sharpness: 8}

const (
	// doubted is the share of a class's own videos that may be taken for unlike any class.
	doubted = 0.1
	// ample is the share of the most evidence possible that is always enough, however easy the classes are.
	ample = 0.5
)

// calibrate also gives the scores' top-1.
func calibrate(scores [][]float64, labels []int, p priors) (c calibration, top1 float64) {
	c.sharpness = sharpness(scores, labels, p)
	right, logits, offsets := 0, make([]float64, len(p)), p.offsets(c.sharpness)
	evidence := make([]float64, len(labels))
	for i, label := range labels {
		floats.AddScaledTo(logits, offsets, c.sharpness, scores[i])
		if floats.MaxIdx(logits) == label {
			right++
		}
		evidence[i] = (floats.Max(logits) - p.level()) / c.sharpness
	}
	slices.Sort(evidence)
	c.usual = min(stat.Quantile(doubted, stat.Empirical, evidence, nil), ample*(1-math.Exp(p.level())))
	return c, percent(right, len(labels))
}

// offsets are added to sharpness·score.
func (c calibration) offsets(p priors) []float64 {
	offsets := p.offsets(c.sharpness)
	floats.AddConst(-p.level()-c.sharpness*c.usual, offsets)
	return offsets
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

// level is the highest logit of a video for which there is no evidence.
func (p priors) level() float64 { return math.Log(floats.Max(p)) }

// sharpness is the factor that gives the scores their least cross-entropy. As in Platt's scaling, the labels are
// doubted a little, so that scores which are all right do not become certainties.
func sharpness(scores [][]float64, labels []int, p priors) (best float64) {
	const least, most, ratio = 0.5, 200, 1.05
	doubt, lowest := 1/float64(len(labels)+2), math.Inf(1)
	logits := make([]float64, len(p))
	for factor := least; factor < most; factor *= ratio {
		loss, offsets := 0.0, p.offsets(factor)
		for i, label := range labels {
			floats.AddScaledTo(logits, offsets, factor, scores[i])
			loss += floats.LogSumExp(logits) - (1-doubt)*logits[label] - doubt*stat.Mean(logits, nil)
		}
		if loss < lowest {
			best, lowest = factor, loss
		}
	}
	return best
}
