// Tensors as PyTorch holds them: views of storages.

package exchange

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/gomlx/compute/dtypes/bfloat16"
	"github.com/gomlx/compute/dtypes/float16"

	"cate/internal/tensor"
)

var le = binary.LittleEndian

// element is a storage's type. Weights are floats, so the other types need no decoder.
type element struct {
	size   int
	decode func([]byte) float32
}

var elements = map[string]element{
	"DoubleStorage":   {8, func(b []byte) float32 { return float32(math.Float64frombits(le.Uint64(b))) }},
	"FloatStorage":    {4, func(b []byte) float32 { return math.Float32frombits(le.Uint32(b)) }},
	"HalfStorage":     {2, func(b []byte) float32 { return float16.FromBits(le.Uint16(b)).Float32() }},
	"BFloat16Storage": {2, func(b []byte) float32 { return bfloat16.FromBits(le.Uint16(b)).Float32() }},

	"LongStorage": {size: 8}, "IntStorage": {size: 4}, "ShortStorage": {size: 2},
	"CharStorage": {size: 1}, "ByteStorage": {size: 1}, "BoolStorage": {size: 1},
	"ComplexDoubleStorage": {size: 16}, "ComplexFloatStorage": {size: 8},
	"QInt32Storage": {size: 4}, "QInt8Storage": {size: 1}, "QUInt8Storage": {size: 1},
	"QUInt4x2Storage": {size: 1}, "QUInt2x4Storage": {size: 1}, "UntypedStorage": {size: 1},
}

type storage struct {
	element
	class string
	data  []byte
}

func newStorage(class string) *storage { return &storage{element: elements[class], class: class} }

// read takes a storage's length and elements from a file of the formats before zip.
func (s *storage) read(from *stream) (err error) {
	if s.size == 0 {
		return fmt.Errorf("a storage is of the unknown type %s", s.class)
	}
	_, s.data, err = from.counted(8, s.size)
	return err
}

// window is a storage from one of its elements on.
type window struct {
	*storage
	offset int
}

// view is a tensor. Strides count elements.
type view struct {
	window
	dims, strides []int
	negated       bool
	unsupported   string // what kind of tensor it is, if its values cannot be read
}

// check says why a view cannot be a weight.
func (v *view) check() error {
	switch {
	case v.unsupported != "":
		return fmt.Errorf("it is %s; save it as a dense tensor of floats", v.unsupported)
	case v.storage == nil:
		return errors.New("it has no values")
	case v.decode == nil:
		return fmt.Errorf("its values are in a %s; save it as a dense tensor of floats", v.class)
	}
	return nil
}

// count returns the number of values in a view, if its storage holds them all.
func (v *view) count() (float64, error) {
	const mostRepeated = 1 << 20 // values that a stride of 0 may make out of fewer
	errMisfit := errors.New("it does not fit its storage")
	isNegative := func(n int) bool { return n < 0 }
	if len(v.strides) != len(v.dims) || slices.ContainsFunc(slices.Concat(v.dims, v.strides), isNegative) {
		return 0, errMisfit
	}
	count, last, stored := 1.0, float64(v.offset), float64(len(v.data)/v.size)
	for axis, dim := range v.dims {
		count *= float64(dim)
		last += float64(dim-1) * float64(v.strides[axis])
	}
	if count > 0 && (v.offset < 0 || last >= stored) {
		return 0, errMisfit
	}
	if count > max(stored, mostRepeated) {
		return 0, errImpossible
	}
	return count, nil
}

// gather copies a view that has passed check into row-major float32.
func (t *torchFile) gather(v *view) (tensor.Tensor, error) {
	count, err := v.count()
	if err != nil {
		return tensor.Tensor{}, err
	}
	if err := t.spend(4 * count); err != nil {
		return tensor.Tensor{}, err
	}
	dense := tensor.Tensor{Dims: v.dims, Data: make([]float32, int(count))}
	index, at := make([]int, len(v.dims)), v.offset
	for i := range dense.Data {
		dense.Data[i] = v.decode(v.data[at*v.size:])
		if v.negated {
			dense.Data[i] = -dense.Data[i]
		}
		for axis, dim := range slices.Backward(v.dims) {
			at += v.strides[axis]
			index[axis]++
			if index[axis] < dim {
				break
			}
			index[axis] = 0
			at -= dim * v.strides[axis]
		}
	}
	return dense, nil
}
