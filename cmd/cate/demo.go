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
		Short: "Make a small video set, train a classifier on it, and write a report",
		Long: `Make videos of eight actions that differ by order and direction, and label a few of them. Then run
"cate train" on them, with pretraining and without, and compare the two. It takes a few minutes.`,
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
	f.IntVar(&o.Steps, "steps", demo.DefaultSteps, "steps of pretraining")
	f.IntVar(&o.PerClass, "videos", demo.DefaultPerClass,
		"videos of each action, for training and again for validation")
	f.Uint64Var(&o.Seed, "seed", 0, "seed of training; the videos are the same with any")
	addForceFlag(cmd, &o.work.Force)
	addDeviceFlags(cmd, &o.work)
}

func runDemo(ctx context.Context, a *app, o demoOptions) error {
	r, err := demo.Run(ctx, o.dir, o.Options, o.work)
	if err != nil {
		return err
	}
	return a.print(r, fmt.Sprintf(`Top-1 accuracy on %d held-out videos, from %d videos with %d labels:
  chance               %5.1f%%
  without pretraining  %5.1f%%
  with pretraining     %5.1f%%
The report is %s
%s`, r.Test, r.Videos, r.Labelled, r.Chance, r.Untrained, r.Trained, r.Report, nextText(r.Model, r.Data)))
}
