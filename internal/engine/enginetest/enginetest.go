// Package enginetest helps numerical tests to pass or fail outright.
//
// ReLU and the max-pool have kinks, where their gradients jump. Two correct programs round differently, so an input
// that lies on a kink can fall on one side in each, and their gradients then differ by far more than rounding. A
// test that compares gradients therefore swaps in smooth functions, or keeps its inputs away from the kinks.
package enginetest

import (
	"cmp"
	"os"
	"slices"
	"strconv"
	"testing"

	"github.com/gomlx/gomlx/core/graph"
	"github.com/stretchr/testify/require"
)

// Seed is the seed of a test's random draws: CATE_TEST_SEED, or 0. A test must pass with any.
func Seed(t testing.TB) uint64 {
	t.Helper()
	seed, err := strconv.ParseUint(cmp.Or(os.Getenv("CATE_TEST_SEED"), "0"), 10, 64)
	require.NoError(t, err, "CATE_TEST_SEED")
	return seed
}

// SmoothReLU stands in for ReLU. It is (x + √(x² + 1))/2, as in bench/golden.py.
func SmoothReLU(x *graph.Node) *graph.Node {
	root := graph.Sqrt(graph.OnePlus(graph.Square(x)))
	return graph.MulScalar(graph.Add(x, root), 0.5)
}

// SmoothPool stands in for the max-pool. It takes the centre of each window, as in bench/golden.py.
func SmoothPool(x *graph.Node) *graph.Node {
	all, alternate := graph.AxisRange(), graph.AxisRange().Stride(2)
	return graph.Slice(x, all, alternate, alternate, all)
}

// ClearOfZero takes a ReLU's input x [rows, len(bias)], which includes bias. It moves each bias a little, so that zero
// lies in the middle of the widest gap between that channel's values.
func ClearOfZero(bias, x []float32) {
	const reach = 0.25
	for channel := range bias {
		near := []float32{-reach, reach}
		for i := channel; i < len(x); i += len(bias) {
			if -reach < x[i] && x[i] < reach {
				near = append(near, x[i])
			}
		}
		slices.Sort(near)
		var low, high float32
		for i := range len(near) - 1 {
			if near[i+1]-near[i] > high-low {
				low, high = near[i], near[i+1]
			}
		}
		bias[channel] -= (low + high) / 2
	}
}
