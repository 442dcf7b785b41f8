// Package tensor holds values in the host's memory.
package tensor

// Tensor is an array of float32, row-major.
type Tensor struct {
	Dims []int
	Data []float32
}

// Named are tensors by name.
type Named map[string]Tensor
