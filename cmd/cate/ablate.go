package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"cate"
	"cate/internal/ablate"
)

func init() { commands = append(commands, ablateCommand) }

func ablateCommand(a *app) *cobra.Command {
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
	}
	for _, study := range ablate.Studies {
		cmd.Long += fmt.Sprintf("\n  %-17s %s", study.Name, study.About)
	}
	var o cate.AblateOptions
	dir, f := outputFlag(cmd, "the `folder` for runs and tables"), cmd.Flags()
	others := f.StringArray("eval", nil, "a `set` to score on in place of DATA; may be repeated")
	f.IntVar(&o.Seeds, "seeds", 3, "runs of each row, with seeds that count up from --seed")
	f.StringVar(&o.Protocol, "protocol", "", "of linear and early evaluation: cached or paper, as in cate eval (default: cached)")
	complete(cmd, "protocol", "cached", "paper")
	presetFlag(cmd, &o.Preset, "what suits the data and the device")
	training, set, device := trainFlags(cmd), dataFlags(cmd), a.deviceFlags(cmd)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		o.Options, o.TrainOptions = *device, *training
		if _, err := ablate.Find(args[0]); err != nil { // before a long scan
			return cate.Usage(err)
		} else if o.Seeds < 1 {
			return cate.Usage(fmt.Errorf("seeds must be at least 1, not %d", o.Seeds))
		}
		data, err := cate.OpenData(cmd.Context(), args[1], *set, o.Options)
		if err != nil {
			return err
		}
		for _, path := range *others {
			other, err := cate.OpenData(cmd.Context(), path, cate.DataOptions{}, o.Options)
			if err != nil {
				return err
			}
			o.Eval = append(o.Eval, other)
		}
		table, err := cate.Ablate(cmd.Context(), args[0], data, *dir, o)
		if err != nil {
			return err
		}
		return a.print(table, table.String())
	}
	return cmd
}
