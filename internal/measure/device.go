// This file takes the large matrix products to the device, where they are many times faster than in gonum.

package measure

import (
	"context"

	"github.com/gomlx/gomlx/core/graph"

	"cate/internal/engine"
)

// product is a way to multiply matrices a and b, in Einstein's notation.
type product string

const (
	aTimesB           product = "ij,jk->ik"
	aTimesBTransposed product = "ij,kj->ik"
	aTransposedTimesB product = "ji,jk->ik"
)

// workspace holds matrices and compiled products on a device, until it is freed.
type workspace struct {
	dev      *engine.Device
	arrays   []*engine.Array
	products map[product]*engine.Function
}

func newWorkspace(dev *engine.Device) *workspace {
	return &workspace{dev: dev, products: map[product]*engine.Function{}}
}

// keep copies m to the device.
func (w *workspace) keep(m Matrix) (*engine.Array, error) {
	array, err := w.dev.Upload(m.Data, m.Rows, m.Cols)
	if err == nil {
		w.arrays = append(w.arrays, array)
	}
	return array, err
}

// multiply returns the product of a matrix on the host and one on the device, unless ctx is done.
func (w *workspace) multiply(ctx context.Context, p product, a Matrix, b *engine.Array) (Matrix, error) {
	if err := ctx.Err(); err != nil {
		return Matrix{}, err
	}
	if w.products[p] == nil {
		w.products[p] = w.dev.Jit("matrix product", func(_ *graph.Graph, in engine.Nodes) engine.Nodes {
			return engine.Nodes{"product": graph.Einsum(string(p), in["a"], in["b"])}
		})
	}
	uploaded, err := w.dev.Upload(a.Data, a.Rows, a.Cols)
	if err != nil {
		return Matrix{}, err
	}
	defer uploaded.Free()
	out, err := w.products[p].Call(engine.Arrays{"a": uploaded, "b": b})
	if err != nil {
		return Matrix{}, err
	}
	defer out.Free()
	result, err := out["product"].Download()
	if err != nil {
		return Matrix{}, err
	}
	return Matrix{Rows: result.Dims[0], Cols: result.Dims[1], Data: result.Data}, nil
}

// drop frees the matrices kept so far.
func (w *workspace) drop() {
	for _, array := range w.arrays {
		array.Free()
	}
	w.arrays = nil
}

func (w *workspace) free() {
	w.drop()
	for _, f := range w.products {
		f.Free()
	}
}
