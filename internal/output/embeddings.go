// Embeddings as a .npy file, with a .csv beside it that names the rows.

package output

import (
	"encoding/csv"
	"io"
	"strings"

	"github.com/gomlx/gomlx/core/tensors"
	"github.com/gomlx/gomlx/core/tensors/numpy"

	"cate/internal/dataset"
	"cate/internal/disk"
	"cate/internal/encoder"
	"cate/internal/work"
)

// Embeddings gathers rows for the two files.
type Embeddings struct {
	Features string `json:"features"` // the .npy file
	Names    string `json:"names"`    // the .csv file
	Rows     int    `json:"rows"`
	Width    int    `json:"width"`

	timeline bool
	force    bool
	values   []float32
	table    [][]string
}

// NewEmbeddings makes sure that the set data's embeddings could be written to path. In a timeline, rows have times.
func NewEmbeddings(path, data string, timeline bool, w work.Options) (*Embeddings, error) {
	stem, ok := strings.CutSuffix(path, ".npy")
	if !ok {
		return nil, work.Usagef("the output must end in .npy, which %s does not", path)
	}
	e := &Embeddings{Features: path, Names: stem + ".csv", timeline: timeline, force: w.Force}
	e.table = [][]string{{"path", "label"}}
	if timeline {
		e.table[0] = append(e.table[0], "start", "end")
	}
	return e, check(data, w, e.output(e.Names), e.output(e.Features))
}

func (e *Embeddings) output(path string) disk.Output {
	return disk.Output{Path: path, Kind: "embed", Force: e.force}
}

// Add takes one more row.
func (e *Embeddings) Add(row encoder.Embedding) error {
	names := []string{dataset.Cell(row.Path), dataset.Cell(row.Label)}
	if e.timeline {
		names = append(names, span(row.From, row.To)...)
	}
	e.table = append(e.table, names)
	e.values = append(e.values, row.Features...)
	e.Rows++
	e.Width = len(row.Features)
	return nil
}

// Write replaces both files or neither.
func (e *Embeddings) Write() error {
	rows := func(w io.Writer) error {
		return numpy.ToNpyWriter(tensors.FromFlatDataAndDimensions(e.values, e.Rows, e.Width), w)
	}
	names := func(w io.Writer) error { return csv.NewWriter(w).WriteAll(e.table) }
	return disk.WriteTogether(e.output(e.Features).With(rows), e.output(e.Names).With(names))
}
