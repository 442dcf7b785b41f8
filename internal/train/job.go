// From a caller's plan to a job that the loop can run.

package train

import (
	"errors"

	"cate/internal/augment"
	"cate/internal/config"
	"cate/internal/dataset"
	"cate/internal/engine"
	"cate/internal/loader"
	"cate/internal/model"
	"cate/internal/work"
)

// Options are the user's choices for any kind of training.
type Options struct {
	Configure       func(*config.Settings) error // changes the settings, after the preset
	MicroBatch      int                          // videos on each device at once; 0 is as many as fit
	CheckpointEvery int                          // steps; 0 is every five minutes
	Keep            int                          // checkpoints; 0 is three
	NoCache         bool                         // decode at every step, even if the set fits in memory
}

// Request starts a request for the settings of a run on items.
func (o Options) Request(items []dataset.Item, w work.Options) config.Request {
	return config.Request{
		Configure: o.Configure, MicroBatch: o.MicroBatch, Ranks: w.Ranks(), FPS: loader.DefaultFPS(items),
	}
}

// Plan is what to train.
type Plan struct {
	Options  Options
	Settings config.Settings // from config.Resolve
	NewTask  TaskBuilder
	Classes  int                    // of the set
	Custom   []augment.Augmentation // beyond the built-in ones
	Init     *model.File            // to start from, or nil
	Facts    model.Facts            // for the model file

	FirstFrames bool // show each video's first frame alone
	DoubleClip  bool // the finished model takes clips of twice the frames that it was trained on

	fullSize bool // as in loader.Options
}

// Job is a plan on a device, with its videos.
type Job struct {
	Plan
	Work      work.Options
	Device    *engine.Device
	Pipeline  *augment.Pipeline
	Task      Task
	Instances []loader.Instance

	patches *patchStore // nil unless the encoder is an adapter
}

// NewJob checks a plan. It involves no other process. The job must be settled before it runs.
func NewJob(d *engine.Device, p Plan, items []dataset.Item, w work.Options) (*Job, error) {
	if min(p.Options.CheckpointEvery, p.Options.Keep) < 0 {
		return nil, work.Usage(errors.New("checkpoint-every and keep cannot be negative"))
	}
	if _, err := model.ArchitectureOf(p.Settings.Encoder); err != nil {
		return nil, work.Usage(err)
	}
	job := &Job{Plan: p, Work: w, Device: d}
	var err error
	if job.Pipeline, err = augment.New(p.Settings, p.Custom...); err != nil {
		return nil, work.Usage(err)
	}
	if job.Task, err = p.NewTask(p.Settings, job.Pipeline, p.Classes); err != nil {
		return nil, work.Usage(err)
	}
	if p.FirstFrames {
		job.Instances = loader.FirstFrames(items)
	} else {
		job.Instances = loader.Instances(items, p.Settings.Clip)
	}
	if p.Settings.Adapts() {
		if job.patches, err = job.newPatchStore(); err != nil {
			return nil, work.Usage(err)
		}
	}
	if p.Init != nil {
		job.Facts.Seen, job.Facts.Taught = p.Init.Seen, p.Init.Taught
	}
	if job.Task.Norm != model.Frozen {
		job.Facts.Seen = job.Facts.Seen.With(items)
		if len(p.Facts.Classes) > 0 {
			job.Facts.Taught = job.Facts.Taught.With(items)
		}
	}
	return job, nil
}
