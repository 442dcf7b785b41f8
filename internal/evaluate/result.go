// What an evaluation finds.

package evaluate

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"cate/internal/encoder"
	"cate/internal/measure"
)

// Result is the outcome of a task, or of one of its trials. Accuracies, precisions and recalls are percentages.
// cate.Evaluation documents each field.
type Result struct {
	Task     string `json:"task,omitempty"`
	Protocol string `json:"protocol,omitempty"`
	Data     string `json:"data,omitempty"`
	Name     string `json:"name,omitempty"`
	Split    string `json:"split"`
	Shots    int    `json:"shots,omitempty"`
	Windows  int    `json:"windows,omitempty"`
	Readout  string `json:"readout,omitempty"`

	Fit *measure.Choice `json:"fit,omitempty"`

	Top1      *float64           `json:"top1,omitempty"`
	Top5      *float64           `json:"top5,omitempty"`
	Spread    *float64           `json:"spread,omitempty"`
	Commonest *float64           `json:"commonest,omitempty"`
	MeanClass *float64           `json:"mean_class,omitempty"`
	Interval  *[2]float64        `json:"interval,omitempty"`
	Recall    map[string]float64 `json:"recall,omitempty"`

	Equivariance []Equivariance `json:"equivariance,omitempty"`
	MatchBatch   int            `json:"match_batch,omitempty"`

	Train      int `json:"train"`
	Test       int `json:"test"`
	Unscored   int `json:"unscored"`
	Unlabelled int `json:"unlabelled"`
	Skipped    int `json:"skipped"`

	Model string   `json:"model,omitempty"`
	Notes []string `json:"notes,omitempty"`

	Classes          []string  `json:"classes,omitempty"`
	AveragePrecision []float64 `json:"average_precision,omitempty"`
	Confusion        [][]int   `json:"confusion,omitempty"`

	Parts []Result `json:"parts,omitempty"`

	right map[string]bool // by the path of each video that Score scored
}

// Against counts the videos that only this result has right, and those that only the other has.
func (r *Result) Against(other *Result) (wins, losses int) {
	for path, right := range r.right {
		switch theirs, scored := other.right[path]; {
		case scored && right && !theirs:
			wins++
		case theirs && !right:
			losses++
		}
	}
	return wins, losses
}

// Score fills in the figures of a classifier for the result's classes.
func (r *Result) Score(c measure.Classifier, test encoder.Examples) error {
	if test.Rows == 0 {
		return errors.New("none of the videos to score on could be read")
	}
	probabilities, err := c.Probabilities(test.Matrix)
	if err != nil {
		return err
	}
	m, err := measure.Score(probabilities, test.Labels)
	if err != nil {
		return err
	}
	r.setMetrics(m)
	r.MeanClass, r.Commonest = &m.MeanClass, new(measure.CommonestShare(test.Labels))
	r.Interval = new(measure.Interval(m.Right, test.Groups()))
	r.right = map[string]bool{}
	for i, it := range test.Items {
		r.right[it.Path] = m.Right[i]
	}
	return nil
}

func (r *Result) setMetrics(m measure.Metrics) {
	r.Top1, r.AveragePrecision, r.Confusion = &m.Top1, m.AveragePrecision, m.Confusion
	if len(r.Classes) > 5 {
		r.Top5 = &m.Top5
	}
}

func (r *Result) metrics() measure.Metrics {
	m := measure.Metrics{Top1: *r.Top1, AveragePrecision: r.AveragePrecision, Confusion: r.Confusion}
	if r.Top5 != nil {
		m.Top5 = *r.Top5
	}
	return m
}

// combine takes the mean of several classifiers' figures: for dSprites' location, the geometric mean of x and y.
func combine(parts []Result, location bool) Result {
	if len(parts) == 1 {
		return parts[0]
	}
	all := Result{Split: parts[0].Split, Classes: parts[0].Classes, Parts: parts}
	var each []measure.Metrics
	var top1 []float64
	for i, p := range parts {
		all.Train, all.Test = max(all.Train, p.Train), max(all.Test, p.Test)
		all.Unscored, all.Unlabelled = max(all.Unscored, p.Unscored), max(all.Unlabelled, p.Unlabelled)
		each = append(each, p.metrics())
		top1 = append(top1, *p.Top1)
		parts[i].Classes = nil // the whole has them
	}
	mean := measure.Mean(each)
	if location {
		all.Name = "location"
		mean.Top1, mean.Top5 = math.Sqrt(each[0].Top1*each[1].Top1), math.Sqrt(each[0].Top5*each[1].Top5)
	} else {
		_, spread := measure.MeanSpread(top1)
		all.Spread = &spread
	}
	all.setMetrics(mean)
	average := func(figure func(Result) float64) float64 {
		values := make([]float64, len(parts))
		for i, p := range parts {
			values[i] = figure(p)
		}
		if location {
			return stat.GeometricMean(values, nil)
		}
		return stat.Mean(values, nil)
	}
	if !slices.ContainsFunc(parts, func(p Result) bool { return p.Interval == nil }) { // as Score gives them
		all.MeanClass = new(average(func(p Result) float64 { return *p.MeanClass }))
		all.Commonest = new(average(func(p Result) float64 { return *p.Commonest }))
		all.Interval = &[2]float64{
			average(func(p Result) float64 { return p.Interval[0] }),
			average(func(p Result) float64 { return p.Interval[1] }),
		}
	}
	return all
}
