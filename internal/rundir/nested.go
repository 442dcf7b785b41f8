// The folder of `cate train`, which has a model of its own and holds the runs that led to it.

package rundir

import (
	"fmt"
	"os"
	"path/filepath"
)

const (
	// PlanFile marks a folder as one of `cate train`.
	PlanFile = "train-plan.json"
	// PretrainDir is the run in it that pretrains.
	PretrainDir = "pretrain"
)

// HasPlan reports whether dir is a folder of `cate train`.
func HasPlan(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, PlanFile))
	return err == nil
}

// IsRun reports whether dir is a run folder of any command.
func IsRun(dir string) bool {
	m, _ := ReadManifest(dir)
	return m != nil || HasPlan(dir)
}

// Records is the folder that has the manifest, the metrics and the checkpoints of the run in dir.
func Records(dir string) string {
	if HasPlan(dir) {
		return filepath.Join(dir, PretrainDir)
	}
	return dir
}

// CheckNoPlan keeps other commands from making their models in a folder of `cate train`.
func CheckNoPlan(dir string) error {
	if HasPlan(dir) {
		return fmt.Errorf("%s belongs to `cate train`: choose another folder", filepath.Clean(dir))
	}
	return nil
}
