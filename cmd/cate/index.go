package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"cate"
)

func init() { commands = append(commands, indexCommand) }

func indexCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "index MODEL DATA -o INDEX",
		Short: "Index a collection by time windows, for search",
		Long: `Index a collection by time windows. The same command again embeds only new and changed videos, drops those
that have left, and so resumes. One index can hold several collections.`,
		Example: `  cate index run videos/ -o videos.index
  cate index run more-videos/ -o videos.index`,
		Args: cobra.ExactArgs(2),
	}
	var o cate.IndexOptions
	dir := outputFlag(cmd, "the index's `folder`")
	cmd.Flags().Float64Var(&o.Hop, "hop", 0, "`seconds` between the starts of windows (default: the index's own, or half a window)")
	cmd.Flags().BoolVar(&o.Prune, "prune", false, "also drop other collections' videos whose files no longer exist")
	set, device := dataFlags(cmd), a.deviceFlags(cmd)
	set.Whole = true

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return withModel(cmd.Context(), args, *set, *device, func(model *cate.Model, data *cate.Data) error {
			r, err := model.Index(cmd.Context(), data, *dir, o)
			if err != nil {
				return err
			}
			return a.print(r, fmt.Sprintf("Videos: %d added, %d updated, %d unchanged, %d removed.%s\n%s holds %d videos in %d windows, one every %g seconds.",
				r.Added, r.Updated, r.Unchanged, r.Removed, skippedText(r.Skipped), *dir, r.Videos, r.Windows, r.Hop))
		})
	}
	return cmd
}
