// The rows of a vectors file. They are used in place with no decoding, as every platform that cate runs on is
// little-endian.

package index

import (
	"errors"
	"math"
	"unsafe"

	"gonum.org/v1/gonum/blas/blas32"
)

// A row is one window: its times, then its features at length 1.
type row []byte

func (r row) times() *[2]float64 { return (*[2]float64)(unsafe.Pointer(&r[0])) }

func (r row) features() []float32 {
	return unsafe.Slice((*float32)(unsafe.Pointer(&r[timesBytes])), (len(r)-timesBytes)/4)
}

func (h Header) row(rows []byte, i int) row { return rows[i*h.rowBytes():][:h.rowBytes()] }

// setUnit fills dst with the features scaled to length 1. Zeros stay zeros.
func setUnit(dst, features []float32) error {
	if len(features) != len(dst) {
		return errors.New("the features are not of the index's width")
	}
	var squares float64
	for _, x := range features {
		squares += float64(x) * float64(x)
	}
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
