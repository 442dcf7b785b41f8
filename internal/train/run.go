// The run folder: who may write to it, what it was started with, and its checkpoints. See docs/formats.md.

package train

import (
	"bytes"
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"cate/internal/config"
	"cate/internal/disk"
	"cate/internal/engine"
	"cate/internal/model"
	"cate/internal/tensorboard"
)

const (
	configFile     = "config.yaml"
	manifestFile   = "run.json"
	lockFile       = ".lock"
	checkpointsDir = "checkpoints"
	runVersion     = 3
)

// Manifest is everything that decides a run's result.
type Manifest struct {
	Version  int             `json:"version"`
	Task     string          `json:"task"`
	Data     string          `json:"data"`             // where the set was; it may move
	Videos   string          `json:"videos"`           // the fingerprint of those trained on
	Labels   string          `json:"labels,omitempty"` // the fingerprint of their classes, if the task reads them
	Init     string          `json:"init,omitempty"`   // the ID of the model that the run started from
	Origin   model.Origin    `json:"origin,omitzero"`
	Settings config.Settings `json:"-"` // in config.yaml
}

// ReadManifest returns what the run in dir was started with, or nil if there is no run.
func ReadManifest(dir string) (*Manifest, error) {
	path, m := filepath.Join(dir, manifestFile), &Manifest{}
	text, err := os.ReadFile(path)
	if errors.Is(err, os.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(text, m); err != nil {
		return nil, fmt.Errorf("%s is damaged: %w", path, err)
	} else if m.Version > runVersion {
		return nil, fmt.Errorf("%s: %w", path, disk.ErrNewer)
	}
	path = filepath.Join(dir, configFile)
	if text, err = os.ReadFile(path); err != nil {
		return nil, err
	}
	m.Settings, err = config.Parse(path, text)
	return m, err
}

// Differences names what is not the same in two manifests.
func (m *Manifest) Differences(now *Manifest) []string {
	found := config.Differences(m.Settings, now.Settings)
	if m.Task != now.Task {
		found = append(found, fmt.Sprintf("task (%s, not %s)", m.Task, now.Task))
	}
	if m.Videos != now.Videos {
		found = append(found, fmt.Sprintf("data (the videos of %s are not those of %s)", m.Data, now.Data))
	}
	if m.Origin.All != now.Origin.All {
		found = append(found, fmt.Sprintf("all (%t, not %t)", m.Origin.All, now.Origin.All))
	}
	if m.Origin.Split != now.Origin.Split {
		found = append(found, fmt.Sprintf("split (%d, not %d)", m.Origin.Split, now.Origin.Split))
	}
	if m.Videos == now.Videos && m.Labels != now.Labels {
		found = append(found, "labelling of the videos")
	}
	if m.Init != now.Init {
		found = append(found, "init (another model to start from)")
	}
	return found
}

// Agree returns an error on every process unless all have the same manifest.
func (m *Manifest) Agree(world engine.World) error {
	var mine bytes.Buffer
	if err := gob.NewEncoder(&mine).Encode(m); err != nil {
		return err
	}
	messages, err := world.Exchange(mine.Bytes())
	all := make([]Manifest, len(messages))
	for rank := 0; rank < len(all) && err == nil; rank++ {
		err = gob.NewDecoder(bytes.NewReader(messages[rank])).Decode(&all[rank])
		if found := all[rank].Differences(&all[0]); err == nil && len(found) > 0 {
			return engine.Together(world, fmt.Errorf("rank %d disagrees with rank 0 on %s", rank, strings.Join(found, ", ")))
		}
	}
	return err
}

// Run is an open run folder.
type Run struct {
	Dir string
	// Stored is what the run was started with, or nil for a new one.
	Stored *Manifest

	writes bool // only the first process does
	lock   *flock.Flock
}

// OpenRun reads a run folder. If this process is the one that writes, it makes the folder and locks it.
func OpenRun(dir string, writes bool) (r *Run, err error) {
	r = &Run{Dir: dir, writes: writes}
	if writes {
		if err := os.MkdirAll(dir, 0o777); err != nil {
			return nil, fmt.Errorf("cannot make the run folder: %w", err)
		}
		r.lock = flock.New(filepath.Join(dir, lockFile), flock.SetPermissions(0o666))
		if locked, err := r.lock.TryLock(); err != nil {
			return nil, fmt.Errorf("cannot write to the run folder: %w", err)
		} else if !locked {
			return nil, fmt.Errorf("%s is in use by another cate process", dir)
		}
	}
	if r.Stored, err = ReadManifest(dir); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// Close lets other processes have the folder.
func (r *Run) Close() {
	if r.lock != nil {
		_ = r.lock.Close()
	}
}

// HasProgress reports whether the run has a checkpoint or a model. Until it has, there is nothing to protect, and
// its settings may be changed.
func (r *Run) HasProgress() bool {
	return r.Stored != nil && (len(r.checkpoints()) > 0 || r.IsFinished())
}

// IsFinished reports whether the run has its model.
func (r *Run) IsFinished() bool {
	_, err := os.Stat(filepath.Join(r.Dir, model.FileName))
	return err == nil
}

// Begin records what a new run is started with, or makes sure that an existing one was started with the same.
func (r *Run) Begin(m *Manifest, roster Roster) error {
	if r.HasProgress() {
		if found := r.Stored.Differences(m); len(found) > 0 {
			return r.refuse("settings: " + strings.Join(found, ", "))
		}
		r.removeLeftovers()
		return nil
	}
	if !r.writes {
		return nil
	}
	if r.Stored == nil {
		for _, name := range []string{model.FileName, metricsFile, rosterFile, checkpointsDir} {
			if _, err := os.Stat(filepath.Join(r.Dir, name)); err == nil {
				return fmt.Errorf("%s is not a run folder, but has a %s that a run would replace: choose another", r.Dir, name)
			}
		}
		if text, err := os.ReadFile(filepath.Join(r.Dir, configFile)); err == nil && !strings.HasPrefix(string(text), configHeading) {
			return fmt.Errorf("%s has a %s of yours that a run would replace: choose another folder, or move the file", r.Dir, configFile)
		}
	}
	r.removeLeftovers()
	m.Version = runVersion
	text, _ := json.MarshalIndent(m, "", "  ") // strings and a number always marshal
	if err := disk.WriteBytes(filepath.Join(r.Dir, configFile), append([]byte(configHeading), m.Settings.YAML()...)); err != nil {
		return err
	}
	if err := disk.WriteBytes(filepath.Join(r.Dir, manifestFile), append(text, '\n')); err != nil {
		return err
	}
	return roster.write(r.Dir)
}

// refuse is the error for a change to a run that has progress.
func (r *Run) refuse(what string) error {
	refusal := fmt.Errorf("%s was started with other %s: choose a new folder", r.Dir, what)
	if r.Stored.Labels != "" { // only pretraining has --init
		return refusal
	}
	weights := r.Dir
	if paths := r.checkpoints(); !r.IsFinished() && len(paths) > 0 {
		weights = paths[len(paths)-1]
	}
	return fmt.Errorf("%w (--init %s carries the weights over)", refusal, weights)
}

// Model loads a finished run's model. testLength is its job's.
func (r *Run) Model(testLength int) (*model.File, error) {
	f, err := model.Load(r.Dir)
	if err != nil {
		return nil, err
	}
	trained := f.Settings
	trained.Frames /= max(testLength, 1)
	return f, r.checkUnedited(trained)
}

func (r *Run) checkUnedited(trained config.Settings) error {
	if found := config.Differences(trained, r.Stored.Settings); len(found) > 0 {
		return fmt.Errorf("%s was edited: the weights were trained with another %s", filepath.Join(r.Dir, configFile), strings.Join(found, ", "))
	}
	return nil
}

const configHeading = "# The settings of this run. To change them, give a copy to --config with a new folder.\n"

// removeLeftovers deletes the temporary files of saves that were killed.
func (r *Run) removeLeftovers() {
	if !r.writes {
		return
	}
	paths := r.list(checkpointsDir, ".step-*")
	for _, name := range []string{model.FileName, configFile, manifestFile, rosterFile, metricsFile, tensorboard.FileName} {
		paths = append(paths, r.list("", "."+name+"[0-9]*")...)
	}
	for _, path := range paths {
		_ = os.Remove(path) // at worst it stays
	}
}

// list gives the files of a subfolder that match a pattern, sorted. The run's own path may hold any character.
func (r *Run) list(sub, pattern string) []string {
	dir := filepath.Join(r.Dir, sub)
	names, _ := fs.Glob(os.DirFS(dir), pattern) // fails only for a bad pattern
	for i, name := range names {
		names[i] = filepath.Join(dir, name)
	}
	return names
}

// checkpoints are in the order of their steps.
func (r *Run) checkpoints() []string { return r.list(checkpointsDir, "step-*.safetensors") }

// newestCheckpoint returns the newest that can be read, or nil if there are none.
func (r *Run) newestCheckpoint(warn func(string)) (*model.File, error) {
	var damage []error
	for _, path := range slices.Backward(r.checkpoints()) {
		f, err := model.Load(path)
		if _, unreadable := errors.AsType[*fs.PathError](err); unreadable || errors.Is(err, disk.ErrNewer) {
			return nil, err
		} else if err != nil {
			damage = append(damage, err)
			continue
		}
		if err := r.checkUnedited(f.Settings); err != nil {
			return nil, err
		}
		for _, err := range damage {
			warn(fmt.Sprintf("%v; going back to step %d", err, f.Step))
		}
		return f, nil
	}
	if len(damage) > 0 {
		return nil, fmt.Errorf("no checkpoint can be read (%w): remove %s to start again", damage[0], filepath.Join(r.Dir, checkpointsDir))
	}
	return nil, nil
}

// saveCheckpoint adds a checkpoint, and only then removes older ones, so that keep are left. Any newer one is
// damaged, and is replaced when its step comes round.
func (r *Run) saveCheckpoint(f *model.File, keep int) error {
	path := filepath.Join(r.Dir, checkpointsDir, fmt.Sprintf("step-%010d.safetensors", f.Step))
	if err := f.Save(path); err != nil {
		return err
	}
	paths := r.checkpoints()
	for _, old := range paths[:max(0, slices.Index(paths, path)+1-keep)] {
		if err := os.Remove(old); err != nil {
			return err
		}
	}
	return nil
}

func (r *Run) saveModel(f *model.File) error {
	if !r.writes {
		return nil
	}
	return f.Save(filepath.Join(r.Dir, model.FileName))
}
