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
		Use:   "ablate STUDY DATA -o DIR",
		Short: "Run a study, such as one of the paper's tables, over several seeds",
		Long: `Pretrain on DATA once for each row of a study and each seed, score the runs, and print the table.
The same command again resumes. Studies in one DIR share the runs that they have in common.
The settings that a study varies override the flags for them.

Studies:`,
		Example: `  cate ablate composition videos/ -o studies
  cate ablate early kinetics400/ -o studies --preset kinetics --eval ucf101/ --eval hmdb51/`,
		Args: cobra.ExactArgs(2), ValidArgs: ablate.Names(),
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
	dir       string
	evalPaths []string
	data      dataset.LoadOptions
	work      work.Options
}

func (o *ablateOptions) addFlags(cmd *cobra.Command) {
	f := cmd.Flags()
	addOutputFlag(cmd, &o.dir, "the `folder` for runs and tables")
	f.StringArrayVar(&o.evalPaths, "eval", nil, "a `set` to score on in place of DATA; may be repeated")
	f.IntVar(&o.Seeds, "seeds", 3, "runs of each row, with seeds that count up from --seed")
	f.StringVar(&o.Protocol, "protocol", "",
		"of linear and early evaluation: cached or paper, as in cate eval (default: cached)")
	complete(cmd, "protocol", evaluate.Cached, evaluate.Paper)
	addKeepSeenFlag(cmd, &o.KeepSeen)
	addPresetFlag(cmd, &o.Preset, "what suits the data and the device")
	addTrainFlags(cmd, &o.Train)
	addDataFlags(cmd, &o.data.Options)
	addForceFlag(cmd, &o.work.Force)
	addDeviceFlags(cmd, &o.work)
}

func runAblate(ctx context.Context, a *app, o ablateOptions, args []string) error {
	study, path := args[0], args[1]
	if _, err := ablate.Find(study); err != nil { // before a long scan
		return err
	}
	if o.Seeds < 1 {
		return work.Usagef("seeds must be at least 1, not %d", o.Seeds)
	}
	if err := ablate.CheckTables(study, o.dir, o.work); err != nil {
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
