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
	Vary     []Variation // make a study of every combination of their values, with an untrained row as the control
	Preset   string      // as for [Pretrain]
	Seeds    int         // runs of each row, counting up from the settings' seed; 0 is three
	Eval     []*Data     // the sets to score on; by default, the one that is pretrained on
	Protocol string      // of linear and early evaluation, as in [EvalOptions]
	Readout  string      // of linear evaluation, as in [EvalOptions]; by default "mean" in a named study
	Validate bool        // pretrain and score within the training split, so that val and test play no part in a choice
	KeepSeen bool        // as in [EvalOptions]
}

// A Variation is a setting, and the values to compare.
type Variation struct {
	Setting string   // any but "seed", named as in [Settings.Set]
	Values  []string // as that takes them, such as "0.3" or "crop,time"
}

// Ablate runs a study (docs/reproduce.md) on data, and leaves its runs and its table in dir.
// With o.Vary the name must be empty.
// It reuses whatever an earlier call with the same dir has done, for this study or another.
func Ablate(ctx context.Context, name string, data *Data, dir string, o AblateOptions) (*Ablation, error) {
	if err := data.check(); err != nil {
		return nil, err
	}
	options := ablate.Options{
		Train: o.TrainOptions.internal(), Preset: o.Preset, Seeds: o.Seeds, Protocol: o.Protocol, KeepSeen: o.KeepSeen,
		Vary: mirror.As[[]ablate.Variation](o.Vary), Readout: o.Readout, Validate: o.Validate,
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
	Version   int           `json:"version"`             // of the format
	Study     string        `json:"study"`               // its name
	Data      string        `json:"data"`                // the set that was pretrained on
	Seeds     []uint64      `json:"seeds"`               // of each row's runs
	Protocol  string        `json:"protocol"`            // of linear and early evaluation
	Varied    []string      `json:"varied,omitempty"`    // the settings of Vary
	Validated bool          `json:"validated,omitempty"` // the scores are within the training split
	Rows      []AblationRow `json:"rows"`                // in the study's order
	Notes     []string      `json:"notes,omitempty"`     // what the figures should not be read without
}

// AblationRow is one variant of the recipe.
type AblationRow struct {
	Name     string            `json:"name"`               // such as "crop+time", "lr=0.1" or "untrained"
	Settings map[string]string `json:"settings,omitempty"` // its values of the varied settings
	Runs     []string          `json:"runs"`               // their folders, by seed
	Scores   []AblationScore   `json:"scores"`             // for each set, task and metric
}

// AblationScore is one measure of one row, as a percentage.
type AblationScore struct {
	Data    string    `json:"data"`              // the set that was scored on
	Layout  string    `json:"layout"`            // of that set
	Target  string    `json:"target,omitempty"`  // which of its labels, if it has several
	Task    string    `json:"task"`              // one of EvalTasks
	Readout string    `json:"readout,omitempty"` // grid or mean, in a task that has both
	Metric  string    `json:"metric"`            // top1 or top5
	Values  []float64 `json:"values"`            // by seed
	Mean    float64   `json:"mean"`              // of the values
	Spread  float64   `json:"spread"`            // their sample standard deviation; 0 for one seed
	Paper   *float64  `json:"paper,omitempty"`   // the paper's figure, where both sets are the paper's
}

// String lays the table out as text.
func (a *Ablation) String() string { return mirror.As[*ablate.Table](a).String() }
