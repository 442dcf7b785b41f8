// Layers on rows [M, C], with the weights and the initialisation of PyTorch's.

package model

import (
	"math"

	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/gomlx/core/graph"

	"cate/internal/engine"
)

// Linear maps x [M, in] to float32 [M, out], with a bias.
func (s Scope) Linear(x *graph.Node, out int) *graph.Node {
	return AddBias(s.Product(x, out), s.Param("bias", byFanIn(x), out))
}

// Product is Linear without a bias.
func (s Scope) Product(x *graph.Node, out int) *graph.Node {
	return s.timesTransposed(x, s.Param("weight", byFanIn(x), out, x.Shape().Dim(1)))
}

// timesTransposed is x·wᵀ in float32, multiplied in the scope's type.
func (s Scope) timesTransposed(x, w *graph.Node) *graph.Node {
	x = graph.ConvertDType(x, s.DType)
	w = graph.ConvertDType(w, s.DType)
	dot := graph.Dot(x, w).WithAccumulatorDType(dtypes.InvalidDType)
	return engine.Float32(dot.General([]int{1}, nil, []int{1}, nil))
}

func byFanIn(x *graph.Node) Initialiser { return Uniform(1 / math.Sqrt(float64(x.Shape().Dim(1)))) }

// AddBias adds bias [C] to each row of x. It adds in float32, and gives x's type.
func AddBias(x, bias *graph.Node) *graph.Node {
	return graph.ConvertDType(graph.Add(engine.Float32(x), row(bias)), x.DType())
}

// LayerNorm standardises each row of x in float32, and applies a learnt gain and bias.
func (s Scope) LayerNorm(x *graph.Node) *graph.Node { return s.layerNorm(x, epsilon) }

// layerNorm is LayerNorm with this added to the variance.
func (s Scope) layerNorm(x *graph.Node, epsilon float64) *graph.Node {
	x = engine.Standardise(x, epsilon)
	width := x.Shape().Dim(1)
	return affine{s.Param("weight", Constant(1), width), s.Param("bias", Constant(0), width)}.apply(x)
}

// GELU is x·Φ(x), in its exact form.
func GELU(x *graph.Node) *graph.Node { return engine.GELU(x) }

func row(v *graph.Node) *graph.Node { return graph.ExpandAxes(v, 0) }
