// A job in a run folder: beginning it, resuming it, or finding it finished.

package train

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"cate/internal/config"
	"cate/internal/dataset"
	"cate/internal/engine"
	"cate/internal/loader"
	"cate/internal/model"
	"cate/internal/rundir"
	"cate/internal/work"
)

// Run is a run folder that is ready to train in. Every process must make the same calls.
type Run struct {
	rundir.Roster                  // the run's own videos, if it has begun
	Begun         *config.Settings // those that the run has trained with so far, or nil

	folder *rundir.Folder
	device *engine.Device
	work   work.Options
}

// Result is the outcome of a run.
type Result struct {
	Model   string       `json:"model"` // the file's path
	Videos  int          `json:"videos"`
	Skipped int          `json:"skipped"` // files that could not be used, from the start or on the way
	Last    work.Metrics `json:"last"`

	Settings config.Settings `json:"-"` // as settled
	File     *model.File     `json:"-"`
}

// Open claims the folder dir for a run on the roster's videos.
func Open(d *engine.Device, dir string, roster rundir.Roster, w work.Options) (*Run, error) {
	folder, err := rundir.Open(dir, w.IsFirst())
	r := &Run{Roster: roster, folder: folder, device: d, work: w}
	if err == nil && folder.HasProgress() {
		r.Begun = &folder.Stored.Settings
		r.Items, err = folder.Reconcile(roster, w.Say)
	}
	if err := engine.Together(d.World, err); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// Close lets other processes have the folder.
func (r *Run) Close() {
	if r.folder != nil {
		r.folder.Close()
	}
}

// Request starts a request for the run's settings. A run that has begun keeps its clock.
func (r *Run) Request(o Options) config.Request {
	request := o.Request(r.Items, r.work)
	if r.Begun != nil {
		request.FPS = r.Begun.FPS
	}
	return request
}

// isOld reports whether the run was begun in a folder of version 1 or 2. It then reads videos as it did at first.
func (r *Run) isOld() bool { return r.Begun != nil && r.folder.Stored.Version < 3 }

// Train carries out a plan, or what is left of it. When ctx ends on any process, all of them stop at the same step,
// with a checkpoint.
func (r *Run) Train(ctx context.Context, p Plan) (*Result, error) {
	p.Classes = len(r.Set.Classes)
	if r.Labelled { // a classifier that learns from square crops must be shown one
		p.Facts.Reading = loader.Reading{Central: p.Settings.Aspect == config.AspectPixels, Literal: r.isOld()}
	}
	p.fullSize = r.isOld()
	job, err := NewJob(r.device, p, r.Items, r.work)
	if p.Settings.Backbone != nil && p.Init == nil && r.Begun == nil {
		err = work.Usagef("the settings have a backbone, but not its weights: give the --init that they came from")
	}
	if err := engine.Together(r.device.World, err); err != nil {
		return nil, err
	}
	if err := r.begin(job); err != nil {
		return nil, err
	}
	dir := r.folder.Dir
	result := &Result{Model: rundir.ModelPath(dir), Videos: len(r.Items), Skipped: r.Set.Skipped()}
	result.Settings = job.Settings
	if rundir.IsFinished(dir) {
		r.work.Sayf("%s is already finished", dir)
		result.File, err = r.finishedModel(job)
	} else {
		r.announce(job)
		result.File, err = job.train(ctx, r.folder, func(problem dataset.Problem) {
			r.work.Say(problem.Notice())
			if problem.Skipped {
				result.Skipped++
			}
		})
	}
	if err != nil {
		return nil, err
	}
	if all, _ := rundir.ReadMetrics(dir); len(all) > 0 { // a lost log does not spoil the model
		result.Last = all[len(all)-1]
	}
	return result, nil
}

// BeganFromModel reports whether the run has begun, and did so from another model's weights.
func (r *Run) BeganFromModel() bool { return r.Begun != nil && r.folder.Stored.Init != "" }

// begin settles the job with the other processes, and makes sure that it is the folder's.
func (r *Run) begin(job *Job) error {
	m := &rundir.Manifest{
		Task: job.Task.Name, Videos: dataset.Fingerprint(r.Items), Labels: r.Fingerprint(),
		Origin: job.Facts.Origin, Settings: job.Settings,
	}
	m.Data, _ = filepath.Abs(r.Set.Source())
	if job.Init != nil {
		m.Init = job.Init.ID()
	} else if r.Begun != nil { // like any other flag, --init need not be given again
		m.Init = r.folder.Stored.Init
	}
	world := r.device.World
	if err := m.Agree(world); err != nil {
		return err
	}
	if err := engine.Agree(world, "precision", r.device.Precision()); err != nil {
		return err
	}
	if err := engine.Together(world, job.Settle(r.Begun)); err != nil {
		return err
	}
	m.Settings = job.Settings
	return engine.Together(world, r.folder.Begin(m, r.Roster))
}

func (r *Run) finishedModel(job *Job) (*model.File, error) {
	f, err := model.Load(r.folder.Dir)
	if err != nil {
		return nil, err
	}
	trained := f.Settings
	if job.DoubleClip {
		trained.Frames /= 2
	}
	return f, r.folder.CheckUnedited(trained)
}

func (r *Run) announce(job *Job) {
	s, d := job.Settings, r.device
	learning := "encoding " + cmp.Or(strings.Join(s.Encode, " and "), "nothing")
	if r.Labelled {
		learning = fmt.Sprintf("%d classes", job.Classes)
	}
	r.work.Sayf("%s: %d videos, %d steps of %d (%d at once), %s, on %s in %s",
		job.Task.Name, len(r.Items), s.Steps, s.Batch, job.microBatch(), learning, d.Name, d.Precision())
}
