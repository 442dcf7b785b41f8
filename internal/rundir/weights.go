// A run's checkpoints, and the model that it ends with.

package rundir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cate/internal/config"
	"cate/internal/disk"
	"cate/internal/model"
)

const checkpointsDir = "checkpoints"

// ModelPath is where the run in dir leaves its model.
func ModelPath(dir string) string { return filepath.Join(dir, model.FileName) }

// IsFinished reports whether the run in dir has its model.
func IsFinished(dir string) bool {
	_, err := os.Stat(ModelPath(dir))
	return err == nil
}

// NewestWeights is the path of a run's model, or else of its newest checkpoint, or else empty.
func NewestWeights(dir string) string {
	if IsFinished(dir) {
		return ModelPath(dir)
	}
	if paths := checkpoints(dir); len(paths) > 0 {
		return paths[len(paths)-1]
	}
	return ""
}

// checkpoints are in the order of their steps.
func checkpoints(dir string) []string { return glob(dir, checkpointsDir+"/step-*.safetensors") }

// CheckUnedited makes sure that config.yaml still has the settings that some of the run's weights were trained with.
func (f *Folder) CheckUnedited(trained config.Settings) error {
	if found := config.Differences(trained, f.Stored.Settings); len(found) > 0 {
		path := filepath.Join(f.Dir, configFile)
		return fmt.Errorf("%s was edited: the weights were trained with another %s", path, strings.Join(found, ", "))
	}
	return nil
}

// NewestCheckpoint returns the newest that can be read, or nil if there are none.
func (f *Folder) NewestCheckpoint(warn func(string)) (*model.File, error) {
	var damage []error
	for _, path := range slices.Backward(checkpoints(f.Dir)) {
		checkpoint, err := model.Load(path)
		if _, unreadable := errors.AsType[*fs.PathError](err); unreadable || errors.Is(err, disk.ErrNewer) {
			return nil, err
		} else if err != nil {
			damage = append(damage, err)
			continue
		}
		if err := f.CheckUnedited(checkpoint.Settings); err != nil {
			return nil, err
		}
		for _, err := range damage {
			warn(fmt.Sprintf("%v; going back to step %d", err, checkpoint.Step))
		}
		return checkpoint, nil
	}
	if len(damage) > 0 {
		dir := filepath.Join(f.Dir, checkpointsDir)
		return nil, fmt.Errorf("no checkpoint can be read (%w): remove %s to start again", damage[0], dir)
	}
	return nil, nil
}

// SaveCheckpoint adds a checkpoint, and only then removes older ones, so that keep are left. A newer one can only be
// damaged, and is replaced when the run reaches its step.
func (f *Folder) SaveCheckpoint(checkpoint *model.File, keep int) error {
	path := filepath.Join(f.Dir, checkpointsDir, fmt.Sprintf("step-%010d.safetensors", checkpoint.Step))
	if err := checkpoint.Save(path); err != nil {
		return err
	}
	paths := checkpoints(f.Dir)
	for _, old := range paths[:max(0, slices.Index(paths, path)+1-keep)] {
		if err := os.Remove(old); err != nil {
			return err
		}
	}
	return nil
}

// SaveModel finishes the run.
func (f *Folder) SaveModel(finished *model.File) error {
	if !f.Writes {
		return nil
	}
	return finished.Save(ModelPath(f.Dir))
}
