package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"cate/internal/dataset"
	"cate/internal/disk"
	"cate/internal/encoder"
	"cate/internal/index"
	"cate/internal/work"
)

func init() { commands = append(commands, searchCommand) }

func searchCommand(a *app) *cobra.Command {
	o := searchOptions{work: a.work()}
	cmd := &cobra.Command{
		Use:   "search MODEL INDEX QUERY",
		Short: "Find the moments in an index that look and move like a query video",
		Long: `Find the moments in an index that look and move like a query video, or a span of one.
A score of 1 is the same as the query, and about 0 is as like it as the index's usual window.`,
		Example: `  cate search run videos.index clip.mp4
  cate search run videos.index match.mp4 --from 71 --to 73.5 -o hits.html`,
		Args: cobra.ExactArgs(3),
		RunE: func(cmd *cobra.Command, args []string) error { return runSearch(cmd.Context(), a, o, args) },
	}
	o.addFlags(cmd)
	return cmd
}

type searchOptions struct {
	index.Query
	toFlag *pflag.Flag
	work   work.Options
}

func (o *searchOptions) addFlags(cmd *cobra.Command) {
	f := cmd.Flags()
	f.Float64Var(&o.From, "from", 0, "start the query so many `seconds` into its video")
	f.Float64Var(&o.To, "to", 0, "end the query so many `seconds` into its video (default: at the end)")
	o.toFlag = f.Lookup("to")
	f.IntVar(&o.Top, "top", 10, "`hits` to give")
	f.StringVarP(&o.Page, "output", "o", "", "also write the hits, as moving thumbnails, to this .html `file`")
	addForceFlag(cmd, &o.work.Force)
	addDeviceFlags(cmd, &o.work)
}

func runSearch(ctx context.Context, a *app, o searchOptions, args []string) error {
	model, dir, query := args[0], args[1], args[2]
	if o.Top < 1 || o.toFlag.Changed && o.To == 0 {
		return work.Usagef("--top and --to must be more than 0")
	}
	a.makeWayFor(o.Page)
	m, err := encoder.Open(ctx, model, o.work)
	if err != nil {
		return err
	}
	defer m.Close()
	hits, err := index.Find(ctx, m, dir, query, o.Query)
	if err != nil {
		return err
	}
	var text strings.Builder
	text.WriteString(" score     start       end  path\n")
	for i, h := range hits {
		hits[i].Path = dataset.Legible(h.Path)
		fmt.Fprintf(&text, "%6.3f  %8.2f  %8.2f  %s\n", h.Score, h.From, h.To, dataset.Legible(disk.Nearby(h.Path)))
	}
	if o.Page != "" {
		a.notify("wrote " + o.Page)
	}
	return a.print(map[string]any{"query": dataset.Legible(query), "hits": hits}, text.String())
}
