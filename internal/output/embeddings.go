// Embeddings as a .npy file, with a .csv beside it that names the rows.

package output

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
	values   []float32
	table    [][]string
}

// NewEmbeddings makes sure that the set data's embeddings could be written to path. In a timeline, rows have times.
func NewEmbeddings(path, data string, timeline bool, w work.Options) (*Embeddings, error) {
	stem, ok := strings.CutSuffix(path, ".npy")
	if !ok {
		return nil, work.Usagef("the output must end in .npy, which %s does not", path)
	}
	e := &Embeddings{Features: path, Names: stem + ".csv", timeline: timeline, table: [][]string{{"path", "label"}}}
	if timeline {
		e.table[0] = append(e.table[0], "start", "end")
	}
	if err := checkTable(e.Names, data, "embed", e.namesOldRows, w); err != nil {
		return nil, err
	}
	return e, checkWritable(path, w)
}

var namesHeader = regexp.MustCompile(`^path,label(,start,end)?\n`)

// namesOldRows reports whether text is a table as Write writes it, with as many rows as the .npy file that is there.
func (e *Embeddings) namesOldRows(text []byte) bool {
	file, err := os.Open(e.Features)
	if err != nil {
		return false
	}
	defer file.Close()
	header, _ := io.ReadAll(io.LimitReader(file, 128))
	table, _ := csv.NewReader(bytes.NewReader(text)).ReadAll()
	return namesHeader.Match(text) && bytes.Contains(header, fmt.Appendf(nil, "'shape': (%d,", len(table)-1))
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

// Write removes the old names just before the new rows take their place, so that no crash or full disk leaves rows
// beside the wrong names.
func (e *Embeddings) Write() error {
	err := disk.Write(e.Features, func(w io.Writer) error {
		if err := numpy.ToNpyWriter(tensors.FromFlatDataAndDimensions(e.values, e.Rows, e.Width), w); err != nil {
			return err
		}
		if err := os.Remove(e.Names); !errors.Is(err, os.ErrNotExist) {
			return err
		}
		return nil
	})
	if err != nil {
		return err
	}
	return disk.Write(e.Names, func(w io.Writer) error { return csv.NewWriter(w).WriteAll(e.table) })
}
