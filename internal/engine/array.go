// Values on the device, and their way there and back.

package engine

import (
	"fmt"
	"maps"
	"reflect"
	"strings"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/compute/shapes"

	"cate/internal/tensor"
)

// Array is a value on the device. It never changes, and lives until it is freed.
type Array struct {
	buffer compute.Buffer
	shape  shapes.Shape

	borrowed bool
}

// Arrays are arrays by name.
type Arrays map[string]*Array

// Upload copies flat, a slice of float32, int32 or uint8, to the device.
func (d *Device) Upload(flat any, dims ...int) (*Array, error) {
	shape := shapes.Make(dtypes.FromGoType(reflect.TypeOf(flat).Elem()), dims...)
	if n := reflect.ValueOf(flat).Len(); n != shape.Size() {
		return nil, fmt.Errorf("%d values do not fill the shape %v", n, dims)
	}
	buffer, err := d.backend.BufferFromFlatData(0, flat, shape)
	if err != nil {
		return nil, explain(err)
	}
	return &Array{buffer: buffer, shape: shape}, nil
}

// UploadAll copies tensors to the device.
func (d *Device) UploadAll(tensors tensor.Named) (Arrays, error) {
	arrays := make(Arrays, len(tensors))
	for name, t := range tensors {
		a, err := d.Upload(t.Data, t.Dims...)
		if err != nil {
			arrays.Free()
			return nil, err
		}
		arrays[name] = a
	}
	return arrays, nil
}

// Download waits for a float32 array and copies it to the host.
func (a *Array) Download() (tensor.Tensor, error) {
	if a.shape.DType != dtypes.Float32 {
		return tensor.Tensor{}, fmt.Errorf("cannot download %s as float32", a.shape)
	}
	t := tensor.Tensor{Dims: a.shape.Dimensions, Data: make([]float32, a.shape.Size())}
	return t, explain(a.buffer.ToFlatData(t.Data))
}

// Free releases the array's memory. Freeing twice does no harm.
func (a *Array) Free() {
	if !a.borrowed {
		_ = a.buffer.Finalize()
	}
}

// Download copies all the arrays to the host.
func (as Arrays) Download() (tensor.Named, error) {
	tensors := make(tensor.Named, len(as))
	for name, a := range as {
		t, err := a.Download()
		if err != nil {
			return nil, err
		}
		tensors[name] = t
	}
	return tensors, nil
}

// Free releases all the arrays.
func (as Arrays) Free() {
	for _, a := range as {
		a.Free()
	}
}

// Borrow returns views of the same arrays. Freeing a view does nothing.
func (as Arrays) Borrow() Arrays {
	lent := make(Arrays, len(as))
	for name, a := range as {
		lent[name] = &Array{buffer: a.buffer, shape: a.shape, borrowed: true}
	}
	return lent
}

// Merge returns the entries of all the maps. A later one wins.
func Merge[M ~map[string]V, V any](all ...M) M {
	merged := M{}
	for _, m := range all {
		maps.Copy(merged, m)
	}
	return merged
}

// Prefixed returns m with prefix before each name.
func Prefixed[M ~map[string]V, V any](prefix string, m M) M {
	renamed := make(M, len(m))
	for name, v := range m {
		renamed[prefix+name] = v
	}
	return renamed
}

// Under is the inverse of Prefixed: it returns the entries whose names start with prefix, without it.
func Under[M ~map[string]V, V any](prefix string, m M) M {
	found := M{}
	for name, v := range m {
		if rest, ok := strings.CutPrefix(name, prefix); ok {
			found[rest] = v
		}
	}
	return found
}
