// The plan: what a run was asked for, and the steps that this came to. It is stored before any training, so that
// resuming never depends on a clock.

package learn

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"cate/internal/config"
	"cate/internal/dataset"
	"cate/internal/disk"
	"cate/internal/rundir"
)

const folderVersion = 1 // of the plan and the result

type plan struct {
	Version    int     `json:"version"`
	Seconds    float64 `json:"seconds,omitempty"` // the budget
	Init       string  `json:"init,omitempty"`    // the ID of the model to start from
	NoPretrain bool    `json:"no_pretrain,omitempty"`
	Settings   string  `json:"settings"` // of pretraining, as YAML, with the steps that it would take with no budget

	Backbone plannedBackbone `json:"backbone,omitzero"`

	Key           string `json:"key"` // of the videos and labels
	PretrainSteps int    `json:"pretrain_steps"`
	FinetuneSteps int    `json:"finetune_steps"`
	NoFinetune    string `json:"no_finetune,omitempty"` // why there are no such steps
}

// keyOf identifies a set's videos, with their labels and splits, wherever the set lies.
func keyOf(set *dataset.Set) string {
	lines := []string{dataset.Fingerprint(set.Items), fmt.Sprintf("%q", set.Classes)}
	for _, it := range set.Items {
		lines = append(lines, fmt.Sprintf("%s %d %s %q", it.Digest(), it.Label, it.Split, it.Group))
	}
	return disk.Digest(lines...)
}

func planPath(dir string) string { return filepath.Join(dir, rundir.PlanFile) }

// readPlan returns nil if there is none.
func readPlan(dir string) (*plan, config.Settings, error) {
	p := &plan{}
	err := disk.ReadVersioned(planPath(dir), folderVersion, p)
	switch {
	case errors.Is(err, os.ErrNotExist):
		return nil, config.Settings{}, nil
	case err != nil:
		return nil, config.Settings{}, err
	case p.PretrainSteps < 1 || p.FinetuneSteps < 0:
		return nil, config.Settings{}, fmt.Errorf("%s is %w: its steps are wrong", planPath(dir), disk.ErrDamaged)
	}
	s, err := config.Parse(planPath(dir), []byte(p.Settings))
	return p, s, err
}

func (p plan) budget() time.Duration { return time.Duration(p.Seconds * float64(time.Second)) }

// differences names what is asked for now that the plan was not made for, apart from settings and data.
func (p plan) differences(now plan) (found []string) {
	limit := func(p plan) string {
		if p.Seconds == 0 {
			return "no limit"
		}
		return p.budget().String()
	}
	if p.Seconds != now.Seconds {
		found = append(found, fmt.Sprintf("time (%s, not %s)", limit(p), limit(now)))
	}
	if p.Init != now.Init || p.Backbone.ID != now.Backbone.ID {
		found = append(found, "init (another model to start from)")
	}
	if p.NoPretrain != now.NoPretrain {
		found = append(found, fmt.Sprintf("no-pretrain (%t, not %t)", p.NoPretrain, now.NoPretrain))
	}
	return found
}

// String says what the run will do.
func (p plan) String() string {
	text := fmt.Sprintf("pretrain for %d steps", p.PretrainSteps)
	if p.NoPretrain {
		text = "keep the encoder's weights"
	}
	if p.FinetuneSteps > 0 {
		text += fmt.Sprintf(", try fine-tuning for %d steps", p.FinetuneSteps)
	}
	if p.Backbone.Size > 0 {
		text += ", try published weights beside it"
	}
	return text + ", fit a classifier, and score it"
}
