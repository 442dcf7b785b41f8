package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"cate"
	"cate/internal/disk"
)

func init() { commands = append(commands, searchCommand) }

func searchCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "search MODEL INDEX QUERY",
		Short: "Find the moments in an index that look and move like a query video",
		Long: `Find the moments in an index that look and move like a query video, or a span of one.
A score of 1 is the same as the query, and about 0 is as like it as the index's usual window.`,
		Example: `  cate search run videos.index clip.mp4
  cate search run videos.index match.mp4 --from 71 --to 73.5 -o hits.html`,
		Args: cobra.ExactArgs(3),
	}
	var o cate.SearchOptions
	f := cmd.Flags()
	f.Float64Var(&o.From, "from", 0, "start the query so many `seconds` into its video")
	f.Float64Var(&o.To, "to", 0, "end the query so many `seconds` into its video (default: at the end)")
	f.IntVar(&o.Top, "top", 10, "`hits` to give")
	f.StringVarP(&o.Page, "output", "o", "", "also write the hits, as moving thumbnails, to this .html `file`")
	device := a.deviceFlags(cmd)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if o.Top < 1 || f.Changed("to") && o.To == 0 {
			return cate.Usage(errors.New("--top and --to must be more than 0"))
		}
		model, err := cate.Open(args[0], *device)
		if err != nil {
			return err
		}
		defer model.Close()
		hits, err := model.Search(cmd.Context(), args[1], args[2], o)
		if err != nil {
			return err
		}
		var text strings.Builder
		text.WriteString(" score     start       end  path\n")
		for _, h := range hits {
			fmt.Fprintf(&text, "%6.3f  %8.2f  %8.2f  %s\n", h.Score, h.From, h.To, disk.Nearby(h.Path))
		}
		if o.Page != "" {
			a.notify("wrote " + o.Page)
		}
		return a.print(map[string]any{"query": args[2], "hits": hits}, text.String())
	}
	return cmd
}
