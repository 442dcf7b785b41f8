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
	// commonest is the greatest prior among the examples that these were found on.
	commonest float64
}

// uncalibrated is a guess, for when there is nothing to judge by.
var uncalibrated = calibration{sharpness: 8, commonest: 0.5}

const (
	// doubted is the share of a class's own videos that may be taken for unlike any class. It is also the most
	// probability that doubt may take from their labels, on average.
	doubted = 0.1
	// ample is the share of the most evidence possible that is always enough, however easy the classes are.
	ample = 0.5
)

// calibrate also gives the scores' top-1.
func calibrate(scores [][]float64, labels []int, p priors) (c calibration, top1 float64) {
	c.sharpness, c.commonest = sharpness(scores, labels, p), floats.Max(p)
	right, logits, offsets := 0, make([]float64, len(p)), p.offsets(c.sharpness)
	evidence, leads := make([]float64, len(labels)), make([]float64, len(labels))
	for i, label := range labels {
		floats.AddScaledTo(logits, offsets, c.sharpness, scores[i])
		if floats.MaxIdx(logits) == label {
			right++
		}
		evidence[i] = (floats.Max(logits) - p.level()) / c.sharpness
		leads[i] = math.Exp(floats.Max(logits)-floats.LogSumExp(logits)) - 1/float64(len(p))
	}
	low := stat.Quantile(doubted, stat.Empirical, slices.Sorted(slices.Values(evidence)), nil)
	c.usual = min(low, ample*(1-c.commonest))
	// A very common class leaves little room for evidence, so all its videos would be near even odds.
	const step = 0.02 // of a logit
	for c.cost(evidence, leads) > doubted {
		c.usual -= step / c.sharpness
	}
	return c, percent(right, len(labels))
}

// cost is the mean probability that doubt takes from labels, given how far each is above an even share without it.
func (c calibration) cost(evidence, leads []float64) (mean float64) {
	for i, lead := range leads {
		mean += lead / (1 + math.Exp(c.sharpness*(evidence[i]-c.usual))) / float64(len(leads))
	}
	return mean
}

// offsets are added to sharpness·score. Validation thins a common class more than rare ones. Where its prior in p is
// greater, it has so much less room for evidence, and so much less is asked.
func (c calibration) offsets(p priors) []float64 {
	offsets, usual := p.offsets(c.sharpness), c.usual-max(floats.Max(p)-c.commonest, 0)
	floats.AddConst(-p.level()-c.sharpness*usual, offsets)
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
