// This file sets runs beside each other: their results, their settings and their classes' average precision.

package page

import (
	"cmp"
	"fmt"
	"math"
	"slices"
)

// comparison is a table with a column for each run.
type comparison []row

type row struct {
	Name  string
	Cells []cell
}

type cell struct {
	Text   string
	Marked bool
	value  float64
}

// set fills one run's cell in the named row, adding the row if it is new.
func (c *comparison) set(name string, run, runs int, content cell) {
	i := slices.IndexFunc(*c, func(r row) bool { return r.Name == name })
	if i < 0 {
		absent := cell{Text: "–", value: math.Inf(-1)}
		i = len(*c)
		*c = append(*c, row{Name: name, Cells: slices.Repeat([]cell{absent}, runs)})
	}
	(*c)[i].Cells[run] = content
}

// compareResults marks the best of each row, where some run did worse.
func compareResults(runs []Run) (table comparison) {
	for i, run := range runs {
		for _, result := range run.Results {
			text := fmt.Sprintf("%.1f", result.Percent)
			if result.Spread > 0 {
				text += fmt.Sprintf(" ± %.1f", result.Spread)
			}
			if result.Interval != nil {
				text += fmt.Sprintf(" (%.0f to %.0f)", result.Interval[0], result.Interval[1])
			}
			table.set(result.Name, i, len(runs), cell{Text: text, value: math.Round(10 * result.Percent)})
		}
	}
	for _, r := range table {
		best := slices.MaxFunc(r.Cells, func(a, b cell) int { return cmp.Compare(a.value, b.value) }).value
		contested := slices.ContainsFunc(r.Cells, func(c cell) bool { return finite(c.value) && c.value < best })
		for i, c := range r.Cells {
			r.Cells[i].Marked = contested && c.value == best
		}
	}
	return table
}

// compareSettings separates the settings on which runs differ from those they share, and marks departures from the
// first run.
func compareSettings(runs []Run) (different, shared comparison) {
	var all comparison
	for i, run := range runs {
		for _, setting := range run.Settings {
			all.set(setting.Name, i, len(runs), cell{Text: setting.Value})
		}
	}
	for _, r := range all {
		for i, c := range r.Cells {
			r.Cells[i].Marked = c.Text != r.Cells[0].Text
		}
		if slices.ContainsFunc(r.Cells, func(c cell) bool { return c.Marked }) {
			different = append(different, r)
		} else {
			shared = append(shared, r)
		}
	}
	return different, shared
}

// gainsShown is how many classes are listed at each end.
const gainsShown = 5

// gains lists the classes whose average precision changes most between two runs, as in the paper's Table 3.
type gains struct {
	From, To      string
	Better, Total int
	Changes       []change
}

// Shown is how many classes come before those that are left out.
func (g gains) Shown() int { return len(g.Changes) / 2 }

// Between is how many classes are left out.
func (g gains) Between() int { return g.Total - len(g.Changes) }

type change struct {
	Class               string
	Before, After, Gain float64
	Bar                 float64 // its length in percent of the track: gains have one half, and losses the other
}

// compareClasses compares each run with the first, over the classes that both were scored on.
func compareClasses(runs []Run) (all []gains) {
	runs = slices.DeleteFunc(slices.Clone(runs), func(r Run) bool { return len(r.AveragePrecision) == 0 })
	for i := 1; i < len(runs); i++ {
		g := gains{From: runs[0].Name, To: runs[i].Name}
		largest := 0.0
		for _, class := range runs[0].Classes {
			before, inFirst := runs[0].precision(class)
			after, inSecond := runs[i].precision(class)
			if !inFirst || !inSecond {
				continue
			}
			g.Changes = append(g.Changes, change{Class: class, Before: before, After: after, Gain: after - before})
			largest = max(largest, math.Abs(after-before))
			if after > before {
				g.Better++
			}
		}
		if largest == 0 {
			continue
		}
		slices.SortStableFunc(g.Changes, func(a, b change) int { return cmp.Compare(b.Gain, a.Gain) })
		g.Total = len(g.Changes)
		if g.Total > 2*gainsShown {
			g.Changes = slices.Delete(g.Changes, gainsShown, g.Total-gainsShown)
		}
		for k, c := range g.Changes {
			g.Changes[k].Bar = 50 * math.Abs(c.Gain) / largest
		}
		all = append(all, g)
	}
	return all
}

// precision returns a class's average precision, and whether the run was scored on that class.
func (r Run) precision(class string) (float64, bool) {
	k := slices.Index(r.Classes, class)
	if k < 0 || len(r.Confusion) > 0 && sum(r.Confusion[k]) == 0 {
		return 0, false
	}
	return r.AveragePrecision[k], true
}
