package main

import (
	"github.com/spf13/cobra"

	"cate"
)

func init() { commands = append(commands, reportCommand) }

func reportCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "report RUN... -o FILE.html",
		Short: "Write a page of curves, tables and pictures about one run, or several",
		Long: `Write one HTML file, which needs no network, about one run or several side by side. A run need not be finished.
Every run is scored on the set that the first was trained on, and gains and losses are measured from the first.`,
		Example: `  cate report run -o report.html
  cate report baseline run -o report.html --data labelled/ --classes sit,stand`,
		Args: cobra.MinimumNArgs(1),
	}
	var o cate.ReportOptions
	out, f := outputFlag(cmd, "the .html `file`"), cmd.Flags()
	f.StringVar(&o.Data, "data", "", "the `set` to score on (default: the one that the first run was trained on)")
	f.StringArrayVar(&o.Classes, "classes", nil, "the classes in t-SNE, with commas between their `names` (default: the five largest)")
	f.IntVar(&o.MaxVideos, "max-videos", 10000, "`videos` to embed from each of the training and the scored split")
	f.StringVar(&o.Title, "title", "", "the page's heading (default: the runs' names)")
	set, device := dataFlags(cmd), a.deviceFlags(cmd)

	cmd.RunE = func(cmd *cobra.Command, runs []string) error {
		o.Options, o.DataOptions = *device, *set
		if err := cate.WriteReport(cmd.Context(), runs, *out, o); err != nil {
			return err
		}
		return a.print(map[string]any{"report": *out}, "The report is "+*out)
	}
	return cmd
}
