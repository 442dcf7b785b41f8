package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"cate/internal/index"
)

func init() { commands = append(commands, indexCommand) }

func indexCommand(a *app) *cobra.Command {
	o := indexOptions{modelAndData: modelAndData{work: a.work()}}
	cmd := &cobra.Command{
		Use:   "index MODEL DATA -o INDEX",
		Short: "Index a collection by time windows, for search",
		Long: "Index a collection by time windows. " +
			"The same command again embeds only new and changed videos, drops those\n" +
			"that have left, and so resumes. It also mends any damage. One index can hold several collections.",
		Example: `  cate index run videos/ -o videos.index
  cate index run more-videos/ -o videos.index`,
		Args: cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error { return runIndex(cmd.Context(), a, o, args) },
	}
	o.addFlags(cmd)
	return cmd
}

type indexOptions struct {
	index.Options
	modelAndData
	dir string
}

func (o *indexOptions) addFlags(cmd *cobra.Command) {
	f := cmd.Flags()
	addOutputFlag(cmd, &o.dir, "the index's `folder`")
	f.Float64Var(&o.Hop, "hop", 0,
		"`seconds` between the starts of windows (default: the index's own, or half a window)")
	f.BoolVar(&o.Prune, "prune", false, "also drop other collections' videos whose files no longer exist")
	o.modelAndData.addFlags(cmd)
}

func runIndex(ctx context.Context, a *app, o indexOptions, args []string) error {
	m, set, err := o.open(ctx, args[0], args[1])
	if err != nil {
		return err
	}
	defer m.Close()
	c, err := index.Update(ctx, m, set, o.dir, o.Options)
	if err != nil {
		return err
	}
	changes := fmt.Sprintf("Videos: %d added, %d updated, %d unchanged, %d removed.%s\n",
		c.Added, c.Updated, c.Unchanged, c.Removed, skippedText(c.Skipped))
	if c.Repaired > 0 {
		changes += fmt.Sprintf("Videos embedded again because the index was damaged: %d.\n", c.Repaired)
	}
	size := fmt.Sprintf("%s holds %d videos in %d windows, one every %g seconds.", o.dir, c.Videos, c.Windows, c.Hop)
	return a.print(c, changes+size)
}
