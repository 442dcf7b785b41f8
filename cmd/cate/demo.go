package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"cate"
	"cate/internal/demo"
)

func init() { commands = append(commands, demoCommand) }

type demoOptions struct {
	cate.Options
	dir             string
	steps, perClass int
}

func demoCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Make a small video set, pretrain on it, evaluate, and write a report",
		Long: `Make videos of eight actions that differ by direction alone, pretrain on them without their labels, and
compare the encoder with an untrained one. It takes about three minutes on two cores.`,
		Example: `  cate demo
  cate demo -o /tmp/demo --steps 2000`,
		Args: cobra.NoArgs,
	}
	var o demoOptions
	cmd.Flags().StringVarP(&o.dir, "output", "o", "demo", "the `folder` for videos, runs and report")
	cmd.Flags().IntVar(&o.steps, "steps", 700, "steps of pretraining")
	cmd.Flags().IntVar(&o.perClass, "videos", 40, "videos of each action, for training and again for validation")
	device := a.deviceFlags(cmd)

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if o.Options = *device; o.perClass < 1 {
			return cate.Usage(errors.New("--videos must be at least 1"))
		}
		return runDemo(cmd.Context(), a, o)
	}
	return cmd
}

func runDemo(ctx context.Context, a *app, o demoOptions) error {
	videos := filepath.Join(o.dir, "generated")
	err := demo.Write(ctx, videos, o.perClass, func(done, total int) {
		a.progress(cate.Progress{Stage: "making videos", Done: done, Total: total})
	})
	if err != nil {
		return err
	}
	data, err := cate.OpenData(ctx, videos, cate.DataOptions{}, o.Options)
	if err != nil {
		return err
	}
	// At a rate of zero the weights stay as drawn, while batch norm takes its statistics from the data.
	untrained, trained := filepath.Join(o.dir, "untrained"), filepath.Join(o.dir, "trained")
	before, err := demoRun(ctx, data, untrained, o.Options, func(s *cate.Settings) { s.Steps, s.LR = min(60, o.steps), 0 })
	if err != nil {
		return err
	}
	after, err := demoRun(ctx, data, trained, o.Options, func(s *cate.Settings) { s.Steps = o.steps })
	if err != nil {
		return err
	}
	page, chance := filepath.Join(o.dir, "report.html"), 100/float64(data.Summary().Classes)
	err = cate.WriteReport(ctx, []string{untrained, trained}, page, cate.ReportOptions{
		Options: o.Options, Title: "Eight actions that differ by direction alone",
		Summary: "No single frame tells these actions apart. One encoder has random weights; the other was pretrained on the training videos, without their labels.",
	})
	if err != nil {
		return err
	}
	return a.print(map[string]any{"chance": chance, "untrained": before, "trained": after, "report": page}, fmt.Sprintf(
		`Top-1 accuracy of a linear classifier, on videos that neither encoder has seen:
  chance     %5.1f%%
  untrained  %5.1f%%
  trained    %5.1f%%
The report is %s`, chance, before, after, page))
}

// demoRun pretrains with the fast preset, and returns its linear top-1.
func demoRun(ctx context.Context, data *cate.Data, run string, o cate.Options, adjust func(*cate.Settings)) (float64, error) {
	configure := func(s *cate.Settings) error {
		s.Stride = 2
		adjust(s)
		return nil
	}
	_, err := cate.Pretrain(ctx, data, run, cate.PretrainOptions{Options: o, Preset: "fast", TrainOptions: cate.TrainOptions{Configure: configure}})
	if err != nil {
		return 0, err
	}
	model, err := cate.Open(run, o)
	if err != nil {
		return 0, err
	}
	defer model.Close()
	e, err := model.Evaluate(ctx, "linear", data, cate.EvalOptions{})
	if err != nil {
		return 0, err
	}
	return *e.Top1, nil
}
