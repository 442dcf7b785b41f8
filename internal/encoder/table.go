// The rows of videos, kept so that none is embedded twice.

package encoder

import (
	"context"
	"slices"

	"cate/internal/dataset"
	"cate/internal/loader"
	"cate/internal/measure"
)

// Table has a Row for each video that was added and could be read.
type Table struct {
	model   *Model
	windows loader.WindowOptions
	rows    map[string][]float32 // by path; nil for a video that could not be read
	ticks   map[string]int
}

// Examples are videos that could be read, each with its row of the matrix and its label.
type Examples struct {
	measure.Matrix
	Items  []dataset.Item
	Labels []int
	Blocks []measure.Block // of descriptions; nil for mean features
}

// NewTable starts a table whose rows are made from the given windows.
func (m *Model) NewTable(windows loader.WindowOptions) *Table {
	keeping := *m
	keeping.Frozen = m.Frozen.Keeping()
	return &Table{&keeping, windows, map[string][]float32{}, map[string]int{}}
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
	_, err = t.model.summing().Each(ctx, "embedding", fresh, t.windows, func(it dataset.Item, v Video) error {
		t.ticks[it.Path], rows[v.Item] = v.Windows[0].Ticks, v.Windows[0].Features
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

// MedianTicks is the median length of videos that have a row.
func (t *Table) MedianTicks(items []dataset.Item) int {
	lengths := make([]int, len(items))
	for i, it := range items {
		lengths[i] = t.ticks[it.Path]
	}
	slices.Sort(lengths)
	return lengths[len(lengths)/2]
}

// Groups names each example's group or recording.
func (x Examples) Groups() (groups []string) {
	for _, it := range x.Items {
		groups = append(groups, it.Together())
	}
	return groups
}

// Comparable gives the queries and the gallery in the form whose cosines tell how alike videos are.
func Comparable(queries, gallery Examples) (Examples, Examples) {
	if gallery.Blocks != nil {
		queries.Matrix, gallery.Matrix = measure.Comparable(queries.Matrix, gallery.Matrix, gallery.Blocks)
	}
	return queries, gallery
}

// Pooled gives the examples' mean features, or, of descriptions, the mean over the video of the first stream's last
// stage.
func (x Examples) Pooled() measure.Matrix {
	last := measure.Block{End: x.Cols}
	for _, b := range x.Blocks {
		if b.Stream == 0 && b.Kind == measure.Whole {
			last = b
		}
	}
	return x.Columns(last)
}

// Described gives descriptions as a classifier is fitted to them. taught has the videos whose labels the encoder knows.
func (x Examples) Described(taught dataset.Seen) measure.Described {
	d := measure.Described{Matrix: x.Matrix, Blocks: x.Blocks, Labels: x.Labels, Groups: x.Groups()}
	for _, it := range x.Items {
		d.Taught = append(d.Taught, taught.Has(it))
	}
	return d
}

// Examples gives those of the items that have a row.
func (t *Table) Examples(items []dataset.Item) Examples {
	x := Examples{Matrix: measure.EmptyMatrix(len(items), t.model.RowWidth()), Blocks: t.model.Blocks()}
	for _, it := range items {
		if row := t.rows[it.Path]; row != nil {
			x.Append(row)
			x.Items = append(x.Items, it)
		}
	}
	x.Labels = dataset.Labels(x.Items)
	return x
}
