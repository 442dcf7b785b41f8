package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"cate/internal/encoder"
	"cate/internal/output"
)

func init() { commands = append(commands, embedCommand) }

func embedCommand(a *app) *cobra.Command {
	o := embedOptions{modelAndData: modelAndData{work: a.work()}}
	cmd := &cobra.Command{
		Use:   "embed MODEL DATA -o OUT.npy",
		Short: "Write the features of each video",
		Long:  `Write one float32 row for each video, in the set's order, to OUT.npy. OUT.csv names the rows.`,
		Example: `  cate embed run videos/ -o features.npy
  cate embed hf://facebook/dinov2-small videos/ -o features.npy
  cate embed run recording.mp4 -o timeline.npy --hop 0.5`,
		Args: cobra.ExactArgs(2), Annotations: spreads,
		RunE: func(cmd *cobra.Command, args []string) error { return runEmbed(cmd.Context(), a, o, args) },
	}
	o.addFlags(cmd)
	return cmd
}

type embedOptions struct {
	encoder.EmbedOptions
	modelAndData
	file string
}

func (o *embedOptions) addFlags(cmd *cobra.Command) {
	f := cmd.Flags()
	addOutputFlag(cmd, &o.file, "the .npy `file`")
	f.IntVar(&o.Windows, "windows", 8, "evenly spaced windows that a video's row is the mean of")
	f.Float64Var(&o.Hop, "hop", 0, "write a row for each window instead, starting one every so many `seconds`")
	cmd.MarkFlagsMutuallyExclusive("windows", "hop")
	addForceFlag(cmd, &o.work.Force)
	o.modelAndData.addFlags(cmd)
}

func runEmbed(ctx context.Context, a *app, o embedOptions, args []string) error {
	if err := o.Check(); err != nil {
		return err
	}
	model, data := args[0], args[1]
	out, err := output.NewEmbeddings(o.file, data, o.Hop > 0, o.work)
	if err != nil {
		return err
	}
	a.makeWayFor(out.Features)
	a.makeWayFor(out.Names)
	m, set, err := o.open(ctx, model, data)
	if err != nil {
		return err
	}
	defer m.Close()
	skipped, err := m.Embed(ctx, set, o.EmbedOptions, out.Add)
	if err != nil || !o.work.IsFirst() {
		return err
	}
	if err := out.Write(); err != nil {
		return err
	}
	result := struct {
		*output.Embeddings
		Skipped int `json:"skipped"`
	}{out, skipped}
	return a.print(result, fmt.Sprintf("Wrote %d rows of %d values to %s, and their names to %s.%s",
		out.Rows, out.Width, out.Features, out.Names, skippedText(skipped)))
}
