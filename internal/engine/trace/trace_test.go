package trace

import (
	"testing"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/compute/shapes"
	"github.com/gomlx/gomlx/core/graph"
	"github.com/stretchr/testify/require"
)

func TestATransposedProductIsOneOperation(t *testing.T) {
	inputs := []shapes.Shape{shapes.Make(dtypes.Float32, 2, 3), shapes.Make(dtypes.Float32, 3, 5)}
	recorded, err := Record(inputs, func(_ *graph.Graph, in []*graph.Node) []*graph.Node {
		return []*graph.Node{graph.Transpose(graph.Dot(in[0], in[1]).Product(), 0, 1)}
	})
	require.NoError(t, err)
	product := recorded.Outputs[0]
	require.Equal(t, compute.OpTypeDotGeneral, product.Op)
	require.Equal(t, []int{5, 2}, product.Shape.Dimensions)
	require.Equal(t, []*Node{recorded.Inputs[1], recorded.Inputs[0]}, product.Inputs)
}
