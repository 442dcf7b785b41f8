package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"cate/internal/bench"
	"cate/internal/dataset"
	"cate/internal/work"
)

func init() { commands = append(commands, benchCommand) }

func benchCommand(a *app) *cobra.Command {
	o := benchOptions{work: a.work()}
	cmd := &cobra.Command{
		Use:   "bench step|files|embed [DATA]",
		Short: "Measure clips a second on this machine",
		Long: `Measure clips a second. A batch of B videos, 16 unless --batch is given, is 2B clips, or --views times B.

  step    whole training steps, on random clips that are already on the device
  files   training from the videos of DATA, with every augmentation and no cache
  embed   the frozen encoder

--steps gives the number of calls to time; without it, they take ten seconds.`,
		Example: `  cate bench step --preset small
  cate bench files videos/ --preset ssv2
  cate bench step --batch 1024`,
		Args: benchArgs, ValidArgs: []string{"step", "files", "embed"}, Annotations: spreads,
		RunE: func(cmd *cobra.Command, args []string) error { return runBench(cmd.Context(), a, o, args) },
	}
	o.addFlags(cmd)
	return cmd
}

type benchOptions struct {
	bench.Options
	warmup uint
	plan   bool
	data   dataset.Options
	work   work.Options
}

func (o *benchOptions) addFlags(cmd *cobra.Command) {
	addPresetFlag(cmd, &o.Preset, "kinetics")
	cmd.Flags().UintVar(&o.warmup, "warmup", 2, "`calls` before the clock starts")
	cmd.Flags().BoolVar(&o.plan, "plan", false, "also show each loop of the compiled functions, with its time")
	addTrainFlags(cmd, &o.Train)
	addDataFlags(cmd, &o.data)
	addDeviceFlags(cmd, &o.work)
}

func runBench(ctx context.Context, a *app, o benchOptions, args []string) error {
	o.Warmup = int(o.warmup)
	if o.plan {
		o.Plan = a.stderr
	}
	r, err := timeJob(ctx, o, args)
	if err != nil {
		return err
	}
	return a.print(r, fmt.Sprintf("%s on %s in %s: %.1f ms, %.2f clips/s, %.0f GFLOP/s",
		args[0], r.Device, r.Precision, 1000*r.StepSeconds, r.ClipsPerSecond, r.GFLOPS))
}

func timeJob(ctx context.Context, o benchOptions, args []string) (bench.Result, error) {
	switch args[0] {
	case "step":
		return bench.Step(ctx, o.Options, o.work)
	case "embed":
		return bench.Embed(ctx, o.Options, o.work)
	}
	set, err := dataset.LoadUnsplit(ctx, args[1], o.data, o.work)
	if err != nil {
		return bench.Result{}, err
	}
	return bench.Files(ctx, set, o.Options, o.work)
}

func benchArgs(_ *cobra.Command, args []string) error {
	if len(args) == 1 && (args[0] == "step" || args[0] == "embed") || len(args) == 2 && args[0] == "files" {
		return nil
	}
	return errors.New("bench takes step, embed, or files and DATA")
}
