// What pretraining and supervised training share: from options to a job, and the job to a model.

package cate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"strings"

	"cate/internal/augment"
	"cate/internal/config"
	"cate/internal/dataset"
	"cate/internal/engine"
	"cate/internal/loader"
	"cate/internal/model"
	"cate/internal/train"
)

// TrainOptions apply to every kind of training.
type TrainOptions struct {
	// Configure may change the settings, after the preset and before anything is checked.
	Configure func(*Settings) error

	MicroBatch      int  // videos on each device at once; 0 is as many as fit
	CheckpointEvery int  // steps; 0 is every five minutes
	Keep            int  // checkpoints; 0 is three
	NoCache         bool // decode at every step, even if the set fits in memory
}

// Trained is the outcome of a run.
type Trained struct {
	Model    string   `json:"model"` // the file's path
	Videos   int      `json:"videos"`
	Skipped  int      `json:"skipped"` // files that could not be used, from the start or on the way
	Last     Metrics  `json:"last"`
	Choice   *Choice  `json:"choice,omitempty"` // if Encode was "auto"
	Settings Settings `json:"-"`

	file *model.File
}

// training is a run before its settings are known.
type training struct {
	Options
	TrainOptions
	data       *Data
	items      []dataset.Item
	instances  func([]dataset.Item, config.Clip) []loader.Instance
	custom     []augment.Augmentation
	init       *model.File // or nil
	facts      model.Facts
	testLength int // as in train.Job

	choosesEncodings bool    // whether Encode may be "auto"
	choice           *Choice // once it is made

	// base gives the settings that Configure starts from. begun is those of the run so far, or nil.
	base func(d *engine.Device, begun *Settings) (Settings, error)
	task func(Settings, *augment.Pipeline) (train.Task, error)
}

func (t *training) run(ctx context.Context, d *engine.Device, dir string) (*Trained, error) {
	run, err := train.OpenRun(dir, d.World.Rank() == 0)
	if err == nil {
		defer run.Close()
	}
	if err := engine.Together(d.World, err); err != nil {
		return nil, err
	}
	var begun *Settings
	if run.HasProgress() {
		begun = &run.Stored.Settings
		t.items, err = run.Reconcile(t.roster(), func(message string) { t.notify("%s", message) })
	}
	if err := engine.Together(d.World, err); err != nil {
		return nil, err
	}
	if t.choosesEncodings {
		if err := t.settleEncodings(ctx, d, dir, begun); err != nil {
			return nil, err
		}
	}
	job, err := t.job(d, begun)
	if err := engine.Together(d.World, err); err != nil {
		return nil, err
	}
	if err := t.begin(&job, run, begun); err != nil {
		return nil, err
	}

	result := &Trained{Model: filepath.Join(dir, model.FileName), Videos: len(t.items), Choice: t.choice, Settings: job.Settings}
	result.Skipped = t.data.skipped()
	job.OnProblem = func(p Problem) {
		if t.report(p); p.Skipped {
			result.Skipped++
		}
	}
	if run.IsFinished() {
		t.notify("%s is already finished", dir)
		result.file, err = run.Model(t.testLength)
	} else {
		s, learning := job.Settings, fmt.Sprintf("%d classes", len(t.facts.Classes))
		if len(t.facts.Classes) == 0 {
			learning = "encoding " + cmp.Or(strings.Join(s.Encode, " and "), "nothing")
		}
		t.notify("%s: %d videos, %d steps of %d (%d at once), %s, on %s in %s", job.Task.Name, len(t.items), s.Steps, s.Batch,
			s.NormGroup/d.World.Size(), learning, d.Name, d.Precision())
		result.file, err = train.Train(ctx, job, run)
	}
	if err != nil {
		return nil, err
	}
	if all, _ := train.ReadMetrics(dir); len(all) > 0 { // the model is there, whatever has become of these
		result.Last = all[len(all)-1]
	}
	return result, nil
}

func (t *training) roster() train.Roster {
	return train.Roster{Set: t.data.set, Items: t.items, Labelled: len(t.facts.Classes) > 0}
}

// job applies and checks the settings. It involves no other process.
func (t *training) job(d *engine.Device, begun *Settings) (job train.Job, err error) {
	job = train.Job{
		Device: d, Facts: t.facts, TestLength: t.testLength, Workers: t.Workers, CheckpointEvery: t.CheckpointEvery, Keep: cmp.Or(t.Keep, 3),
		Notify: func(message string) { t.notify("%s", message) },
	}
	if !t.NoCache {
		job.CacheBytes = d.CacheBytes()
	}
	if job.Settings, err = t.settings(d, begun); err != nil {
		return job, Usage(err)
	}
	if job.Pipeline, err = augment.New(job.Settings, t.custom...); err != nil {
		return job, Usage(err)
	}
	if job.Task, err = t.task(job.Settings, job.Pipeline); err != nil {
		return job, Usage(err)
	}
	stage := job.Task.Name
	job.OnStep = func(m Metrics) { t.progress(Progress{stage, m.Step, m.Steps, &m}) }
	job.Instances = t.instances(t.items, job.Settings.Clip)
	if t.init != nil {
		job.Init = engine.Merge(model.Part("encoder", t.init.Weights), model.Part("head", t.init.Weights))
		job.Facts.Seen = t.init.Seen
	}
	if job.Task.Norm != model.Frozen {
		job.Facts.Seen = job.Facts.Seen.With(t.items)
	}
	return job, nil
}

func (t *training) settings(d *engine.Device, begun *Settings) (Settings, error) {
	if min(t.MicroBatch, t.CheckpointEvery, t.Keep, t.Workers) < 0 {
		return Settings{}, errors.New("micro-batch, checkpoint-every, keep and workers cannot be negative")
	}
	s, err := t.base(d, begun)
	if s = s.Clone(); err == nil && t.Configure != nil {
		err = t.Configure(&s)
	}
	if err != nil {
		return s, err
	}
	if t.MicroBatch > 0 {
		s.NormGroup = min(t.MicroBatch*d.World.Size(), s.Batch)
	}
	if s.FPS == 0 {
		s.FPS = loader.MedianFPS(t.items)
	}
	if t.init != nil && !reflect.DeepEqual(s.Encoder, t.init.Settings.Encoder) {
		theirs := s
		theirs.Encoder = t.init.Settings.Encoder
		return s, fmt.Errorf("the model to start from has another %s", strings.Join(config.Differences(theirs, s), ", "))
	}
	return s, s.Check()
}

// begin settles the job with the other processes, and makes sure that it is the run's.
func (t *training) begin(job *train.Job, run *train.Run, begun *Settings) error {
	world := job.Device.World
	m := &train.Manifest{Task: job.Task.Name, Videos: dataset.Fingerprint(t.items), Labels: t.labels(), Origin: t.facts.Origin}
	m.Data, _ = filepath.Abs(t.data.set.Source())
	if t.init != nil {
		m.Init = t.init.ID()
	} else if begun != nil { // like any other flag, it need not be given again
		m.Init = run.Stored.Init
	}
	m.Settings = job.Settings
	if err := m.Agree(world); err != nil {
		return err
	}
	if err := engine.Agree(world, "precision", job.Device.Precision()); err != nil {
		return err
	}
	if err := engine.Together(world, job.Settle(begun)); err != nil {
		return err
	}
	m.Settings = job.Settings
	task, err := t.task(job.Settings, job.Pipeline) // again, since the batch may have shrunk
	if job.Task = task; err == nil {
		err = run.Begin(m, t.roster())
	}
	return engine.Together(world, err)
}
