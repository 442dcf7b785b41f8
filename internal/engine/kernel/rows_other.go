//go:build !amd64 || !goexperiment.simd

package kernel

// HasRows is false: GoMLX's own kernels do the work of these functions, and none of them is called.
const HasRows = false

// See rows_simd.go.
var (
	GELU                func(dst, x []float32)
	GELUGradient        func(dx, x, dy []float32)
	Standardise         func(dst, x []float32, cols int, epsilon float32)
	StandardiseGradient func(dx, x, dy []float32, cols int, epsilon float32)
	Softmax             func(x []float32, used int, scale float32)
	SoftmaxGradient     func(dy, y []float32, cols int, scale float32)
)
