package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"cate"
	"cate/internal/config"
	"cate/internal/dataset"
	"cate/internal/measure"
	"cate/internal/train"
)

func init() { commands = append(commands, evalCommand) }

func evalCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "eval TASK MODEL DATA",
		Short: "Measure a model on a labelled set, or make a classifier",
		Long: `Measure MODEL on the videos of DATA that pretraining does not see. TASK is one of:

  linear        a linear classifier on the frozen encoder
  finetune      the encoder and a classifier, trained together; the same command again resumes
  few-shot      linear, from a few videos of each class (--shots, 5 by default)
  early         linear, from the first frame alone
  retrieval     how often a video's nearest neighbours share its class
  time-shift    how well two clips' features tell the time between them; needs no labels
  equivariance  how well features tell each transformation, and whether the head uses it; needs no labels

Settings such as --epochs and --lr apply to finetune and to --protocol paper.`,
		Example: `  cate eval linear run videos/
  cate eval finetune run videos/ -o classifier
  cate eval linear run ucf101/ --protocol paper`,
		Args: cobra.ExactArgs(3), Annotations: spreads,
		ValidArgsFunction: func(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
			if len(args) == 0 {
				return cate.EvalTasks(), cobra.ShellCompDirectiveNoFileComp
			}
			return nil, cobra.ShellCompDirectiveDefault
		},
	}
	var o cate.EvalOptions
	f := cmd.Flags()
	f.StringVarP(&o.Output, "output", "o", "", "linear, finetune: save the model with its classifier to this .safetensors `file`, or folder")
	f.StringVar(&o.Protocol, "protocol", "", "paper trains on augmented clips, as the paper does (default: cached features, in seconds)")
	f.IntVar(&o.Windows, "windows", 8, "evenly spaced windows that a video's features are the mean of")
	f.IntVar(&o.Draws, "draws", 0, "few-shot: how many times to draw the training videos (default 5)")
	complete(cmd, "protocol", "cached", "paper")
	set, device, training := dataFlags(cmd), a.deviceFlags(cmd), trainFlags(cmd)
	for name := range strings.FieldsSeq("width blocks temporal mean std head hidden heads layers out max-shift encode dropout views time-shift temperature") {
		_ = f.MarkHidden(name) // the model has settled these
	}

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		task, run := args[0], args[1]
		if o.TrainOptions = *training; task == "few-shot" {
			o.Shots = set.Shots
		}
		if err := cmp.Or(o.Check(task), takeSeed(task, &o)); err != nil {
			return err
		}
		model, err := cate.Open(run, *device)
		if err != nil {
			return err
		}
		defer model.Close()
		data, err := openForTask(cmd.Context(), task, args[2], *set, *device)
		if err != nil {
			return err
		}
		e, err := model.Evaluate(cmd.Context(), task, data, o)
		if err != nil {
			return err
		}
		if manifest, _ := train.ReadManifest(run); manifest != nil && a.isFirst() {
			if err := e.Save(run); err != nil {
				a.notify("the result is not kept for `cate report`: " + err.Error())
			}
		}
		return a.print(e, evaluationText(e))
	}
	return cmd
}

// takeSeed reads the one setting that every task has, and refuses others that would have no effect.
func takeSeed(task string, o *cate.EvalOptions) error {
	var given cate.Settings
	if err := o.Configure(&given); err != nil {
		return cate.Usage(err)
	}
	o.Seed, given.Seed = given.Seed, 0
	if others := config.Differences(cate.Settings{}, given); len(others) > 0 && !o.Trains(task) {
		return cate.Usage(fmt.Errorf("--%s applies only to finetune and to --protocol paper", strings.Fields(others[0])[0]))
	}
	return nil
}

// openForTask gives few-shot the set's official split, if it has one.
func openForTask(ctx context.Context, task, path string, d cate.DataOptions, o cate.Options) (*cate.Data, error) {
	if task == "few-shot" {
		d.Shots = cmp.Or(d.Shots, 5)
		if data, err := cate.OpenData(ctx, path, d, o); !errors.Is(err, dataset.ErrNoShots) {
			return data, err
		}
		d.Shots = 0
	}
	return cate.OpenData(ctx, path, d, o)
}

func evaluationText(e *cate.Evaluation) string {
	title := e.Task
	if e.Shots > 0 {
		title = fmt.Sprintf("%d-shot", e.Shots)
	}
	if title += " on " + filepath.Base(e.Data); e.Name != "" {
		title += " (" + e.Name + ")"
	}
	lines := []string{title + ": " + figuresText(e)}
	if e.Task == "equivariance" {
		lines = append([]string{title + ":"}, equivarianceLines(e)...)
	}
	for _, part := range e.Parts {
		lines = append(lines, "  "+part.Name+": "+figuresText(&part))
	}
	counts := fmt.Sprintf("Learnt from %d videos and scored %d (%s).", e.Train, e.Test, e.Split)
	if e.Unscored > 0 {
		counts += fmt.Sprintf(" Could not be scored: %d.", e.Unscored)
	}
	if e.Unlabelled > 0 {
		counts += fmt.Sprintf(" Without a label: %d.", e.Unlabelled)
	}
	lines = append(lines, counts+skippedText(e.Skipped))
	for _, note := range e.Notes {
		lines = append(lines, "Note: "+note+".")
	}
	if e.Model != "" && len(e.Parts) > 0 {
		lines = append(lines, "The classifier for "+e.Parts[0].Name+" is "+e.Model)
	} else if e.Model != "" {
		lines = append(lines, "The classifier is "+e.Model)
	}
	return strings.Join(lines, "\n")
}

func equivarianceLines(e *cate.Evaluation) (lines []string) {
	for _, found := range e.Equivariance {
		line := fmt.Sprintf("  %-8s R² %5.2f (floor %.2f)", found.Name, found.R2, found.Floor)
		if found.True != nil {
			line += fmt.Sprintf("; the head matches %.1f%% with the true τ and %.1f%% with a shuffled one (loss %.2f and %.2f)",
				found.True.Accuracy, found.Shuffled.Accuracy, found.True.Loss, found.Shuffled.Loss)
		}
		lines = append(lines, line)
	}
	if e.MatchBatch > 0 {
		lines = append(lines, fmt.Sprintf("The head chooses among %d views, so chance is %.1f%%.", 2*e.MatchBatch-1, 100/float64(2*e.MatchBatch-1)))
	}
	return lines
}

func figuresText(e *cate.Evaluation) (text string) {
	if e.Top1 == nil {
		var ranks []string
		for _, rank := range measure.RecallRanks {
			ranks = append(ranks, fmt.Sprintf("@%d %.1f%%", rank, e.Recall[fmt.Sprint(rank)]))
		}
		return "recall " + strings.Join(ranks, ", ")
	}
	add := func(format string, figure *float64) {
		if figure != nil {
			text += fmt.Sprintf(format, *figure)
		}
	}
	add("top-1 %.1f%%", e.Top1)
	add(" ± %.1f", e.Spread)
	add(" (always guessing the commonest shift: %.1f%%)", e.Commonest)
	add(", top-5 %.1f%%", e.Top5)
	return text
}
