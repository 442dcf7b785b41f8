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
compare three encoders: untrained, pretrained with nothing encoded, and pretrained with the time shift encoded.
It takes about two minutes on two cores.`,
		Example: `  cate demo
  cate demo -o /tmp/demo --steps 2000`,
		Args: cobra.NoArgs,
	}
	var o demoOptions
	cmd.Flags().StringVarP(&o.dir, "output", "o", "demo", "the `folder` for videos, runs and report")
	cmd.Flags().IntVar(&o.steps, "steps", 300, "steps of each pretraining")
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
	var runs []string
	top1 := map[string]float64{}
	for _, variant := range []struct {
		name   string
		adjust func(*cate.Settings)
	}{
		// At a rate of zero the weights stay as drawn, while batch norm takes its statistics from the data.
		{"untrained", func(s *cate.Settings) { s.Steps, s.LR = min(60, o.steps), 0 }},
		{"unencoded", func(s *cate.Settings) { s.Steps, s.Encode = o.steps, nil }},
		{"trained", func(s *cate.Settings) { s.Steps = o.steps }},
	} {
		run := filepath.Join(o.dir, variant.name)
		if top1[variant.name], err = demoRun(ctx, data, run, o.Options, variant.adjust); err != nil {
			return err
		}
		runs = append(runs, run)
	}
	page, chance := filepath.Join(o.dir, "report.html"), 100/float64(data.Summary().Classes)
	err = cate.WriteReport(ctx, runs, page, cate.ReportOptions{
		Options: o.Options, Title: "Eight actions that differ by direction alone",
		Summary: "No single frame tells these actions apart. One encoder has random weights. The others were pretrained on the training videos, " +
			"without their labels: “trained” with its head told the time between two views, and “unencoded” without.",
	})
	if err != nil {
		return err
	}
	result := map[string]any{"chance": chance, "report": page}
	for name, accuracy := range top1 {
		result[name] = accuracy
	}
	return a.print(result, fmt.Sprintf(`Top-1 accuracy of a linear classifier, on videos that no encoder has seen:
  chance                    %5.1f%%
  untrained                 %5.1f%%
  trained, nothing encoded  %5.1f%%
  trained, time encoded     %5.1f%%
The report is %s`, chance, top1["untrained"], top1["unencoded"], top1["trained"], page))
}

// demoRun pretrains with the fast preset, and returns the linear top-1.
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
