package main

import (
	"context"

	"github.com/spf13/cobra"

	"cate/internal/report"
	"cate/internal/work"
)

func init() { commands = append(commands, reportCommand) }

func reportCommand(a *app) *cobra.Command {
	o := reportOptions{work: a.work()}
	cmd := &cobra.Command{
		Use:   "report RUN... -o FILE.html",
		Short: "Write a page of curves, tables and pictures about one run, or several",
		Long: `Write one HTML file, which needs no network, about one run or several side by side. A run need not be
finished. Every run is scored as "cate eval" would, on the set that the first was trained on, and gains and losses
are measured from the first.`,
		Example: `  cate report run -o report.html
  cate report baseline run -o report.html --data labelled/ --classes sit,stand`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return runReport(cmd.Context(), a, o, args) },
	}
	o.addFlags(cmd)
	return cmd
}

type reportOptions struct {
	report.Options
	file string
	work work.Options
}

func (o *reportOptions) addFlags(cmd *cobra.Command) {
	f := cmd.Flags()
	addOutputFlag(cmd, &o.file, "the .html `file`")
	f.StringVar(&o.Data, "data", "", "the `set` to score on (default: the one that the first run was trained on)")
	f.StringArrayVar(&o.Classes, "classes", nil,
		"the classes in t-SNE, with commas between their `names` (default: the five largest)")
	f.IntVar(&o.MaxVideos, "max-videos", 10000, "`videos` to embed from each of the training and the scored split")
	f.StringVar(&o.Title, "title", "", "the page's heading (default: the runs' names)")
	addKeepSeenFlag(cmd, &o.KeepSeen)
	addDataFlags(cmd, &o.Load.Options)
	addForceFlag(cmd, &o.work.Force)
	addDeviceFlags(cmd, &o.work)
}

func runReport(ctx context.Context, a *app, o reportOptions, runs []string) error {
	a.makeWayFor(o.file)
	if err := report.Write(ctx, runs, o.file, o.Options, o.work); err != nil {
		return err
	}
	return a.print(map[string]any{"report": o.file}, "The report is "+o.file)
}
