// The rows of a vectors file. They are used in place with no decoding, as every platform that cate runs on is
// little-endian.

package index

import (
	"context"
	"errors"
	"math"
	"slices"
	"unsafe"

	"cate/internal/work"

	"gonum.org/v1/gonum/blas/blas32"
)

// blockRows is how many rows a core takes at a time.
const blockRows = 1024

// A row is one window: its times, then its features at length 1.
type row []byte

func (r row) times() *[2]float64 { return (*[2]float64)(unsafe.Pointer(&r[0])) }

func (r row) features() []float32 {
	return unsafe.Slice((*float32)(unsafe.Pointer(&r[timesBytes])), (len(r)-timesBytes)/4)
}

func (h Header) row(rows []byte, i int) row { return rows[i*h.rowBytes():][:h.rowBytes()] }

// eachRow visits the rows on all cores.
func (h Header) eachRow(ctx context.Context, rows []byte, visit func(i int, r row)) error {
	n := len(rows) / h.rowBytes()
	return work.Each(ctx, (n+blockRows-1)/blockRows, nil, func(block int) error {
		for i := block * blockRows; i < min((block+1)*blockRows, n); i++ {
			visit(i, h.row(rows, i))
		}
		return nil
	})
}

// tally adds the rows' features to sum, or takes them from it.
func (h Header) tally(sum []float64, rows []byte, sign float64) {
	for r := range slices.Chunk(rows, h.rowBytes()) {
		for i, x := range row(r).features() {
			sum[i] += sign * float64(x)
		}
	}
}

func squaredLength(features []float32) (squares float64) {
	for _, x := range features {
		squares += float64(x) * float64(x)
	}
	return squares
}

// setUnit fills dst with the features scaled to length 1. Zeros stay zeros.
func setUnit(dst, features []float32) error {
	if len(features) != len(dst) {
		return errors.New("the features are not of the index's width")
	}
	squares := squaredLength(features)
	if math.IsNaN(squares) || math.IsInf(squares, 0) {
		return errors.New("the features are not finite: the model's training may have diverged")
	}
	length := max(math.Sqrt(squares), math.SmallestNonzeroFloat64)
	for i, x := range features {
		dst[i] = float32(float64(x) / length)
	}
	return nil
}

func vector(x []float32) blas32.Vector { return blas32.Vector{N: len(x), Inc: 1, Data: x} }
