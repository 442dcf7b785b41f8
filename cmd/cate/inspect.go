package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"cate/internal/dataset"
)

func init() { commands = append(commands, inspectCommand) }

func inspectCommand(a *app) *cobra.Command {
	o := inspectOptions{}
	cmd := &cobra.Command{
		Use:   "inspect DATA",
		Short: "Count a set's videos, classes and frames, and name every unusable file",
		Example: `  cate inspect videos/
  cate inspect train.csv --files --json`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return runInspect(cmd.Context(), a, o, args) },
	}
	o.addFlags(cmd)
	return cmd
}

type inspectOptions struct {
	data         dataset.Options
	files, quick bool
}

func (o *inspectOptions) addFlags(cmd *cobra.Command) {
	f := cmd.Flags()
	f.BoolVar(&o.files, "files", false, "list every usable file, with its [group or recording]")
	f.BoolVar(&o.quick, "quick", false, "read only the containers, as other commands do, and miss damage within frames")
	addDataFlags(cmd, &o.data)
}

func runInspect(ctx context.Context, a *app, o inspectOptions, args []string) error {
	set, err := dataset.Load(ctx, args[0], dataset.LoadOptions{Options: o.data, Verify: !o.quick}, a.work().Quietly())
	if err != nil {
		return err
	}
	s := set.Summary()
	if !o.files {
		s.Files = nil
	}
	for i, f := range s.Files {
		s.Files[i].Path, s.Files[i].Group = dataset.Legible(f.Path), dataset.Legible(f.Group)
	}
	for i, p := range s.Problems {
		s.Problems[i].Path = dataset.Legible(p.Path)
	}
	return a.print(s, summaryText(s))
}

func summaryText(s dataset.Summary) string {
	var text strings.Builder
	line := func(name, format string, args ...any) {
		fmt.Fprintf(&text, "%-11s%s\n", name, fmt.Sprintf(format, args...))
	}
	for _, f := range s.Files {
		about := f.Label
		if f.Group != "" {
			about += "  [" + f.Group + "]"
		}
		line(f.Split, "%s  %d frames, %d×%d, %.4g fps  %s", f.Path, f.Frames, f.Width, f.Height, f.FPS, about)
	}
	line("layout", "%s", s.Layout)
	line("videos", "%d, of which %d have no label", s.Videos, s.Unlabelled)
	for _, split := range slices.Sorted(maps.Keys(s.Splits)) {
		line("  "+split, "%d", s.Splits[split])
	}
	line("classes", "%d", s.Classes)
	line("frames", "%d (%s)", s.Frames, time.Duration(s.Seconds*float64(time.Second)).Round(time.Second))
	for _, note := range s.Notes {
		line("note", "%s", note)
	}
	for _, p := range s.Problems {
		kind := "warning"
		if p.Skipped {
			kind = "unusable"
		}
		line(kind, "%s: %s", p.Path, p.Reason)
	}
	return text.String()
}
