// The operations that a graph may use. Any other is reported as not implemented, whereupon GoMLX composes it
// from these if it can.

package trace

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/compute/notimplemented"
	"github.com/gomlx/compute/shapes"
)

type (
	value    = compute.Value
	function = compute.Function

	replayer = func(f function, in []value) (value, error)
	unaryOp  = func(f function, x value) (value, error)
	binaryOp = func(f function, x, y value) (value, error)
	axesOp   = func(f function, x value, axes ...int) (value, error)
)

type recorder struct {
	notimplemented.Function
	shaper compute.Backend // tells the shape of each result
	trace  Trace
	count  int

	sumMark    mark
	identified *Node // the last operand of Identity
}

// add records an operation, after trying it on parameters of the inputs' shapes to learn its own.
func (r *recorder) add(op compute.OpType, attr any, inputs []value, replay replayer) (value, error) {
	n := &Node{ID: r.count, Op: op, Attr: attr, Replay: replay}
	r.count++
	f := r.shaper.Builder("shape").Main()
	stand := make([]value, len(inputs))
	for i, in := range inputs {
		n.Inputs = append(n.Inputs, in.(*Node))
		parameter, err := f.Parameter(fmt.Sprint("in", i), n.Inputs[i].Shape, nil)
		if err != nil {
			return nil, err
		}
		stand[i] = parameter
	}
	result, err := replay(f, stand)
	if err != nil {
		return nil, err
	}
	n.Shape, err = f.Shape(result)
	return n, err
}

func (r *recorder) unary(op compute.OpType, do unaryOp, x value) (value, error) {
	return r.add(op, nil, []value{x}, func(f function, in []value) (value, error) { return do(f, in[0]) })
}

func (r *recorder) binary(op compute.OpType, do binaryOp, x, y value) (value, error) {
	return r.add(op, nil, []value{x, y}, func(f function, in []value) (value, error) { return do(f, in[0], in[1]) })
}

// overAxes records an operation whose Attr is its []int of axes or dimensions.
func (r *recorder) overAxes(op compute.OpType, do axesOp, x value, axes []int) (value, error) {
	axes = slices.Clone(axes)
	return r.add(op, axes, []value{x}, func(f function, in []value) (value, error) { return do(f, in[0], axes...) })
}

func (r *recorder) Shape(v value) (shapes.Shape, error) { return v.(*Node).Shape, nil }

func (r *recorder) Parameter(_ string, shape shapes.Shape, _ *compute.ShardingSpec) (value, error) {
	n := &Node{ID: r.count, Op: compute.OpTypeParameter, Shape: shape}
	r.count++
	r.trace.Inputs = append(r.trace.Inputs, n)
	return n, nil
}

func (r *recorder) Return(outputs []value, _ []*compute.ShardingSpec) error {
	for _, out := range outputs {
		r.trace.Outputs = append(r.trace.Outputs, out.(*Node))
	}
	return nil
}

// Constant's Attr is a copy of flat.
func (r *recorder) Constant(flat any, dims ...int) (value, error) {
	given := reflect.ValueOf(flat)
	flat = reflect.AppendSlice(reflect.Zero(given.Type()), given).Interface()
	dims = slices.Clone(dims)
	return r.add(compute.OpTypeConstant, flat, nil, func(f function, _ []value) (value, error) {
		return f.Constant(flat, dims...)
	})
}

// Identity records nothing: GoMLX keeps custom and stopped gradients on its own side.
func (r *recorder) Identity(x value) (value, error) {
	r.identified = x.(*Node)
	return x, nil
}

// Dot is the Attr of a DotGeneral.
type Dot struct {
	Contracting, Batch [2][]int // of the left and the right operand
	Config             compute.DotGeneralConfig
}

func (r *recorder) DotGeneral(
	x value, xContracting, xBatch []int,
	y value, yContracting, yBatch []int,
	config compute.DotGeneralConfig,
) (value, error) {
	dot := Dot{[2][]int{xContracting, yContracting}, [2][]int{xBatch, yBatch}, config}
	return r.add(compute.OpTypeDotGeneral, dot, []value{x, y}, func(f function, in []value) (value, error) {
		return f.DotGeneral(in[0], xContracting, xBatch, in[1], yContracting, yBatch, config)
	})
}

// Transpose records (AB)ᵀ, which is how GoMLX writes the gradient of a weight, as BᵀAᵀ.
func (r *recorder) Transpose(x value, permutation ...int) (value, error) {
	n := x.(*Node)
	if slices.IsSorted(permutation) {
		return x, nil
	}
	dot, isDot := n.Attr.(Dot)
	ofMatrices := isDot && len(dot.Batch[0]) == 0 && n.Inputs[0].Shape.Rank() == 2 && n.Inputs[1].Shape.Rank() == 2
	if ofMatrices && slices.Equal(permutation, []int{1, 0}) {
		return r.DotGeneral(n.Inputs[1], dot.Contracting[1], nil, n.Inputs[0], dot.Contracting[0], nil, dot.Config)
	}
	return r.overAxes(compute.OpTypeTranspose, function.Transpose, x, permutation)
}

// Window is the Attr of a ConvGeneral, a ReduceWindow or a SelectAndScatterMax.
type Window struct {
	Axes                            compute.ConvolveAxesConfig // of a convolution
	Grouped                         bool                       // of a convolution
	Reduce                          compute.ReduceOpType       // of a pool
	Size                            []int                      // of a pool
	Strides                         []int
	Paddings                        [][2]int
	InputDilations, KernelDilations []int
}

