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

// Choose gives what cross-validation chooses for the task's classifier on the first split. It looks at no held-out
// video. It gives nil if the classifier would take mean features, which leave nothing to choose.
func (e *Evaluator) Choose(ctx context.Context) (*measure.Choice, error) {
	j, err := e.newJob(Linear, Options{OneSplit: true})
	if err != nil {
		return nil, err
	}
	trials, err := j.trials(ctx)
	if err == nil {
		err = j.chooseReadout(trials)
	}
	if err != nil || j.Readout != Grid {
		return nil, err
	}
	table := j.table(j.view())
	if _, err := table.Add(ctx, trials[0].Train); err != nil {
		return nil, err
	}
	train := table.Examples(trials[0].Train).Described(e.Model.Taught)
	_, choice, err := measure.FitDescribed(ctx, e.Model.Device, train, len(trials[0].Set.Classes))
	return &choice, err
}

// trainLinear is the paper's protocol, which fits the classifier to augmented clips.
var trainLinear = supervised{task: train.LinearProtocol, rate: 0.16, batch: 256}.run
