package fuse

import (
	"testing"

	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/compute/shapes"
	"github.com/gomlx/gomlx/core/graph"
	"github.com/stretchr/testify/require"

	"cate/internal/engine/trace"
)

func TestImagesBeyond32BitOffsetsAreLeftToTheBackend(t *testing.T) {
	for channels, lowered := range map[int]bool{1 << 20: true, 1 << 27: false} {
		images := shapes.Make(dtypes.Float32, 2, 5, 5, channels)
		in := []shapes.Shape{images, shapes.Make(dtypes.Float32, 1, 1, channels, 8)}
		recorded, err := trace.Record(in, func(_ *graph.Graph, in []*graph.Node) []*graph.Node {
			return []*graph.Node{graph.Convolve(in[0], in[1]).Done()}
		})
		require.NoError(t, err)
		require.Equal(t, lowered, Lower(recorded).Owns(recorded.Outputs[0]), channels)
	}
}
