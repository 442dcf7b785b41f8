package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"cate/internal/config"
	"cate/internal/dataset"
	"cate/internal/encoder"
	"cate/internal/evaluate"
	"cate/internal/rundir"
	"cate/internal/work"
)

func init() { commands = append(commands, evalCommand) }

func evalCommand(a *app) *cobra.Command {
	o := evalOptions{work: a.work()}
	cmd := &cobra.Command{
		Use:   "eval TASK MODEL DATA",
		Short: "Measure a model on a labelled set, or make a classifier",
		Long: "Measure MODEL on the videos of DATA that pretraining does not see. TASK is one of:\n\n" + tasksText() +
			"\nSettings such as --epochs and --lr apply to finetune and to --protocol paper.",
		Example: `  cate eval linear run videos/
  cate eval linear hf://facebook/dinov2-small videos/
  cate eval finetune run videos/ -o classifier
  cate eval linear run ucf101/ --protocol paper`,
		Args: cobra.ExactArgs(3), Annotations: spreads,
		ValidArgsFunction: completeTask,
		RunE:              func(cmd *cobra.Command, args []string) error { return runEval(cmd.Context(), a, o, args) },
	}
	o.addFlags(cmd)
	return cmd
}

type evalOptions struct {
	evaluate.Options
	data dataset.LoadOptions
	work work.Options
}

// settledByTheModel are the settings that help leaves out.
const settledByTheModel = `architecture width blocks temporal mean std head hidden heads layers out max-shift encode
	dropout views time-shift objective temperature`

func (o *evalOptions) addFlags(cmd *cobra.Command) {
	f := cmd.Flags()
	f.StringVarP(&o.Output, "output", "o", "",
		"linear, finetune: save the model with its classifier to this .safetensors `file`, or folder")
	f.StringVar(&o.Protocol, "protocol", "",
		"paper trains on augmented clips, as the paper does (default: cached features, in seconds)")
	f.IntVar(&o.Windows, "windows", 8, "evenly spaced windows to take from each video")
	f.StringVar(&o.Readout, "readout", "",
		"linear, few-shot, retrieval: grid keeps where and when; mean is the paper's average (default: grid)")
	complete(cmd, "readout", evaluate.Grid, evaluate.Mean)
	f.IntVar(&o.Draws, "draws", 0, "few-shot: how many times to draw the training videos (default 5)")
	addKeepSeenFlag(cmd, &o.KeepSeen)
	complete(cmd, "protocol", evaluate.Cached, evaluate.Paper)
	addDataFlags(cmd, &o.data.Options)
	addForceFlag(cmd, &o.work.Force)
	addDeviceFlags(cmd, &o.work)
	addTrainFlags(cmd, &o.Train)
	for name := range strings.FieldsSeq(settledByTheModel) {
		_ = f.MarkHidden(name) // fails only for an unknown flag
	}
}

func addKeepSeenFlag(cmd *cobra.Command, keep *bool) {
	cmd.Flags().BoolVar(keep, "keep-seen", false,
		"score videos that the model was trained on too, which may flatter it")
}

func runEval(ctx context.Context, a *app, o evalOptions, args []string) error {
	name, model, data := args[0], args[1], args[2]
	task, err := evaluate.Find(name)
	if err != nil {
		return err
	}
	if task.Draw != nil {
		o.Shots = o.data.Shots
	}
	if err := task.Check(o.Options); err != nil {
		return err
	}
	if o.Seed, err = seedOf(task, o.Options); err != nil {
		return err
	}
	a.makeWayFor(o.Output)
	m, err := encoder.Open(ctx, model, o.work)
	if err != nil {
		return err
	}
	defer m.Close()
	set, err := task.Load(ctx, data, o.data, o.work)
	if err != nil {
		return err
	}
	result, err := evaluate.New(m, set).Run(ctx, name, o.Options)
	if err != nil {
		return err
	}
	if rundir.IsRun(model) && o.work.IsFirst() {
		if err := result.Save(model); err != nil {
			a.notify("the result is not kept for `cate report`: " + err.Error())
		}
	}
	return a.print(result, evaluationText(result))
}

// seedOf reads the one setting that every task has, and refuses others that would have no effect.
func seedOf(task evaluate.Task, o evaluate.Options) (uint64, error) {
	var given config.Settings
	if err := o.Train.Configure(&given); err != nil {
		return 0, work.Usage(err)
	}
	seedAlone := config.Settings{Training: config.Training{Seed: given.Seed}}
	if others := config.Differences(seedAlone, given); len(others) > 0 && !task.Trains(o.Protocol) {
		return 0, work.Usagef("--%s applies only to finetune and to --protocol paper", strings.Fields(others[0])[0])
	}
	return given.Seed, nil
}

func tasksText() string {
	var text strings.Builder
	for _, task := range evaluate.Tasks() {
		fmt.Fprintf(&text, "  %-13s %s\n", task.Name, task.About)
	}
	return text.String()
}

func completeTask(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	if len(args) == 0 {
		return evaluate.Names(), cobra.ShellCompDirectiveNoFileComp
	}
	return nil, cobra.ShellCompDirectiveDefault
}
