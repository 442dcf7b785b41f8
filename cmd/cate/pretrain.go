package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"cate"
)

func init() { commands = append(commands, pretrainCommand) }

func pretrainCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "pretrain DATA -o RUN",
		Short: "Learn an encoder from videos, without their labels",
		Long: `Learn an encoder from the training videos of DATA, without their labels, and leave it in the folder RUN.
The same command again resumes. Ctrl-C saves first.

With --encode auto, short trials choose the encodings first. They add up to a quarter more steps, and are
judged by the labels of some training videos.`,
		Example: `  cate pretrain videos/ -o run
  cate pretrain kinetics400/ -o run --preset kinetics
  cate pretrain videos/ -o longer --init run --epochs 400 --encode crop,time`,
		Args: cobra.ExactArgs(1), Annotations: spreads,
	}
	var o cate.PretrainOptions
	run := outputFlag(cmd, "the run's `folder`")
	presetFlag(cmd, &o.Preset, "what suits the data and the device")
	cmd.Flags().StringVar(&o.Init, "init", "", "a `model` to start from")
	cmd.Flags().BoolVar(&o.All, "all", false, "pretrain on the videos that eval scores on, too")
	training, set, device := trainFlags(cmd), dataFlags(cmd), a.deviceFlags(cmd)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		o.Options, o.TrainOptions, set.Whole = *device, *training, o.All
		data, err := cate.OpenData(cmd.Context(), args[0], *set, o.Options)
		if err != nil {
			return err
		}
		r, err := cate.Pretrain(cmd.Context(), data, *run, o)
		if err != nil {
			return err
		}
		evidence := ""
		if r.Choice != nil {
			evidence = r.Choice.String() + "\n"
		}
		return a.print(r, evidence+fmt.Sprintf("Pretrained on %d videos for %d steps, to a loss of %.2f (chance is %.2f).%s\nThe model is %s",
			r.Videos, r.Settings.Steps, r.Last.Loss, r.Last.Chance, skippedText(r.Skipped), r.Model))
	}
	return cmd
}
