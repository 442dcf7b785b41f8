// What is written and what is refused. test/interop runs the translations in ONNX Runtime.

package onnx

import (
	"bytes"
	"testing"

	"github.com/gomlx/compute-onnx/support/protos"
	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/gomlx/core/graph"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"cate/internal/engine"
	"cate/internal/safetensors"
	"cate/internal/tensor"
)

type layer func(x, w *graph.Node) *graph.Node

// export writes a function of an input x [N, 2, 2] and a weight w [2, 2], and reads its graph back.
func export(t *testing.T, f layer) (*protos.GraphProto, error) {
	network := Network{
		Inputs: []Input{{"x", []int{2, 2}}}, Outputs: []string{"y"},
		Weights: tensor.Named{"w": {Dims: []int{2, 2}, Data: []float32{1, 4, 9, 16}}},
		Build:   func(in engine.Nodes) engine.Nodes { return engine.Nodes{"y": f(in["x"], in["w"])} },
	}
	var file bytes.Buffer
	if err := Write(&file, network, nil); err != nil {
		require.Zero(t, file.Len())
		return nil, err
	}
	var model protos.ModelProto
	require.NoError(t, proto.Unmarshal(file.Bytes(), &model))
	return model.Graph, nil
}

func TestWhatFollowsFromWeightsIsFolded(t *testing.T) {
	g, err := export(t, func(x, w *graph.Node) *graph.Node {
		rows := graph.Reshape(graph.Reshape(x, -1), -1, 2)
		return graph.MaxScalar(graph.Einsum("ni,oi->no", rows, graph.Sqrt(graph.Reverse(w, 1))), 0)
	})
	require.NoError(t, err)
	var ops []string
	for _, node := range g.Node {
		ops = append(ops, node.OpType)
	}
	require.Equal(t, []string{"Reshape", "MatMul", "Relu", "Identity"}, ops)
	require.Len(t, g.Initializer, 2, "a shape and the weight")
	require.Equal(t, safetensors.Bytes([]float32{2, 4, 1, 3}), g.Initializer[1].RawData)
}

func TestWhatCannotBeTranslatedIsNamed(t *testing.T) {
	for want, f := range map[string]layer{
		"operation Reverse cannot": func(x, _ *graph.Node) *graph.Node { return graph.Reverse(x, 1) },
		"operation Iota cannot":    func(x, _ *graph.Node) *graph.Node { return graph.IotaFull(x.Graph(), x.Shape()) },
		"type Float64 cannot":      func(x, _ *graph.Node) *graph.Node { return graph.ConvertDType(x, dtypes.Float64) },
		"changes with the batch":   func(x, _ *graph.Node) *graph.Node { return graph.ReduceMean(x, 0) },
		"not a multiple of the batch size": func(x, _ *graph.Node) *graph.Node {
			return graph.Einsum("nij,mij->nm", x, x)
		},
		"between elements": func(x, _ *graph.Node) *graph.Node {
			none := graph.PadAxis{}
			return graph.Pad(x, graph.ScalarZero(x.Graph(), x.DType()), none, graph.PadAxis{Interior: 1}, none)
		},
		"not a max-pool": func(x, _ *graph.Node) *graph.Node { return graph.SumPool(x).Window(2).Done() },
	} {
		_, err := export(t, f)
		require.ErrorContains(t, err, want)
	}
}
