// Predictions as CSV.

package output

import (
	"encoding/csv"
	"fmt"
	"slices"
	"strings"

	"cate/internal/dataset"
	"cate/internal/disk"
	"cate/internal/encoder"
	"cate/internal/work"
)

// PredictionsFile makes sure that the set data's predictions could be written to path.
func PredictionsFile(path, data string, w work.Options) (disk.Output, error) {
	file := disk.Output{Path: path, Kind: "predict", Force: w.Force}
	if !file.Suits(".csv") {
		return file, work.Usagef("the output must end in .csv, which %s does not", path)
	}
	return file, check(data, w, file)
}

// ForJSON gives the rows with paths that JSON can hold.
func ForJSON(rows []encoder.Prediction) []encoder.Prediction {
	rows = slices.Clone(rows)
	for i := range rows {
		rows[i].Path = dataset.Legible(rows[i].Path)
	}
	return rows
}

// Predictions gives the table. In a timeline, rows have times.
func Predictions(rows []encoder.Prediction, timeline bool) string {
	header := []string{"path"}
	if timeline {
		header = append(header, "start", "end")
	}
	header = append(header, "label", "probability")
	for rank := 2; len(rows) > 0 && rank <= len(rows[0].Labels); rank++ {
		header = append(header, fmt.Sprint("label_", rank), fmt.Sprint("probability_", rank))
	}
	table := [][]string{header}
	for _, p := range rows {
		row := []string{dataset.Cell(p.Path)}
		if timeline {
			row = append(row, span(p.From, p.To)...)
		}
		for _, guess := range p.Labels {
			row = append(row, dataset.Cell(guess.Label), fmt.Sprintf("%.4f", guess.Probability))
		}
		table = append(table, row)
	}
	var text strings.Builder
	_ = csv.NewWriter(&text).WriteAll(table) // a Builder does not fail
	return text.String()
}
