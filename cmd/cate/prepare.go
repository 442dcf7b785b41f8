package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"cate"
)

func init() { commands = append(commands, prepareCommand) }

func prepareCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "prepare DATA -o DIR",
		Short: "Re-encode a set so that training decodes it several times faster",
		Long: `Re-encode a set for fast random access. DIR is itself DATA, with the same labels and splits.
The same command again resumes.`,
		Example: `  cate prepare kinetics400/ -o k400-fast
  cate prepare phone-videos/ -o small --short-side 256`,
		Args: cobra.ExactArgs(1),
	}
	dir := outputFlag(cmd, "the `folder` for the new set")
	shortSide := cmd.Flags().Uint("short-side", 0, "scale larger videos down to so many `pixels`")
	set := dataFlags(cmd)
	set.Whole = true

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		data, err := cate.OpenData(cmd.Context(), args[0], *set, a.options())
		if err != nil {
			return err
		}
		r, err := data.Prepare(cmd.Context(), *dir, int(*shortSide), a.options())
		if err != nil {
			return err
		}
		return a.print(r, fmt.Sprintf("Videos in %s: %d written, %d already there.%s", *dir, r.Written, r.Reused, skippedText(r.Skipped)))
	}
	return cmd
}
