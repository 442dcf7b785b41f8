// A study's table as CSV, with one figure on each line, as pivot tables and plotting libraries want it.

package ablate

import (
	"encoding/csv"
	"io"
	"slices"
	"strconv"

	"cate/internal/dataset"
)

// scoreColumns follow the row's name and the varied settings.
var scoreColumns = []string{
	"data", "target", "task", "readout", "metric", "seed", "value", "value_mean", "value_spread", "paper", "run",
}

func (t *Table) writeCSV(out io.Writer) error {
	lines := [][]string{slices.Concat([]string{"row"}, t.Varied, scoreColumns)}
	for _, row := range t.Rows {
		names := []string{row.Name}
		for _, setting := range t.Varied {
			names = append(names, joined(row.Settings[setting]))
		}
		for _, s := range row.Scores {
			about := asCells(append(slices.Clone(names), s.Data, s.Target, s.Task, s.Readout, s.Metric))
			paper := ""
			if s.Paper != nil {
				paper = percent(*s.Paper)
			}
			for i := range min(len(t.Seeds), len(s.Values), len(row.Runs)) { // equal, unless table.json was edited
				lines = append(lines, slices.Concat(about, []string{
					strconv.FormatUint(t.Seeds[i], 10), percent(s.Values[i]), percent(s.Mean), percent(s.Spread), paper,
					dataset.Cell(row.Runs[i]),
				}))
			}
		}
	}
	return csv.NewWriter(out).WriteAll(lines)
}

func asCells(texts []string) (cells []string) {
	for _, text := range texts {
		cells = append(cells, dataset.Cell(text))
	}
	return cells
}

func percent(value float64) string { return strconv.FormatFloat(value, 'f', 2, 64) }
