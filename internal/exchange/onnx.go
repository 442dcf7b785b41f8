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
	"cate/internal/loader"
	"cate/internal/measure"
	"cate/internal/model"
	"cate/internal/onnx"
	"cate/internal/work"
)

// WriteONNX writes a graph from "clips" [N, 3, T, S, S], RGB in [0, 1], to "features" [N, F] and, for a
// classifier, "probabilities" [N, classes], which take each clip as a video of its own.
func WriteONNX(w io.Writer, f *model.File) error { return writeONNX(w, f, false) }

// WriteVideoONNX writes a classifier whose clips are the windows of one video, and whose "probabilities" [1, classes]
// are that video's. With the grid read-out, it also takes their "spans" [N, 2].
func WriteVideoONNX(w io.Writer, f *model.File) error {
	if len(f.Classes) == 0 {
		return work.Usagef("--video is for a classifier, and this model has no classes")
	}
	return writeONNX(w, f, true)
}

func writeONNX(w io.Writer, f *model.File, video bool) error {
	s := f.Settings
	network := onnx.Network{
		Inputs:  []onnx.Input{{Name: "clips", Dims: []int{3, s.Frames, s.Size, s.Size}}},
		Outputs: []string{"features"},
		Weights: f.Weights,
		Build:   func(in engine.Nodes) engine.Nodes { return predict(f, in, video) },
	}
	more := map[string]any{}
	if len(f.Classes) > 0 {
		network.Outputs = append(network.Outputs, "probabilities")
		more["classes"] = f.Classes
	}
	if video {
		more["windows"] = loader.DefaultWindows
	}
	if video && f.Readout != nil {
		network.Inputs = append(network.Inputs, onnx.Input{Name: "spans", Dims: []int{2}})
		more["windows"] = f.Readout.Windows
	}
	if f.Reading.Central && s.Aspect == config.AspectPixels {
		more["central"] = true
	}
	if s.StartStep() > 1 {
		more["start_step"] = s.StartStep()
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
func predict(f *model.File, in engine.Nodes, video bool) engine.Nodes {
	scope := model.NewScope(engine.Ops{DType: dtypes.Float32, World: engine.Alone{}}, model.Frozen, in)
	clips := graph.TransposeAllAxes(in["clips"], 0, 2, 3, 4, 1)
	stages := model.Maps(scope, f.Settings.Encoder, clips)
	features := model.FeaturesOf(stages)
	if len(f.Classes) == 0 {
		return engine.Nodes{"features": features}
	}
	rows := features
	switch {
	case f.Readout != nil:
		spans := in["spans"]
		if !video {
			spans = graph.Const(clips.Graph(), [][]float32{{0, 1}})
		}
		pooled, grids := model.Pool(stages)
		probabilities := classifyDescribed(scope.In("classifier"), grids.Describe(pooled, spans), len(f.Classes))
		return engine.Nodes{"features": features, "probabilities": probabilities}
	case video: // a count that follows N cannot be a constant
		count := graph.ReduceSum(graph.AddScalar(graph.MulScalar(features, 0), 1), 0)
		rows = graph.Reshape(graph.Div(graph.ReduceSum(features, 0), count), 1, -1)
	}
	logits := model.Classify(scope.In("classifier"), rows, len(f.Classes))
	return engine.Nodes{"features": features, "probabilities": graph.Softmax(logits, 1)}
}

// classifyDescribed is the graph of [measure.Classifier.Probabilities] for descriptions.
func classifyDescribed(s model.Scope, x *graph.Node, classes int) *graph.Node {
	row := func(name string) *graph.Node { return graph.ExpandAxes(s.Param(name, nil, x.Shape().Dim(1)), 0) }
	x = graph.Mul(graph.Sub(x, row("centre")), row("gain"))
	x = graph.Mul(x, graph.Rsqrt(graph.MaxScalar(graph.ReduceAndKeep(graph.Square(x), graph.ReduceSum, 1), 1)))
	logits := model.Classify(s, x, classes)
	known := graph.MaxScalar(graph.Sigmoid(graph.ReduceAndKeep(logits, graph.ReduceMax, 1)), measure.LeastKnown)
	return graph.Add(graph.Mul(known, graph.Softmax(logits, 1)), graph.DivScalar(graph.OneMinus(known), classes))
}
