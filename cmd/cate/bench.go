package main

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"cate"
	"cate/internal/bench"
	"cate/internal/config"
	"cate/internal/dataset"
	"cate/internal/engine"
	"cate/internal/train"
)

func init() { commands = append(commands, benchCommand) }

func benchCommand(a *app) *cobra.Command {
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
	}
	var preset string
	presetFlag(cmd, &preset, "kinetics")
	warmup := cmd.Flags().Uint("warmup", 2, "`calls` before the clock starts")
	training, set, device := trainFlags(cmd), dataFlags(cmd), a.deviceFlags(cmd)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		job, err := benchJob(a, cmp.Or(preset, "kinetics"), *training, *device)
		if err != nil {
			return err
		}
		defer job.Device.Close()
		t := bench.Timing{Warmup: int(*warmup), Steps: job.Settings.Steps}
		var r bench.Result
		switch args[0] {
		case "step":
			r, err = bench.Step(cmd.Context(), job, t)
		case "embed":
			r, err = bench.Embed(cmd.Context(), job, t)
		case "files":
			var videos *dataset.Set
			if videos, err = dataset.Open(args[1], dataset.Options{Split: set.Split, Target: set.Target, Shots: set.Shots}); err != nil {
				return err
			}
			if err = videos.Scan(cmd.Context(), dataset.ScanOptions{}); err == nil {
				r, err = bench.Files(cmd.Context(), job, videos.Items, t)
			}
		}
		if err != nil {
			return err
		}
		return a.print(r, fmt.Sprintf("%s on %s in %s: %.1f ms, %.2f clips/s, %.0f GFLOP/s",
			args[0], job.Device.Name, job.Device.Precision(), 1000*r.StepSeconds, r.ClipsPerSecond, r.GFLOPS))
	}
	return cmd
}

func benchArgs(_ *cobra.Command, args []string) error {
	if len(args) == 1 && (args[0] == "step" || args[0] == "embed") || len(args) == 2 && args[0] == "files" {
		return nil
	}
	return errors.New("bench takes step, embed, or files and DATA")
}

func benchJob(a *app, preset string, t cate.TrainOptions, o cate.Options) (job train.Job, err error) {
	s, err := config.Preset(preset)
	if s.Batch, s.Epochs, s.Steps = 16, 1, 0; err == nil {
		err = t.Configure(&s)
	}
	choice := engine.Options{Device: o.Device, Precision: o.Precision, World: o.World}
	if t.MicroBatch > 0 {
		s.NormGroup = min(t.MicroBatch*cmp.Or[engine.World](o.World, engine.Alone{}).Size(), s.Batch)
	}
	if err != nil {
		return job, cate.Usage(err)
	}
	if err := cmp.Or(s.Check(), choice.Check()); err != nil {
		return job, cate.Usage(err)
	}
	job = train.Job{Settings: s, Workers: o.Workers, Notify: a.notify, OnProblem: func(p cate.Problem) { a.notify(p.Path + ": " + p.Reason) }}
	if job.Device, err = engine.Open(choice); err != nil {
		return job, err
	}
	for _, warning := range job.Device.Warnings {
		a.notify("warning: " + warning)
	}
	return job, nil
}
