package main

import (
	"encoding/csv"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"cate"
	"cate/internal/dataset"
	"cate/internal/disk"
)

func init() { commands = append(commands, predictCommand) }

func predictCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "predict MODEL DATA",
		Short: "Label new videos with a saved classifier",
		Long: `Give the likeliest labels of each video, and their probabilities, as CSV.
MODEL is one that "cate eval linear" or "cate eval finetune" saved with -o.`,
		Example: `  cate predict classifier.safetensors new-videos/ -o labels.csv
  cate predict classifier.safetensors recording.mp4 --hop 0.5 --top 1`,
		Args: cobra.ExactArgs(2), Annotations: spreads,
	}
	var o cate.PredictOptions
	out := cmd.Flags().StringP("output", "o", "", "the .csv `file` (default: standard output)")
	cmd.Flags().Float64Var(&o.Hop, "hop", 0, "label a window every so many `seconds` instead of each whole video")
	cmd.Flags().IntVar(&o.Top, "top", 3, "`labels` for each row; 0 is all")
	set, device := dataFlags(cmd), a.deviceFlags(cmd)
	set.Whole = true

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := a.checkPredictionsFile(*out, args[1]); err != nil {
			return err
		}
		return withModel(cmd.Context(), args, *set, *device, func(model *cate.Model, data *cate.Data) error {
			var rows []cate.Prediction
			skipped, err := model.Predict(cmd.Context(), data, o, func(p cate.Prediction) error {
				rows = append(rows, p)
				return nil
			})
			if err != nil || !a.isFirst() {
				return err
			}
			text := predictionsCSV(rows, o.Hop > 0)
			if *out != "" {
				if err := disk.WriteBytes(*out, []byte(text)); err != nil {
					return err
				}
				text = fmt.Sprintf("Wrote %d predictions to %s.%s", len(rows), *out, skippedText(skipped))
			}
			return a.print(map[string]any{"predictions": rows, "skipped": skipped}, text)
		})
	}
	return cmd
}

func predictionsCSV(rows []cate.Prediction, timeline bool) string {
	header := []string{"path"}
	if timeline {
		header = append(header, "start", "end")
	}
	header = append(header, "label", "probability")
	table := [][]string{nil}
	for i, p := range rows {
		row := []string{dataset.Cell(p.Path)}
		if timeline {
			row = append(row, fmt.Sprintf("%.3f", p.From), fmt.Sprintf("%.3f", p.To))
		}
		for rank, guess := range p.Labels {
			if row = append(row, dataset.Cell(guess.Label), fmt.Sprintf("%.4f", guess.Probability)); i == 0 && rank > 0 {
				header = append(header, fmt.Sprint("label_", rank+1), fmt.Sprint("probability_", rank+1))
			}
		}
		table = append(table, row)
	}
	table[0] = header
	var text strings.Builder
	_ = csv.NewWriter(&text).WriteAll(table) // a Builder does not fail
	return text.String()
}

var predictionsHeader = regexp.MustCompile(`^path,(start,end,)?label,probability[,\n]`)

func (a *app) checkPredictionsFile(out, data string) error {
	if out == "" {
		return nil
	}
	if !strings.EqualFold(filepath.Ext(out), ".csv") {
		return cate.Usage(fmt.Errorf("the output must end in .csv, which %s does not", out))
	}
	return a.checkTable(out, data, "predict", predictionsHeader.Match)
}
