// The mean features of videos, kept so that none is embedded twice.

package encoder

import (
	"context"
	"slices"

	"cate/internal/dataset"
	"cate/internal/loader"
	"cate/internal/measure"
)

// Table has a row of features for each video that was added and could be read.
type Table struct {
	model   *Model
	windows loader.WindowOptions
	rows    map[string][]float32 // by path; nil for a video that could not be read
}

// Examples are videos that could be read, each with its row of the matrix and its label.
type Examples struct {
	measure.Matrix
	Items  []dataset.Item
	Labels []int
}

// NewTable starts a table whose rows are the mean of the given windows.
func (m *Model) NewTable(windows loader.WindowOptions) *Table {
	return &Table{m, windows, map[string][]float32{}}
}

// Add embeds the videos of the lists that are new to the table, and counts those of the lists that cannot be read.
func (t *Table) Add(ctx context.Context, lists ...[]dataset.Item) (failed int, err error) {
	listed := map[string]bool{}
	var fresh []dataset.Item
	for _, it := range slices.Concat(lists...) {
		if _, known := t.rows[it.Path]; !known && !listed[it.Path] {
			fresh = append(fresh, it)
		}
		listed[it.Path] = true
	}
	rows := make([][]float32, len(fresh))
	_, err = t.model.Each(ctx, "embedding", fresh, t.windows, func(_ dataset.Item, v Video) error {
		rows[v.Item] = v.Mean()
		return nil
	})
	if err != nil {
		return 0, err
	}
	for i, it := range fresh {
		t.rows[it.Path] = rows[i]
	}
	for path := range listed {
		if t.rows[path] == nil {
			failed++
		}
	}
	return failed, nil
}

// Examples gives those of the items that have a row.
func (t *Table) Examples(items []dataset.Item) Examples {
	x := Examples{Matrix: measure.EmptyMatrix(len(items), t.model.Width())}
	for _, it := range items {
		if row := t.rows[it.Path]; row != nil {
			x.Append(row)
			x.Items = append(x.Items, it)
		}
	}
	x.Labels = dataset.Labels(x.Items)
	return x
}
