// Package rundir is the folder that lets a run stop and go on: what it was started with, its videos, its logs and its
// checkpoints. docs/formats.md specifies the files.
package rundir

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"cate/internal/model"
	"cate/internal/tensorboard"
)

const lockFile = ".lock"

// Folder is an open run folder.
type Folder struct {
	Dir    string
	Stored *Manifest // what the run was started with, or nil for a new one
	Writes bool      // only the first process does

	lock *flock.Flock
}

// Open reads a run folder. If this process is the one that writes, it makes the folder and locks it.
func Open(dir string, writes bool) (*Folder, error) {
	f := &Folder{Dir: dir, Writes: writes}
	if writes {
		if err := f.claim(); err != nil {
			return nil, err
		}
	}
	var err error
	if f.Stored, err = ReadManifest(dir); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

func (f *Folder) claim() error {
	if err := os.MkdirAll(f.Dir, 0o777); err != nil {
		return fmt.Errorf("cannot make the run folder: %w", err)
	}
	f.lock = flock.New(filepath.Join(f.Dir, lockFile), flock.SetPermissions(0o666))
	locked, err := f.lock.TryLock()
	if err != nil {
		return fmt.Errorf("cannot write to the run folder: %w", err)
	}
	if !locked {
		return fmt.Errorf("%s is in use by another cate process", f.Dir)
	}
	return nil
}

// Close lets other processes have the folder.
func (f *Folder) Close() {
	if f.lock != nil {
		_ = f.lock.Close()
	}
}

// HasProgress reports whether the run has a checkpoint or a model. Until it has, there is nothing to protect, and
// its settings may be changed.
func (f *Folder) HasProgress() bool { return f.Stored != nil && NewestWeights(f.Dir) != "" }

// Begin records what a new run is started with, or makes sure that an existing one was started with the same.
func (f *Folder) Begin(m *Manifest, roster Roster) error {
	if f.HasProgress() {
		if found := f.Stored.Differences(m); len(found) > 0 {
			return f.refuse("settings: " + strings.Join(found, ", "))
		}
		f.removeLeftovers()
		return nil
	}
	if !f.Writes {
		return nil
	}
	if f.Stored == nil {
		if err := f.checkNothingIsReplaced(); err != nil {
			return err
		}
	}
	f.removeLeftovers()
	if err := m.write(f.Dir); err != nil {
		return err
	}
	return roster.write(f.Dir)
}

// checkNothingIsReplaced refuses a folder of the user's that has a file with one of a run's names.
func (f *Folder) checkNothingIsReplaced() error {
	if err := CheckNoPlan(f.Dir); err != nil {
		return err
	}
	for _, name := range []string{model.FileName, metricsFile, rosterFile, checkpointsDir} {
		if _, err := os.Stat(filepath.Join(f.Dir, name)); err == nil {
			return fmt.Errorf("%s is not a run folder, but has a %s that a run would replace: choose another",
				f.Dir, name)
		}
	}
	text, err := os.ReadFile(filepath.Join(f.Dir, configFile))
	if err == nil && !strings.HasPrefix(string(text), configHeading) {
		return fmt.Errorf("%s has a %s of yours that a run would replace: choose another folder, or move the file",
			f.Dir, configFile)
	}
	return nil
}

// refuse is the error for a change to a run that has progress.
func (f *Folder) refuse(what string) error {
	refusal := fmt.Errorf("%s was started with other %s: choose a new folder", f.Dir, what)
	if f.Stored.Labels != "" { // only pretraining has --init
		return refusal
	}
	weights := f.Dir
	if !IsFinished(f.Dir) {
		weights = NewestWeights(f.Dir)
	}
	return fmt.Errorf("%w (--init %s carries the weights over)", refusal, weights)
}

// removeLeftovers deletes the temporary files of saves that were killed.
func (f *Folder) removeLeftovers() {
	if !f.Writes {
		return
	}
	paths := glob(f.Dir, checkpointsDir+"/.step-*")
	names := []string{model.FileName, configFile, manifestFile, rosterFile, metricsFile, tensorboard.FileName}
	for _, name := range names {
		paths = append(paths, glob(f.Dir, "."+name+"[0-9]*")...)
	}
	for _, path := range paths {
		_ = os.Remove(path) // at worst it stays
	}
}

// glob gives the sorted paths below dir that match a pattern. dir itself may hold any character.
func glob(dir, pattern string) []string {
	paths, _ := fs.Glob(os.DirFS(filepath.Clean(dir)), pattern) // fails only for a bad pattern
	for i, name := range paths {
		paths[i] = filepath.Join(dir, name)
	}
	return paths
}
