// This file holds the table of vectors that every evaluation starts from.

// Package measure is the statistics of feature vectors: probes, retrieval, t-SNE and their metrics.
package measure

import (
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
)

// Matrix is a table stored row after row. A row is usually one video's features, or its score for each class.
type Matrix struct {
	Rows, Cols int
	Data       []float32
}

// NewMatrix returns a matrix of zeros.
func NewMatrix(rows, cols int) Matrix {
	return Matrix{Rows: rows, Cols: cols, Data: make([]float32, rows*cols)}
}

// Row returns row i, sharing its memory.
func (m Matrix) Row(i int) []float32 { return m.Data[i*m.Cols : (i+1)*m.Cols] }

// EmptyMatrix returns a matrix with no rows, to which room rows can be appended without a copy.
func EmptyMatrix(room, cols int) Matrix {
	return Matrix{Cols: cols, Data: make([]float32, 0, room*cols)}
}

// Append adds a row.
func (m *Matrix) Append(row []float32) {
	m.Data = append(m.Data, row...)
	m.Rows++
}

// Select returns the given rows, in that order. Consecutive ones share m's memory, so that a large set is held once.
func (m Matrix) Select(rows []int) Matrix {
	consecutive := len(rows) > 0
	for i, row := range rows {
		consecutive = consecutive && row == rows[0]+i
	}
	if consecutive {
		return Matrix{Rows: len(rows), Cols: m.Cols, Data: m.Data[rows[0]*m.Cols:][:len(rows)*m.Cols]}
	}
	out := NewMatrix(len(rows), m.Cols)
	for i, row := range rows {
		copy(out.Row(i), m.Row(row))
	}
	return out
}

// chunkRows is how many rows a device works on at once: enough for an efficient product, and 16 MB at 2,048 columns.
const chunkRows = 2048

// chunks yields consecutive pieces of m, each with the index of its first row. They share m's memory.
func (m Matrix) chunks() iter.Seq2[int, Matrix] {
	return func(yield func(int, Matrix) bool) {
		for first := 0; first < m.Rows; first += chunkRows {
			end := min(first+chunkRows, m.Rows)
			if !yield(first, Matrix{Rows: end - first, Cols: m.Cols, Data: m.Data[first*m.Cols : end*m.Cols]}) {
				return
			}
		}
	}
}

// mapRows returns a matrix of m's shape whose rows f fills.
func (m Matrix) mapRows(f func(dst, src []float32)) Matrix {
	out := NewMatrix(m.Rows, m.Cols)
	for i := range m.Rows {
		f(out.Row(i), m.Row(i))
	}
	return out
}

// check refuses what would otherwise give a plausible, meaningless figure.
func (m Matrix) check() error {
	switch {
	case m.Rows <= 0 || m.Cols <= 0:
		return errors.New("there are no vectors to evaluate")
	case len(m.Data) != m.Rows*m.Cols:
		return fmt.Errorf("%d values do not make %d vectors of %d", len(m.Data), m.Rows, m.Cols)
	}
	notFinite := func(v float32) bool { return !(math.Abs(float64(v)) <= math.MaxFloat32) }
	if i := slices.IndexFunc(m.Data, notFinite); i >= 0 {
		return fmt.Errorf("vector %d holds %v: the model's training may have diverged", i/m.Cols, m.Data[i])
	}
	return nil
}

// checkLabelled is check for a matrix with one label a row, each in [0, classes).
func (m Matrix) checkLabelled(labels []int, classes int) error {
	if len(labels) != m.Rows {
		return fmt.Errorf("%d labels for %d vectors", len(labels), m.Rows)
	}
	if i := slices.IndexFunc(labels, func(label int) bool { return label < 0 || label >= classes }); i >= 0 {
		return fmt.Errorf("vector %d has label %d, which is not one of the %d classes", i, labels[i], classes)
	}
	return m.check()
}

// Progress hears how much of a long computation is done. It may be nil.
type Progress func(done, total int)

func (p Progress) report(done, total int) {
	if p != nil {
		p(done, total)
	}
}
