package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"cate/internal/dataset"
	"cate/internal/prepare"
)

func init() { commands = append(commands, prepareCommand) }

func prepareCommand(a *app) *cobra.Command {
	o := prepareOptions{}
	cmd := &cobra.Command{
		Use:   "prepare DATA -o DIR",
		Short: "Re-encode a set so that training decodes it several times faster",
		Long: `Re-encode a set for fast random access. DIR is itself DATA, with the same labels and splits.
The same command again resumes.`,
		Example: `  cate prepare kinetics400/ -o k400-fast
  cate prepare phone-videos/ -o small --short-side 256`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return runPrepare(cmd.Context(), a, o, args) },
	}
	o.addFlags(cmd)
	return cmd
}

type prepareOptions struct {
	dir       string
	shortSide uint
	force     bool
	data      dataset.Options
}

func (o *prepareOptions) addFlags(cmd *cobra.Command) {
	addOutputFlag(cmd, &o.dir, "the `folder` for the new set")
	cmd.Flags().UintVar(&o.shortSide, "short-side", 0, "scale larger videos down to so many `pixels`")
	addForceFlag(cmd, &o.force)
	addDataFlags(cmd, &o.data)
}

func runPrepare(ctx context.Context, a *app, o prepareOptions, args []string) error {
	w := a.work()
	w.Force = o.force
	set, err := dataset.Load(ctx, args[0], dataset.LoadOptions{Options: o.data, Whole: true}, w)
	if err != nil {
		return err
	}
	c, err := prepare.Set(ctx, set, o.dir, int(o.shortSide), w)
	if err != nil {
		return err
	}
	return a.print(c, fmt.Sprintf("Videos in %s: %d written, %d already there.%s",
		o.dir, c.Written, c.Reused, skippedText(c.Skipped)))
}