func (r *recorder) ConvGeneral(
	x, kernel value, axes compute.ConvolveAxesConfig,
	strides []int, paddings [][2]int, inputDilations, kernelDilations []int,
	channelGroups, batchGroups int,
) (value, error) {
	w := Window{
		Axes: axes, Grouped: channelGroups > 1 || batchGroups > 1, Strides: strides, Paddings: paddings,
		InputDilations: inputDilations, KernelDilations: kernelDilations,
	}
	return r.add(compute.OpTypeConvGeneral, w, []value{x, kernel}, func(f function, in []value) (value, error) {
		return f.ConvGeneral(in[0], in[1], axes,
			strides, paddings, inputDilations, kernelDilations,
			channelGroups, batchGroups)
	})
}

func (r *recorder) ReduceWindow(
	x value, reduce compute.ReduceOpType,
	size, strides, inputDilations, windowDilations []int, paddings [][2]int,
) (value, error) {
	w := Window{
		Reduce: reduce, Size: size, Strides: strides, Paddings: paddings,
		InputDilations: inputDilations, KernelDilations: windowDilations,
	}
	return r.add(compute.OpTypeReduceWindow, w, []value{x}, func(f function, in []value) (value, error) {
		return f.ReduceWindow(in[0], reduce, size, strides, inputDilations, windowDilations, paddings)
	})
}

func (r *recorder) SelectAndScatterMax(x, source value, size, strides []int, paddings [][2]int) (value, error) {
	w := Window{Reduce: compute.ReduceOpMax, Size: size, Strides: strides, Paddings: paddings}
	inputs := []value{x, source}
	return r.add(compute.OpTypeSelectAndScatterMax, w, inputs, func(f function, in []value) (value, error) {
		return f.SelectAndScatterMax(in[0], in[1], size, strides, paddings)
	})
}

// Slice is the Attr of a Slice.
type Slice struct{ Starts, Strides []int }

func (r *recorder) Slice(x value, starts, limits, strides []int) (value, error) {
	slice := Slice{Starts: starts, Strides: strides}
	return r.add(compute.OpTypeSlice, slice, []value{x}, func(f function, in []value) (value, error) {
		return f.Slice(in[0], starts, limits, strides)
	})
}

// Pad's Attr is its []compute.PadAxis.
func (r *recorder) Pad(x, fill value, axes ...compute.PadAxis) (value, error) {
	return r.add(compute.OpTypePad, axes, []value{x, fill}, func(f function, in []value) (value, error) {
		return f.Pad(in[0], in[1], axes...)
	})
}

// BroadcastInDim's Attr is its []int of axes.
func (r *recorder) BroadcastInDim(x value, shape shapes.Shape, axes []int) (value, error) {
	return r.add(compute.OpTypeBroadcastInDim, axes, []value{x}, func(f function, in []value) (value, error) {
		return f.BroadcastInDim(in[0], shape, axes)
	})
}

func (r *recorder) ConvertDType(x value, dtype dtypes.DType) (value, error) {
	convert := func(f function, x value) (value, error) { return f.ConvertDType(x, dtype) }
	return r.unary(compute.OpTypeConvertDType, convert, x)
}

func (r *recorder) ArgMinMax(x value, axis int, dtype dtypes.DType, isMin bool) (value, error) {
	find := func(f function, x value) (value, error) { return f.ArgMinMax(x, axis, dtype, isMin) }
	return r.unary(compute.OpTypeArgMinMax, find, x)
}

func (r *recorder) Iota(shape shapes.Shape, axis int) (value, error) {
	return r.add(compute.OpTypeIota, nil, nil, func(f function, _ []value) (value, error) {
		return f.Iota(shape, axis)
	})
}

func (r *recorder) Concatenate(axis int, parts ...value) (value, error) {
	return r.add(compute.OpTypeConcatenate, nil, parts, func(f function, in []value) (value, error) {
		return f.Concatenate(axis, in...)
	})
}

func (r *recorder) Where(condition, x, y value) (value, error) {
	return r.add(compute.OpTypeWhere, nil, []value{condition, x, y}, func(f function, in []value) (value, error) {
		return f.Where(in[0], in[1], in[2])
	})
}

func (r *recorder) Clamp(low, x, high value) (value, error) {
	return r.add(compute.OpTypeClamp, nil, []value{low, x, high}, func(f function, in []value) (value, error) {
		return f.Clamp(in[0], in[1], in[2])
	})
}

func (r *recorder) Gather(
	x, indices value, indexAxis int,
	offsetAxes, collapsedAxes, indexMap, sizes []int, sorted bool,
) (value, error) {
	return r.add(compute.OpTypeGather, nil, []value{x, indices}, func(f function, in []value) (value, error) {
		return f.Gather(in[0], in[1], indexAxis, offsetAxes, collapsedAxes, indexMap, sizes, sorted)
	})
}

func (r *recorder) ScatterSum(
	x, indices, updates value, indexAxis int,
	windowAxes, insertedAxes, indexMap []int, sorted, unique bool,
) (value, error) {
	inputs := []value{x, indices, updates}
	return r.add(compute.OpTypeScatterSum, nil, inputs, func(f function, in []value) (value, error) {
		return f.ScatterSum(in[0], in[1], in[2], indexAxis, windowAxes, insertedAxes, indexMap, sorted, unique)
	})
}
