// A study's runs, kept under names that say what decided them, so that none is done twice and none stands for another.

package ablate

import (
	"bytes"
	"cmp"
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
)

const runsDir = "runs"

// train finishes the run that has these settings, points link at it, and returns its folder.
func (r *runner) train(ctx context.Context, s config.Settings, link string) (string, error) {
	name, err := r.runName(s)
	if err != nil {
		return "", err
	}
	run := filepath.Join(r.dir, runsDir, name)
	if err := relink(link, filepath.Join("..", runsDir, name)); err != nil {
		r.work.Sayf("warning: the run is only at %s: %v", run, err)
	}
	if rundir.IsFinished(run) {
		return run, ctx.Err()
	}
	o := pretrain.Options{Train: r.Train, Settings: &s}
	o.Train.Configure = nil // the settings have been through it
	_, err = pretrain.Run(ctx, r.set, run, o, r.work)
	return run, err
}

// runName follows from the settings, the micro-batch and the contents of the videos.
func (r *runner) runName(s config.Settings) (string, error) {
	contents, err := dataset.Contents(r.items)
	if err != nil {
		return "", err
	}
	group := s.NormGroup
	if r.Train.MicroBatch > 0 {
		group = min(r.Train.MicroBatch, s.Batch)
	}
	name := disk.Digest(contents, s.Key(), fmt.Sprint(group))
	if rundir.NewestWeights(filepath.Join(r.dir, runsDir, name)) != "" {
		return name, nil
	}
	// A run folder of version 2 is named after less, so its files must show that it is the same run.
	short := disk.Digest(dataset.Fingerprint(r.items), s.Key())
	if r.learntFromTheSame(filepath.Join(r.dir, runsDir, short), group) {
		return short, nil
	}
	return name, nil
}

// learntFromTheSame reports whether a run has weights from the study's own videos and from this norm group. A group
// of 0 stands for the whole batch.
func (r *runner) learntFromTheSame(run string, group int) bool {
	weights := rundir.NewestWeights(run)
	if weights == "" {
		return false
	}
	f, err := model.Load(weights)
	if err != nil {
		return false
	}
	sameGroup := f.Settings.NormGroup == min(cmp.Or(group, f.Settings.Batch), f.Settings.Batch)
	return sameGroup && bytes.Equal(f.Seen, dataset.Seen{}.With(r.items))
}

// relink makes path a symbolic link, replacing only an earlier link.
func relink(path, target string) error {
	if _, err := os.Readlink(path); err == nil {
		_ = os.Remove(path) // or else Symlink says why not
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return os.Symlink(target, path)
}
