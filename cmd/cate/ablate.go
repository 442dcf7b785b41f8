package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"cate/internal/ablate"
	"cate/internal/dataset"
	"cate/internal/evaluate"
	"cate/internal/work"
)

func init() { commands = append(commands, ablateCommand) }

func ablateCommand(a *app) *cobra.Command {
	o := ablateOptions{work: a.work()}
	cmd := &cobra.Command{
		Use:   "ablate {STUDY | --vary KEY=A,B} DATA -o DIR",
		Short: "Compare settings, or run one of the paper's tables, over several seeds",
		Long: `Pretrain on DATA once for each row of a study and each seed, score the runs, and print the table.
The same command again resumes. Studies in one DIR share the runs that they have in common.
The settings that a study varies override the flags for them.

--vary makes a study of your own, with a row for each value of a setting and an untrained row as the control.
Given several times, it tries every combination. Within one value, + stands for a comma.

Studies:`,
		Example: `  cate ablate --vary views=2,4 videos/ -o studies
  cate ablate --vary encode=none,time,crop+time --vary lr=0.3,1 videos/ -o studies --validate
  cate ablate composition videos/ -o studies
  cate ablate early kinetics400/ -o studies --preset kinetics --eval ucf101/ --eval hmdb51/`,
		Args: cobra.RangeArgs(1, 2), ValidArgs: ablate.Names(),
		RunE: func(cmd *cobra.Command, args []string) error { return runAblate(cmd.Context(), a, o, args) },
	}
	for _, study := range ablate.Studies {
		cmd.Long += fmt.Sprintf("\n  %-17s %s", study.Name, study.About)
	}
	o.addFlags(cmd)
	return cmd
}

type ablateOptions struct {
	ablate.Options
	dir        string
	variations []string
	evalPaths  []string
	data       dataset.LoadOptions
	work       work.Options
}

func (o *ablateOptions) addFlags(cmd *cobra.Command) {
	f := cmd.Flags()
	addOutputFlag(cmd, &o.dir, "the `folder` for runs and tables")
	f.StringArrayVar(&o.variations, "vary", nil, "a setting and the values to compare, as `KEY=A,B`; may be repeated")
	f.BoolVar(&o.Validate, "validate", false,
		"pretrain and score within the training split, to choose without looking at val or test")
	f.StringArrayVar(&o.evalPaths, "eval", nil, "a `set` to score on in place of DATA; may be repeated")
	f.IntVar(&o.Seeds, "seeds", 3, "runs of each row, with seeds that count up from --seed")
	f.StringVar(&o.Protocol, "protocol", "",
		"of linear and early evaluation: cached or paper, as in cate eval (default: cached)")
	complete(cmd, "protocol", evaluate.Cached, evaluate.Paper)
	f.StringVar(&o.Readout, "readout", "",
		"of linear evaluation: grid or mean, as in cate eval (default: grid with --vary, otherwise mean)")
	complete(cmd, "readout", evaluate.Grid, evaluate.Mean)
	cmd.MarkFlagsMutuallyExclusive("validate", "eval")
	addKeepSeenFlag(cmd, &o.KeepSeen)
	addPresetFlag(cmd, &o.Preset, "what suits the data and the device")
	addTrainFlags(cmd, &o.Train)
	addDataFlags(cmd, &o.data.Options)
	addForceFlag(cmd, &o.work.Force)
	addDeviceFlags(cmd, &o.work)
}

func runAblate(ctx context.Context, a *app, o ablateOptions, args []string) error {
	study, path := "", args[len(args)-1]
	if len(args) == 2 {
		study = args[0]
	} else if len(o.variations) == 0 {
		return work.Usagef("give a STUDY and DATA, or --vary KEY=A,B and DATA")
	}
	for _, text := range o.variations {
		v, err := ablate.ParseVariation(text)
		if err != nil {
			return err
		}
		o.Vary = append(o.Vary, v)
	}
	if o.Seeds < 1 {
		return work.Usagef("seeds must be at least 1, not %d", o.Seeds)
	}
	if err := ablate.Check(study, o.dir, o.Options, o.work); err != nil { // before a long scan
		return err
	}
	set, err := dataset.Load(ctx, path, o.data, o.work)
	if err != nil {
		return err
	}
	for _, path := range o.evalPaths {
		other, err := dataset.Load(ctx, path, dataset.LoadOptions{}, o.work)
		if err != nil {
			return err
		}
		o.Eval = append(o.Eval, other)
	}
	table, err := ablate.Run(ctx, study, set, o.dir, o.Options, o.work)
	if err != nil {
		return err
	}
	return a.print(table, table.String())
}
