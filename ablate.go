package cate

import (
	"context"

	"cate/internal/ablate"
	"cate/internal/mirror"
)

// AblateOptions say how to run a study. The settings that it varies override the preset and Configure.
type AblateOptions struct {
	Options
	TrainOptions
	Preset   string  // as for [Pretrain]
	Seeds    int     // runs of each row, counting up from the settings' seed; 0 is three
	Eval     []*Data // the sets to score on; by default, the one that is pretrained on
	Protocol string  // of linear and early evaluation, as in [EvalOptions]
	KeepSeen bool    // as in [EvalOptions]
}

// Ablate runs a study (docs/reproduce.md) on data, and leaves its runs and its table in dir.
// It reuses whatever an earlier call with the same dir has done, for this study or another.
func Ablate(ctx context.Context, name string, data *Data, dir string, o AblateOptions) (*Ablation, error) {
	if err := data.check(); err != nil {
		return nil, err
	}
	options := ablate.Options{
		Train: o.TrainOptions.internal(), Preset: o.Preset, Seeds: o.Seeds, Protocol: o.Protocol, KeepSeen: o.KeepSeen,
	}
	for _, other := range o.Eval {
		if err := other.check(); err != nil {
			return nil, err
		}
		options.Eval = append(options.Eval, other.set)
	}
	table, err := ablate.Run(ctx, name, data.set, dir, options, o.Options.internal())
	return mirror.As[*Ablation](table), err
}

// Ablation is a study's table, as in its table.json.
type Ablation struct {
	Version  int           `json:"version"`         // of the format
	Study    string        `json:"study"`           // its name
	Data     string        `json:"data"`            // the set that was pretrained on
	Seeds    []uint64      `json:"seeds"`           // of each row's runs
	Protocol string        `json:"protocol"`        // of linear and early evaluation
	Rows     []AblationRow `json:"rows"`            // in the study's order
	Notes    []string      `json:"notes,omitempty"` // what the figures should not be read without
}

// AblationRow is one variant of the recipe.
type AblationRow struct {
	Name   string          `json:"name"`   // such as "crop+time"
	Runs   []string        `json:"runs"`   // their folders, by seed
	Scores []AblationScore `json:"scores"` // for each set, task and metric
}

// AblationScore is one measure of one row, as a percentage.
type AblationScore struct {
	Data   string    `json:"data"`             // the set that was scored on
	Layout string    `json:"layout"`           // of that set
	Target string    `json:"target,omitempty"` // which of its labels, if it has several
	Task   string    `json:"task"`             // one of EvalTasks
	Metric string    `json:"metric"`           // top1 or top5
	Values []float64 `json:"values"`           // by seed
	Mean   float64   `json:"mean"`             // of the values
	Spread float64   `json:"spread"`           // their sample standard deviation; 0 for one seed
	Paper  *float64  `json:"paper,omitempty"`  // the paper's figure, where both sets are the paper's
}

// String lays the table out as text.
func (a *Ablation) String() string { return mirror.As[*ablate.Table](a).String() }
