// A study's runs, kept under names that say what decided them, so that none is done twice and none stands for another.

package ablate

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"

	"cate/internal/config"
	"cate/internal/dataset"
	"cate/internal/disk"
	"cate/internal/model"
	"cate/internal/pretrain"
	"cate/internal/rundir"
	"cate/internal/train"
)

const runsDir = "runs"

// train finishes the run that has these settings, points link at it, and returns its folder.
func (r *runner) train(ctx context.Context, rd round, s config.Settings, link string) (string, error) {
	name := r.runName(rd, s)
	run := filepath.Join(r.dir, runsDir, name)
	if err := relink(link, filepath.Join("..", runsDir, name)); err != nil {
		r.work.Sayf("warning: the run is only at %s: %v", run, err)
	}
	if rundir.IsFinished(run) {
		return run, ctx.Err()
	}
	_, err := pretrain.Run(ctx, r.set, run, pretrain.Options{Train: r.Train, Settings: &s, Items: rd.items}, r.work)
	return run, err
}

// runName follows from the settings, the micro-batch, the precision and the contents of the videos.
func (r *runner) runName(rd round, s config.Settings) string {
	name := disk.Digest(rd.contents, s.Key(), fmt.Sprint(r.Train.MicroBatch), r.precision)
	if rundir.NewestWeights(filepath.Join(r.dir, runsDir, name)) != "" {
		return name
	}
	// A run folder of version 2 is named after less, so its weights must show that it is the same run.
	short := disk.Digest(dataset.Fingerprint(rd.items), s.Key())
	weights := rundir.NewestWeights(filepath.Join(r.dir, runsDir, short))
	if weights != "" && r.wouldTrain(weights, s, rd.items) {
		return short
	}
	return name
}

// wouldTrain reports whether the weights come from the very videos, clock and norm group that a new run would have.
func (r *runner) wouldTrain(weights string, s config.Settings, items []dataset.Item) bool {
	f, err := model.Load(weights)
	if err != nil || !bytes.Equal(f.Seen, dataset.Seen{}.With(items)) {
		return false
	}
	settled, err := r.settle(s, items) // if that fails, so will the new run, which says why
	return err == nil && settled.NormGroup == f.Settings.NormGroup && settled.FPS == f.Settings.FPS
}

// settle gives the settings as a new run would store them.
func (r *runner) settle(s config.Settings, items []dataset.Item) (config.Settings, error) {
	quiet := r.work.Quietly()
	request := r.Train.Request(items, quiet)
	request.Default = s
	s, err := config.Resolve(request)
	if err != nil {
		return s, err
	}
	d, err := quiet.OpenDevice()
	if err != nil {
		return s, err
	}
	defer d.Close()
	plan := train.Plan{Settings: s, NewTask: train.Pretraining, Classes: len(r.set.Classes)}
	job, err := train.NewJob(d, plan, items, quiet)
	if err != nil {
		return s, err
	}
	err = job.Settle(nil)
	return job.Settings, err
}

// relink makes path a symbolic link, replacing only an earlier one into the same folder.
func relink(path, target string) error {
	if old, err := os.Readlink(path); err == nil && filepath.Dir(old) == filepath.Dir(target) {
		_ = os.Remove(path) // or else Symlink says why not
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return os.Symlink(target, path)
}
