// The linear probe: a classifier on the frozen encoder.

package evaluate

import (
	"context"

	"cate/internal/encoder"
	"cate/internal/measure"
	"cate/internal/model"
	"cate/internal/train"
)

// Linear is the task's name.
const Linear = "linear"

func init() {
	Register(Task{
		Name: Linear, About: "a linear classifier on the frozen encoder", Place: 10,
		Cached: probe, Trained: trainLinear, AllSplits: true, Saves: true, Describes: true,
	})
}

// probe fits and scores a classifier for each trial, and saves the first.
func probe(ctx context.Context, j *Job, trials []Trial) ([]Result, error) {
	table, err := j.Embed(ctx, trials...)
	if err != nil {
		return nil, err
	}
	parts := make([]Result, len(trials))
	for i, t := range trials {
		train, test := table.Examples(t.Train), table.Examples(t.Test)
		parts[i] = t.Result(train.Rows, test.Rows)
		classifier, err := j.fitAndScore(ctx, &parts[i], train, test)
		if err == nil && i == 0 {
			facts := j.facts(t.Set.Classes)
			if train.Blocks != nil {
				facts.Readout = &model.Readout{Windows: j.Windows, Ticks: table.MedianTicks(train.Items)}
			}
			err = j.save(j.Model.WithClassifier(classifier, facts))
		}
		if err != nil {
			return nil, err
		}
	}
	return parts, nil
}

func (j *Job) fitAndScore(
	ctx context.Context, r *Result, train, test encoder.Examples,
) (c measure.Classifier, err error) {
	progress, device, classes := j.Model.Work.Stage("fitting"), j.Model.Device, len(r.Classes)
	if train.Blocks == nil {
		c, err = measure.FitProbe(ctx, device, train.Matrix, train.Labels, classes, progress)
	} else {
		progress(0, 1)
		r.Fit = &measure.Choice{}
		c, *r.Fit, err = measure.FitDescribed(ctx, device, train.Described(j.Model.Taught), classes)
		progress(1, 1)
	}
	if err != nil {
		return c, err
	}
	return c, r.Score(c, test)
}

// trainLinear is the paper's protocol, which fits the classifier to augmented clips.
var trainLinear = supervised{task: train.LinearProtocol, rate: 0.16, batch: 256}.run
