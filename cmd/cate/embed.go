package main

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"

	"github.com/gomlx/gomlx/core/tensors"
	"github.com/gomlx/gomlx/core/tensors/numpy"
	"github.com/spf13/cobra"

	"cate"
	"cate/internal/dataset"
	"cate/internal/disk"
)

func init() { commands = append(commands, embedCommand) }

func embedCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "embed MODEL DATA -o OUT.npy",
		Short: "Write the features of each video",
		Long:  `Write one float32 row for each video, in the set's order, to OUT.npy. OUT.csv names the rows.`,
		Example: `  cate embed run videos/ -o features.npy
  cate embed run recording.mp4 -o timeline.npy --hop 0.5`,
		Args: cobra.ExactArgs(2), Annotations: spreads,
	}
	var o cate.EmbedOptions
	out := outputFlag(cmd, "the .npy `file`")
	cmd.Flags().IntVar(&o.Windows, "windows", 8, "evenly spaced windows that a video's row is the mean of")
	cmd.Flags().Float64Var(&o.Hop, "hop", 0, "write a row for each window instead, starting one every so many `seconds`")
	cmd.MarkFlagsMutuallyExclusive("windows", "hop")
	set, device := dataFlags(cmd), a.deviceFlags(cmd)
	set.Whole = true

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		stem, ok := strings.CutSuffix(*out, ".npy")
		if !ok {
			return cate.Usage(fmt.Errorf("the output must end in .npy, which %s does not", *out))
		}
		names := stem + ".csv"
		if err := a.checkTable(names, args[1], "embed", func(text []byte) bool { return namesRowsOf(text, *out) }); err != nil {
			return err
		}
		if err := a.checkWritable(*out); err != nil {
			return err
		}
		return withModel(cmd.Context(), args, *set, *device, func(model *cate.Model, data *cate.Data) error {
			var features []float32
			columns := map[bool]int{false: 2, true: 4}[o.Hop > 0]
			table := [][]string{[]string{"path", "label", "start", "end"}[:columns]}
			skipped, err := model.Embed(cmd.Context(), data, o, func(e cate.Embedding) error {
				features = append(features, e.Features...)
				table = append(table, []string{dataset.Cell(e.Path), dataset.Cell(e.Label), fmt.Sprintf("%.3f", e.From), fmt.Sprintf("%.3f", e.To)}[:columns])
				return nil
			})
			if err != nil || !a.isFirst() {
				return err
			}
			rows, width := len(table)-1, len(features)/(len(table)-1)
			if err := writeEmbeddings(*out, tensors.FromFlatDataAndDimensions(features, rows, width), names, table); err != nil {
				return err
			}
			return a.print(map[string]any{"rows": rows, "width": width, "skipped": skipped, "features": *out, "names": names},
				fmt.Sprintf("Wrote %d rows of %d values to %s, and their names to %s.%s", rows, width, *out, names, skippedText(skipped)))
		})
	}
	return cmd
}

var namesHeader = regexp.MustCompile(`^path,label(,start,end)?\n`)

// namesRowsOf reports whether text is a table as embed writes it, with as many rows as the file features.
func namesRowsOf(text []byte, features string) bool {
	table, _ := csv.NewReader(bytes.NewReader(text)).ReadAll()
	start, _ := readStart(features, 128)
	return namesHeader.Match(text) && bytes.Contains(start, fmt.Appendf(nil, "'shape': (%d,", len(table)-1))
}

// readStart gives a file's first n bytes, or all if it has fewer.
func readStart(path string, n int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, n))
}

// writeEmbeddings removes the old names just before the new rows take their place, so that no crash or full disk
// leaves rows beside the wrong names.
func writeEmbeddings(out string, features *tensors.Tensor, names string, table [][]string) error {
	err := disk.Write(out, func(w io.Writer) error {
		if err := numpy.ToNpyWriter(features, w); err != nil {
			return err
		}
		if err := os.Remove(names); !errors.Is(err, os.ErrNotExist) {
			return err
		}
		return nil
	})
	if err != nil {
		return err
	}
	return disk.Write(names, func(w io.Writer) error { return csv.NewWriter(w).WriteAll(table) })
}
