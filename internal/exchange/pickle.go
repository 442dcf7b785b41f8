// What a pickle's names mean here. gopickle builds plain containers, this file builds tensors, and everything else
// that a pickle names or calls does nothing.

package exchange

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/gomlx/compute/dtypes/bfloat16"
	"github.com/gomlx/compute/dtypes/float16"
	"github.com/nlpodyssey/gopickle/pickle"
	"github.com/nlpodyssey/gopickle/types"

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
}

type storage struct {
	element
	data []byte
}

// view is a tensor as PyTorch holds it. Offset and strides count elements.
type view struct {
	*storage
	offset        int
	dims, strides []int
}

// unpickle reads one pickle, and notes the storages that it refers to.
func (t *torchFile) unpickle(r io.Reader) (value any, err error) {
	defer func() { // on a damaged file the library may panic, and so may the type assertions below
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	u := pickle.NewUnpickler(r)
	u.FindClass = func(module, name string) (any, error) {
		switch e, isStorage := elements[name]; {
		case isStorage:
			return e, nil
		case module == "torch._utils" && name == "_rebuild_tensor_v2":
			return function(rebuildTensor), nil
		case module == "torch._utils" && name == "_rebuild_parameter":
			return function(func(args []any) any { return args[0] }), nil
		}
		return inert{}, nil
	}
	u.PersistentLoad = func(id any) (any, error) {
		fields := *id.(*types.Tuple) // "storage", its class, its key, ...
		if fields[0] != "storage" {
			return inert{}, nil
		}
		key := fields[2].(string)
		if t.storages[key] == nil {
			e, _ := fields[1].(element)
			t.storages[key] = &storage{element: e}
		}
		return t.storages[key], nil
	}
	return u.Load()
}

// rebuildTensor takes a storage, an offset, a shape and strides.
func rebuildTensor(args []any) any {
	return view{args[0].(*storage), args[1].(int), ints(args[2]), ints(args[3])}
}

type function func(args []any) any

func (f function) Call(args ...any) (any, error) { return f(args), nil }

// inert stands for every other class, function and object, and ignores all that a pickle asks of it.
type inert struct{}

func (inert) Call(...any) (any, error)  { return inert{}, nil }
func (inert) PyNew(...any) (any, error) { return inert{}, nil }
func (inert) PySetState(any) error      { return nil }
func (inert) Set(_, _ any)              {}
func (inert) Append(any)                {}
func (inert) Add(any)                   {}

func ints(tuple any) (values []int) {
	for _, v := range *tuple.(*types.Tuple) {
		values = append(values, v.(int))
	}
	return values
}

// entries returns what a Python dict holds under strings, and nothing for any other value.
func entries(dict any) map[string]any {
	found := map[string]any{}
	add := func(key, value any) {
		if name, ok := key.(string); ok {
			found[name] = value
		}
	}
	switch dict := dict.(type) {
	case *types.Dict:
		for _, e := range *dict {
			add(e.Key, e.Value)
		}
	case *types.OrderedDict:
		for _, e := range dict.Map {
			add(e.Key, e.Value)
		}
	}
	return found
}

// gather copies a view into row-major float32.
func (t *torchFile) gather(v view) (tensor.Tensor, error) {
	if v.decode == nil {
		return tensor.Tensor{}, nil // a counter or a mask: only its name matters, since no weight has this shape
	}
	count := 1.0
	for _, dim := range v.dims {
		count *= float64(dim)
	}
	if err := t.spend(4 * count); err != nil {
		return tensor.Tensor{}, err
	}
	dense := tensor.Tensor{Dims: v.dims, Data: make([]float32, int(count))}
	index, at, stored := make([]int, len(v.dims)), v.offset, len(v.data)/v.size
	for i := range dense.Data {
		if at < 0 || at >= stored || len(v.strides) != len(v.dims) {
			return tensor.Tensor{}, errors.New("it does not fit its storage")
		}
		dense.Data[i] = v.decode(v.data[at*v.size:])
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
