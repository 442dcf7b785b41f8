// Scores gathered over seeds, beside the paper's.

package ablate

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"cate/internal/evaluate"
	"cate/internal/measure"
)

const tableVersion = 1

// Table is a study's result.
type Table struct {
	Version   int      `json:"version"`
	Study     string   `json:"study"`
	Data      string   `json:"data"` // that was pretrained on
	Seeds     []uint64 `json:"seeds"`
	Protocol  string   `json:"protocol"`            // of linear and early evaluation
	Varied    []string `json:"varied,omitempty"`    // the settings of a user's own study
	Validated bool     `json:"validated,omitempty"` // the runs were pretrained and scored within the training split
	Rows      []Result `json:"rows"`
	Notes     []string `json:"notes,omitempty"` // what the figures should not be read without

	layout string // of Data
}

// Result is one row's runs, a seed each, and their scores.
type Result struct {
	Name     string            `json:"name"`
	Settings map[string]string `json:"settings,omitempty"` // the varied ones
	Runs     []string          `json:"runs"`
	Scores   []Score           `json:"scores"`
}

// Test is a way to score a run.
type Test struct {
	Data   string `json:"data"`
	Layout string `json:"layout"`
	Target string `json:"target,omitempty"`
	Task   string `json:"task"`
}

// Score is one measure of one row, as a percentage.
type Score struct {
	Test
	Readout string    `json:"readout,omitempty"` // grid or mean, in a task that has both
	Metric  string    `json:"metric"`            // top1 or top5
	Values  []float64 `json:"values"`            // by seed
	Mean    float64   `json:"mean"`
	Spread  float64   `json:"spread"`          // the sample standard deviation; 0 for one seed
	Paper   *float64  `json:"paper,omitempty"` // only where both sets are the paper's
}

// NewTable starts the table of variants that are pretrained on data, which has the given layout.
func (s Study) NewTable(variants []Variant, data, layout string) *Table {
	t := &Table{Version: tableVersion, Study: s.Name, Data: data, Varied: s.Varied, layout: layout}
	for i, v := range variants {
		row := Result{Name: v.Name}
		if values := s.Rows[i].Values; len(values) > 0 {
			row.Settings = values
		}
		t.Rows = append(t.Rows, row)
	}
	return t
}

// Add records one more seed's value.
func (t *Table) Add(row int, test Test, readout, metric string, value float64) {
	scores := &t.Rows[row].Scores
	i := slices.IndexFunc(*scores, func(s Score) bool { return s.Test == test && s.Metric == metric })
	if i < 0 {
		i = len(*scores)
		*scores = append(*scores, Score{Test: test, Readout: readout, Metric: metric})
		if !t.Validated && readout != evaluate.Grid {
			(*scores)[i].Paper = t.paper(row, test, metric)
		}
	}
	s := &(*scores)[i]
	if j := slices.IndexFunc(t.Rows[0].Scores, func(s Score) bool { return s.Test == test }); j >= 0 {
		if first := t.Rows[0].Scores[j]; (first.Readout == evaluate.Grid) != (readout == evaluate.Grid) {
			t.Note("only some runs had room for the grid read-out, so they cannot be compared: give --readout mean")
		}
	}
	s.Values = append(s.Values, value)
	s.Mean, s.Spread = measure.MeanSpread(s.Values)
}

// Note adds the notes that are new.
func (t *Table) Note(notes ...string) {
	for _, note := range notes {
		if !slices.Contains(t.Notes, note) {
			t.Notes = append(t.Notes, note)
		}
	}
}

func (t *Table) paper(row int, test Test, metric string) *float64 {
	study, _ := Find(t.Study)
	for _, f := range study.Figures {
		figures := map[string][]float64{"top1": f.Top1, "top5": f.Top5}[metric]
		sameSets := f.Pretrain == t.layout && f.Eval == test.Layout && f.Target == test.Target
		if sameSets && f.Task == test.Task && figures != nil {
			return new(figures[row])
		}
	}
	return nil
}

// String lays the table out as text, a block for each test.
func (t *Table) String() string {
	var text strings.Builder
	over := "one seed"
	if len(t.Seeds) > 1 {
		over = fmt.Sprintf("mean ± standard deviation of %d seeds", len(t.Seeds))
	}
	fmt.Fprintf(&text, "%s\nPretrained on %s. Accuracy in percent by the %s protocol, %s.\n",
		t.about(), t.Data, t.Protocol, over)
	if t.Validated {
		text.WriteString("Each seed holds a part of the training split out of pretraining, and scores on it.\n")
	}
	var tests []Test
	readouts := map[Test]string{}
	quotes := false
	for _, s := range t.Rows[0].Scores {
		tests = append(tests, s.Test)
		if s.Readout == evaluate.Grid || t.Varied != nil { // a named study has the mean, unless it says otherwise
			readouts[s.Test] = fmt.Sprintf(", by the %s read-out", s.Readout)
		}
		quotes = quotes || s.Paper != nil
	}
	for _, test := range slices.Compact(tests) {
		title := fmt.Sprintf("%s on %s %s", test.Task, test.Data, test.Target)
		fmt.Fprintf(&text, "\n%s%s\n", strings.TrimSpace(title), readouts[test])
		w := tabwriter.NewWriter(&text, 0, 0, 3, ' ', 0)
		for i, row := range t.Rows {
			header, cells := row.cells(test)
			if i == 0 {
				_, _ = fmt.Fprintln(w, "  "+header)
			}
			_, _ = fmt.Fprintln(w, "  "+cells)
		}
		_ = w.Flush() // into memory
	}
	notes := slices.Clone(t.Notes)
	if quotes {
		notes = append(notes, "the paper's figures are for its own model, recipe and protocol, at full scale")
	}
	for _, note := range notes {
		fmt.Fprintf(&text, "\nNote: %s.\n", note)
	}
	return text.String()
}

func (t *Table) about() string {
	if t.Varied != nil {
		return "Varying " + strings.Join(t.Varied, " and ")
	}
	study, _ := Find(t.Study)
	return study.About
}

// cells gives the row's part in one test, and the header above it, with tabs between columns.
func (r Result) cells(test Test) (header, cells string) {
	cells = r.Name
	for _, s := range r.Scores {
		if s.Test != test {
			continue
		}
		header += "\t" + strings.Replace(s.Metric, "top", "top-", 1)
		cells += fmt.Sprintf("\t%5.1f", s.Mean)
		if len(s.Values) > 1 {
			cells += fmt.Sprintf(" ± %.1f", s.Spread)
		}
		if s.Paper != nil {
			header += "\tpaper"
			cells += fmt.Sprintf("\t%5.1f", *s.Paper)
		}
	}
	return header, cells
}
