package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"cate/internal/dataset"
	"cate/internal/pretrain"
	"cate/internal/work"
)

func init() { commands = append(commands, pretrainCommand) }

func pretrainCommand(a *app) *cobra.Command {
	o := pretrainOptions{work: a.work()}
	cmd := &cobra.Command{
		Use:   "pretrain DATA -o RUN",
		Short: "Learn an encoder from videos, without their labels",
		Long: `Learn an encoder from the training videos of DATA, without their labels, and leave it in the folder RUN.
The same command again resumes. Ctrl-C saves first.

A published model that --init names stays frozen. It sees each frame once, and a small adapter learns from its
patches. With --whole or a --preset, all of it learns, which is far slower.

With --encode auto, short trials choose the encodings first. They add up to a quarter more steps, and are
judged by the labels of some training videos.`,
		Example: `  cate pretrain videos/ -o run
  cate pretrain videos/ -o run --init hf://facebook/dinov2-small
  cate pretrain kinetics400/ -o run --preset kinetics
  cate pretrain videos/ -o longer --init run --epochs 400 --encode crop,time`,
		Args: cobra.ExactArgs(1), Annotations: spreads,
		RunE: func(cmd *cobra.Command, args []string) error { return runPretrain(cmd.Context(), a, o, args) },
	}
	o.addFlags(cmd)
	return cmd
}

type pretrainOptions struct {
	pretrain.Options
	dir  string
	data dataset.Options
	work work.Options
}

func (o *pretrainOptions) addFlags(cmd *cobra.Command) {
	f := cmd.Flags()
	addOutputFlag(cmd, &o.dir, "the run's `folder`")
	addPresetFlag(cmd, &o.Preset, "what suits the data and the device")
	f.StringVar(&o.Init, "init", "", "a `model` to start from, such as a run or hf://facebook/dinov2-small")
	f.BoolVar(&o.Whole, "whole", false, "train all of a published model, and not a small adapter on it")
	f.BoolVar(&o.All, "all", false, "pretrain on the videos that eval scores on, too")
	addTrainFlags(cmd, &o.Train)
	addDataFlags(cmd, &o.data)
	addDeviceFlags(cmd, &o.work)
}

func runPretrain(ctx context.Context, a *app, o pretrainOptions, args []string) error {
	set, err := dataset.Load(ctx, args[0], dataset.LoadOptions{Options: o.data, Whole: o.All}, o.work)
	if err != nil {
		return err
	}
	r, err := pretrain.Run(ctx, set, o.dir, o.Options, o.work)
	if err != nil {
		return err
	}
	var text strings.Builder
	if r.Choice != nil {
		fmt.Fprintln(&text, r.Choice)
	}
	fmt.Fprintf(&text, "Pretrained on %d videos for %d steps", r.Videos, r.Settings.Steps)
	fmt.Fprintf(&text, ", to a loss of %.2f", r.Last.Loss)
	if r.Last.Chance > 0 {
		fmt.Fprintf(&text, " (chance is %.2f)", r.Last.Chance)
	}
	fmt.Fprintf(&text, ".%s\nThe model is %s", skippedText(r.Skipped), r.Model)
	return a.print(r, text.String())
}
