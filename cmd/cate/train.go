package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"cate/internal/dataset"
	"cate/internal/learn"
	"cate/internal/work"
)

func init() { commands = append(commands, trainCommand) }

func trainCommand(a *app) *cobra.Command {
	o := trainOptions{work: a.work()}
	cmd := &cobra.Command{
		Use:   "train DATA -o RUN",
		Short: "Make a classifier from videos, some of which have labels",
		Long: `Pretrain on the training videos of DATA, labelled or not, and fine-tune if that clearly pays on some
that are set aside. Add a published network, frozen, if cross-validation finds that it helps. Then fit a classifier,
and score it once on the held-out videos. RUN gets a report, and is a MODEL for every other command.

The default network is downloaded once (88 MB). Without the hub, or with --init none, the run goes on without one.

The same command again resumes. After more videos are labelled, it keeps the pretraining if it can.
The settings are those of pretraining, and seldom need changing.`,
		Example: `  cate train videos/ -o run
  cate train labels.csv -o run --time 10m
  cate train labels.csv -o control --no-pretrain`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return runTrain(cmd.Context(), a, o, args) },
	}
	o.addFlags(cmd)
	return cmd
}

type trainOptions struct {
	learn.Options
	dir  string
	data dataset.LoadOptions
	work work.Options
}

func (o *trainOptions) addFlags(cmd *cobra.Command) {
	f := cmd.Flags()
	addOutputFlag(cmd, &o.dir, "the run's `folder`")
	f.DurationVar(&o.Time, "time", 0, "end within this long, such as 10m or 2h (default: as long as suits the data)")
	f.StringVar(&o.Init, "init", "", "a `model` to start from, or none (default: hf://facebook/dinov2-small)")
	f.BoolVar(&o.NoPretrain, "no-pretrain", false, "keep the encoder's first weights, to see what pretraining adds")
	addDataFlags(cmd, &o.data.Options)
	addForceFlag(cmd, &o.work.Force)
	addDeviceFlags(cmd, &o.work)
	addPresetFlag(cmd, &o.Preset, "what suits the data and the device")
	addTrainFlags(cmd, &o.Train)
}

func runTrain(ctx context.Context, a *app, o trainOptions, args []string) error {
	o.Started = time.Now()
	if err := o.Check(); err != nil {
		return err
	}
	set, err := dataset.Load(ctx, args[0], o.data, o.work)
	if err != nil {
		return err
	}
	r, err := learn.Run(ctx, set, o.dir, o.Options, o.work)
	if err != nil {
		return err
	}
	return a.print(r, trainedText(r, o.dir, args[0]))
}

func trainedText(r *learn.Result, run, data string) string {
	var text strings.Builder
	fmt.Fprintf(&text, "On %d held-out videos: %s.\n", r.Test, figuresText(&r.Result))
	fmt.Fprintf(&text, "Learnt %d classes from %d labelled videos.", len(r.Classes), r.Train)
	fmt.Fprintln(&text, skippedText(r.Skipped))
	fmt.Fprintln(&text, r.Verdict())
	for _, note := range r.Notes {
		fmt.Fprintf(&text, "Note: %s.\n", note)
	}
	fmt.Fprintf(&text, "The report is %s\n", r.Report)
	return text.String() + nextText(run, data)
}

// nextText gives the command that puts a classifier to use.
func nextText(run, data string) string {
	const format = "To label these videos, or others in their place:\n  cate predict %s %s -o predictions.csv"
	return fmt.Sprintf(format, argument(run), argument(data))
}

// argument is a path as it is typed to a shell.
func argument(path string) string {
	if strings.HasPrefix(path, "-") {
		path = "./" + path
	}
	return shellescape.Quote(path)
}
