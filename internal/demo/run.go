// The whole demo: make the videos, pretrain, compare with an untrained encoder, and write a report.

package demo

import (
	"context"
	"path/filepath"

	"cate/internal/config"
	"cate/internal/dataset"
	"cate/internal/encoder"
	"cate/internal/evaluate"
	"cate/internal/pretrain"
	"cate/internal/report"
	"cate/internal/work"
)

// Options set the demo's size.
type Options struct {
	Steps    int // of pretraining
	PerClass int // videos of each action, for training and again for validation
}

// Result has linear top-1 accuracies, in percent, and the path of the report.
type Result struct {
	Chance        float64 `json:"chance"`
	Untrained     float64 `json:"untrained"` // with the mean read-out
	Trained       float64 `json:"trained"`
	UntrainedGrid float64 `json:"untrained_grid"`
	TrainedGrid   float64 `json:"trained_grid"`
	Report        string  `json:"report"`
}

const mostPerClass = 10_000

// Run leaves the videos, both runs and the report in dir.
func Run(ctx context.Context, dir string, o Options, w work.Options) (*Result, error) {
	if o.PerClass < 1 || o.PerClass > mostPerClass {
		return nil, work.Usagef("--videos must be at least 1 and at most %d, not %d", mostPerClass, o.PerClass)
	}
	s := config.Fast()
	s.Stride, s.Steps = 2, o.Steps
	if err := s.Check(); err != nil {
		return nil, work.Usage(err)
	}
	page := filepath.Join(dir, "report.html")
	if err := report.Output(page, w).Check(); err != nil {
		return nil, err
	}
	videos := filepath.Join(dir, "generated")
	if err := place(ctx, videos, o.PerClass, w); err != nil {
		return nil, err
	}
	set, err := dataset.Load(ctx, videos, dataset.LoadOptions{}, w)
	if err != nil {
		return nil, err
	}
	r := &Result{Chance: 100 / float64(len(set.Classes)), Report: page}
	untrained, trained := filepath.Join(dir, "untrained"), filepath.Join(dir, "trained")
	r.Untrained, r.UntrainedGrid, err = top1(ctx, set, untrained, pretrain.Untrained(s), w)
	if err != nil {
		return nil, err
	}
	if r.Trained, r.TrainedGrid, err = top1(ctx, set, trained, s, w); err != nil {
		return nil, err
	}
	return r, report.Write(ctx, []string{untrained, trained}, r.Report, report.Options{
		Title: "Eight actions that differ by direction alone",
		Summary: "No single frame tells these actions apart. One encoder has random weights; " +
			"the other was pretrained on the training videos, without their labels.",
	}, w)
}

// top1 pretrains in the folder run, and scores a linear classifier with each read-out.
func top1(
	ctx context.Context, set *dataset.Set, run string, s config.Settings, w work.Options,
) (mean, grid float64, err error) {
	if _, err := pretrain.Run(ctx, set, run, pretrain.Options{Settings: &s}, w); err != nil {
		return 0, 0, err
	}
	m, err := encoder.Open(run, w)
	if err != nil {
		return 0, 0, err
	}
	defer m.Close()
	e := evaluate.New(m, set)
	averaged, err := e.Run(ctx, evaluate.Linear, evaluate.Options{Readout: evaluate.Mean})
	if err != nil {
		return 0, 0, err
	}
	placed, err := e.Run(ctx, evaluate.Linear, evaluate.Options{})
	if err != nil {
		return 0, 0, err
	}
	return *averaged.Top1, *placed.Top1, averaged.Save(run) // the report works out the other for itself
}
