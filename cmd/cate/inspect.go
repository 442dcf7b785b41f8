package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"cate"
)

func init() { commands = append(commands, inspectCommand) }

func inspectCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "inspect DATA",
		Short: "Count a set's videos, classes and frames, and name every unusable file",
		Example: `  cate inspect videos/
  cate inspect train.csv --files --json`,
		Args: cobra.ExactArgs(1),
	}
	files := cmd.Flags().Bool("files", false, "list every usable file")
	quick := cmd.Flags().Bool("quick", false, "read only the containers, as other commands do, and miss damage within frames")
	set := dataFlags(cmd)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		set.Verify = !*quick
		data, err := cate.OpenData(cmd.Context(), args[0], *set, cate.Options{Progress: a.progress})
		if err != nil {
			return err
		}
		s := data.Summary()
		if !*files {
			s.Files = nil
		}
		return a.print(s, describeSet(s))
	}
	return cmd
}

func describeSet(s cate.Summary) string {
	var text strings.Builder
	line := func(name, format string, args ...any) {
		fmt.Fprintf(&text, "%-11s%s\n", name, fmt.Sprintf(format, args...))
	}
	for _, f := range s.Files {
		line(f.Split, "%s  %d frames, %d×%d, %.4g fps  %s", f.Path, f.Frames, f.Width, f.Height, f.FPS, f.Label)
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
		line(map[bool]string{true: "unusable", false: "warning"}[p.Skipped], "%s: %s", p.Path, p.Reason)
	}
	return text.String()
}
