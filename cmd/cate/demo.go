package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"cate/internal/demo"
	"cate/internal/work"
)

func init() { commands = append(commands, demoCommand) }

func demoCommand(a *app) *cobra.Command {
	o := demoOptions{work: a.work()}
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Make a small video set, pretrain on it, evaluate, and write a report",
		Long: `Make videos of eight actions that differ by direction alone, pretrain on them without their labels, and
compare the encoder with an untrained one. It takes about three minutes on two cores.`,
		Example: `  cate demo
  cate demo -o /tmp/demo --steps 2000`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return runDemo(cmd.Context(), a, o) },
	}
	o.addFlags(cmd)
	return cmd
}

type demoOptions struct {
	demo.Options
	dir  string
	work work.Options
}

func (o *demoOptions) addFlags(cmd *cobra.Command) {
	f := cmd.Flags()
	f.StringVarP(&o.dir, "output", "o", "demo", "the `folder` for videos, runs and report")
	f.IntVar(&o.Steps, "steps", 700, "steps of pretraining")
	f.IntVar(&o.PerClass, "videos", 40, "videos of each action, for training and again for validation")
	addForceFlag(cmd, &o.work.Force)
	addDeviceFlags(cmd, &o.work)
}

func runDemo(ctx context.Context, a *app, o demoOptions) error {
	r, err := demo.Run(ctx, o.dir, o.Options, o.work)
	if err != nil {
		return err
	}
	return a.print(r, fmt.Sprintf(`Top-1 accuracy of a linear classifier, on videos that neither encoder has seen:
             from mean features   from the grid read-out
  chance     %5.1f%%               %5.1f%%
  untrained  %5.1f%%               %5.1f%%
  trained    %5.1f%%               %5.1f%%
The report is %s`, r.Chance, r.Chance, r.Untrained, r.UntrainedGrid, r.Trained, r.TrainedGrid, r.Report))
}
