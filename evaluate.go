package cate

import (
	"context"

	"cate/internal/encoder"
	"cate/internal/evaluate"
	"cate/internal/mirror"
)

// EvalTasks are the tasks that [Model.Evaluate] knows. docs/evaluation.md describes each.
func EvalTasks() []string { return evaluate.Names() }

// EvalOptions say how to evaluate. The zero value is right for every task.
type EvalOptions struct {
	// Protocol is "cached" (the default) or "paper" for linear, few-shot and early. For finetune, "paper" takes the
	// paper's clips and recipe whatever the model and the size of the set. It alone, also in retrieval and time-shift,
	// scores a model whose Aspect is "pixels" on the central square and not on the whole frame.
	Protocol string
	// Readout is what linear, few-shot and retrieval take from the encoder: "grid" (the default), which keeps where and
	// when, or "mean", the paper's.
	Readout  string
	Windows  int    // evenly spaced in each video; 0 is eight
	Shots    int    // few-shot's training videos for each class; 0 is five, or what Something-Else was opened with
	Draws    int    // of those videos, where the set has no official few-shot split; 0 is five
	Seed     uint64 // of the draws, of pairs of clips, and of training
	Output   string // a .safetensors file or a folder, in which linear and finetune save the model with its classifier
	KeepSeen bool   // score the videos that the model was trained on, too, which may flatter it

	TrainOptions // for finetune and the paper's protocol
}

// Evaluate runs one of [EvalTasks] on data. Where it trains, the same call again resumes.
func (m *Model) Evaluate(ctx context.Context, task string, data *Data, o EvalOptions) (*Evaluation, error) {
	options := evaluate.Options{
		Protocol: o.Protocol, Windows: o.Windows, Shots: o.Shots, Draws: o.Draws, Seed: o.Seed, Output: o.Output,
		Readout: o.Readout, KeepSeen: o.KeepSeen, Train: o.internal(),
	}
	result, err := useOn(m, data, func(e *encoder.Model) (*evaluate.Result, error) {
		return evaluate.New(e, data.set).Run(ctx, task, options)
	})
	return mirror.As[*Evaluation](result), err
}

// Evaluation is the outcome of [Model.Evaluate]. Accuracies, precisions and recalls are percentages.
type Evaluation struct {
	Task     string `json:"task,omitempty"`     // one of EvalTasks
	Protocol string `json:"protocol,omitempty"` // "paper", or empty for the default
	Data     string `json:"data,omitempty"`     // the set's absolute path
	Name     string `json:"name,omitempty"`     // of the split, target or draw, such as "split 2"; or "location"
	Split    string `json:"split"`              // what was scored on: val or test
	Shots    int    `json:"shots,omitempty"`    // few-shot: the training videos of each class
	Windows  int    `json:"windows,omitempty"`  // taken from each video
	Readout  string `json:"readout,omitempty"`  // grid or mean, in a task that has both

	Fit *Fit `json:"fit,omitempty"` // of a classifier with the grid read-out; with Parts, each has its own

	Top1      *float64           `json:"top1,omitempty"`       // nil for retrieval and equivariance
	Top5      *float64           `json:"top5,omitempty"`       // only with more than five classes
	Spread    *float64           `json:"spread,omitempty"`     // Top1's standard deviation over splits or draws
	Commonest *float64           `json:"commonest,omitempty"`  // Top1 of always guessing the commonest class
	MeanClass *float64           `json:"mean_class,omitempty"` // the mean of each scored class's Top1
	Interval  *[2]float64        `json:"interval,omitempty"`   // Top1's 95% confidence interval
	Recall    map[string]float64 `json:"recall,omitempty"`     // retrieval: by the number of neighbours

	Equivariance []Equivariance `json:"equivariance,omitempty"` // by transformation
	MatchBatch   int            `json:"match_batch,omitempty"`  // videos among which the head looks for a partner

	// Counts of videos. Where there are Parts, each is the greatest among them.
	Train      int `json:"train"`      // learnt from
	Test       int `json:"test"`       // scored
	Unscored   int `json:"unscored"`   // that should have been scored, but could not be read
	Unlabelled int `json:"unlabelled"` // left out for want of a label
	Skipped    int `json:"skipped"`    // that could not be read, in the whole set

	Model string   `json:"model,omitempty"` // the file that was saved; of the first part, if there are several
	Notes []string `json:"notes,omitempty"` // what the figures should not be read without

	Classes          []string  `json:"classes,omitempty"`           // in the order of the next two
	AveragePrecision []float64 `json:"average_precision,omitempty"` // 0 for a class with no video to score
	Confusion        [][]int   `json:"confusion,omitempty"`         // [true class][predicted], summed over Parts

	// Parts are the official splits, draws or targets that the figures are the mean of, if there are several.
	Parts []Evaluation `json:"parts,omitempty"`
}

// Fit is what cross-validation within the training videos chose for a classifier.
type Fit struct {
	Depth  float64 `json:"depth"`  // each stage of the encoder counts this many times as much as the one before
	Stream float64 `json:"stream"` // and its stream for appearance, beside that for motion

	// The shares, from 0 to 1, of the video's mean, of its changes over time, and of which channels fire together.
	Whole  float64 `json:"whole"`
	Change float64 `json:"change"`
	Pairs  float64 `json:"pairs"`

	// Backbone is the share that a frozen backbone has beside all that, and Order the share of it for its changes.
	Backbone float64 `json:"backbone,omitempty"`
	Order    float64 `json:"order,omitempty"`

	Penalty float64 `json:"penalty"` // on the weights
	// Validated is the top-1 that this choice had there. It is nil if there were too few groups to choose by.
	Validated *float64 `json:"validated,omitempty"`
}

// Equivariance is what a model keeps of one transformation.
type Equivariance struct {
	Name    string  `json:"name"`    // of the augmentation
	Encoded bool    `json:"encoded"` // the head was told of it in pretraining
	R2      float64 `json:"r2"`      // of a linear probe that reads τj − τi from f(vj) − f(vi); 1 is perfect
	Floor   float64 `json:"floor"`   // R2 of always guessing the training mean

	// The head's match with the true τ, and with this transformation's part taken from another pair. Both are nil
	// unless the model has a head that encodes it.
	True     *Match `json:"true,omitempty"`
	Shuffled *Match `json:"shuffled,omitempty"`
}

// Match is how well the head pairs up the views of a batch of videos.
type Match struct {
	Accuracy float64 `json:"accuracy"` // percent of views whose nearest neighbour is their partner
	Loss     float64 `json:"loss"`     // as in pretraining
}

// Save keeps the evaluation in a run folder, in place of any earlier one of the same kind on the same set.
func (e *Evaluation) Save(run string) error { return mirror.As[*evaluate.Result](e).Save(run) }

// ReadEvaluations returns those that were saved in a run folder, in the order of their tasks' names.
func ReadEvaluations(run string) ([]Evaluation, error) {
	results, err := evaluate.Read(run)
	return mirror.As[[]Evaluation](results), err
}
