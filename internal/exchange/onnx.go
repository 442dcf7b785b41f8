// The encoder, and the classifier if there is one, as an ONNX model.

package exchange

import (
	"errors"
	"fmt"
	"io"

	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/gomlx/core/graph"

	"cate/internal/config"
	"cate/internal/engine"
	"cate/internal/model"
	"cate/internal/onnx"
)

// WriteONNX writes a graph from "clips" [N, 3, T, S, S], RGB in [0, 1], to "features" [N, F] and, for a
// classifier, "probabilities" [N, classes].
func WriteONNX(w io.Writer, f *model.File) error {
	s := f.Settings
	network := onnx.Network{
		Input:   "clips",
		Dims:    []int{3, s.Frames, s.Size, s.Size},
		Outputs: []string{"features"},
		Weights: f.Weights,
		Build:   func(in engine.Nodes) engine.Nodes { return predict(f, in) },
	}
	more := map[string]any{}
	if len(f.Classes) > 0 {
		network.Outputs = append(network.Outputs, "probabilities")
		more["classes"] = f.Classes
	}
	if f.Reading.Central && s.Aspect == config.AspectPixels {
		more["central"] = true
	}
	metadata, err := describe(f, more)
	if err != nil {
		return err
	}
	err = onnx.Write(w, network, metadata)
	if errors.Is(err, onnx.ErrTooLarge) && model.IsResNet(s.Encoder) {
		return fmt.Errorf("%w: export to safetensors", err)
	}
	return err
}

// predict builds the outputs from the weights and the clips, which have PyTorch's layout.
func predict(f *model.File, in engine.Nodes) engine.Nodes {
	scope := model.NewScope(engine.Ops{DType: dtypes.Float32, World: engine.Alone{}}, model.Frozen, in)
	clips := graph.TransposeAllAxes(in["clips"], 0, 2, 3, 4, 1)
	features := model.Encode(scope, f.Settings.Encoder, clips)
	if len(f.Classes) == 0 {
		return engine.Nodes{"features": features}
	}
	logits := model.Classify(scope.In("classifier"), features, len(f.Classes))
	return engine.Nodes{"features": features, "probabilities": graph.Softmax(logits, 1)}
}
