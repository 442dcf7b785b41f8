// The whole demo: make the videos, train a classifier with pretraining and one without, and write a report.

package demo

import (
	"context"
	"fmt"
	"path/filepath"

	"cate/internal/config"
	"cate/internal/dataset"
	"cate/internal/disk"
	"cate/internal/learn"
	"cate/internal/report"
	"cate/internal/work"
)

// The demo's usual size.
const (
	DefaultSteps    = 300
	DefaultPerClass = 40
)

// Options set the demo's size and seed.
type Options struct {
	Steps    int    // of pretraining
	PerClass int    // videos of each action, for training and again for validation
	Seed     uint64 // of training; the videos are the same with any
}

// Result has top-1 accuracies on the held-out videos, in percent, and the paths of what the demo made.
type Result struct {
	Chance    float64 `json:"chance"`
	Untrained float64 `json:"untrained"` // of `cate train --no-pretrain`
	Trained   float64 `json:"trained"`   // of `cate train`

	Videos   int `json:"videos"`   // to train on
	Labelled int `json:"labelled"` // of those
	Test     int `json:"test"`     // held out

	Data   string `json:"data"`  // the list
	Model  string `json:"model"` // the folder of the classifier with pretraining
	Report string `json:"report"`
}

const (
	mostPerClass = 10_000
	videosDir    = "generated"
)

// Run leaves the videos, their list, both runs and the report in dir.
func Run(ctx context.Context, dir string, o Options, w work.Options) (*Result, error) {
	switch {
	case o.PerClass < 1 || o.PerClass > mostPerClass:
		return nil, work.Usagef("--videos must be at least 1 and at most %d, not %d", mostPerClass, o.PerClass)
	case o.Steps < 1 || o.Steps > config.MostSteps:
		return nil, work.Usagef("--steps must be at least 1 and at most %d, not %d", config.MostSteps, o.Steps)
	}
	r := &Result{
		Chance: 100 / float64(len(actions)), Videos: o.PerClass * len(actions),
		Data: filepath.Join(dir, "labels.csv"), Model: filepath.Join(dir, "run"),
		Report: filepath.Join(dir, "report.html"),
	}
	if err := disk.CheckTogether(report.Output(r.Report, w), output(r.Data, w)); err != nil {
		return nil, err
	}
	if err := place(ctx, filepath.Join(dir, videosDir), o.PerClass, w); err != nil {
		return nil, err
	}
	if err := output(r.Data, w).Write(disk.Bytes(list(videosDir, o.PerClass))); err != nil {
		return nil, err
	}
	set, err := dataset.Load(ctx, r.Data, dataset.LoadOptions{}, w)
	if err != nil {
		return nil, err
	}
	control := filepath.Join(dir, "no-pretraining")
	untrained, err := learn.Run(ctx, set, control, o.learning(true), w)
	if err != nil {
		return nil, err
	}
	trained, err := learn.Run(ctx, set, r.Model, o.learning(false), w)
	if err != nil {
		return nil, err
	}
	r.Untrained, r.Trained, r.Labelled, r.Test = *untrained.Top1, *trained.Top1, trained.Train, trained.Test
	return r, report.Write(ctx, []string{control, r.Model}, r.Report, report.Options{
		Title: "Eight actions that differ by order and direction",
		Summary: fmt.Sprintf("Both classifiers learnt from %d labels. One encoder has random weights; "+
			"the other was pretrained on %d videos, without their labels.", r.Labelled, r.Videos),
	}, w)
}

func (o Options) learning(noPretrain bool) learn.Options {
	options := learn.Options{Init: learn.NoInit, NoPretrain: noPretrain}
	options.Train.Configure = func(s *config.Settings) error {
		s.Steps, s.Epochs, s.Seed = o.Steps, 0, o.Seed
		return nil
	}
	return options
}
