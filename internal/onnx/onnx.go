// Package onnx writes a GoMLX graph as an ONNX model with a free batch size. It traces the graph, computes whatever
// depends on the weights alone, and translates the rest one operation at a time.
//
// GoMLX's own ONNX backend does not serve here: it needs ONNX Runtime's library in order to write a file, and its
// oldest operator set is 21.
package onnx

import (
	"errors"
	"io"
	"maps"
	"math"
	"slices"

	"github.com/gomlx/compute-onnx/support/protos"
	"google.golang.org/protobuf/proto"

	"cate/internal/engine"
	"cate/internal/tensor"
)

// Versions from 2020, so that old runtimes load the file too.
const (
	irVersion = 7
	opset     = 13
)

// An Input is float32 [N, Dims...].
type Input struct {
	Name string
	Dims []int
}

// Network is a function of its inputs, for any N that they share.
type Network struct {
	Inputs  []Input
	Outputs []string
	Weights tensor.Named

	// Build takes the inputs and the weights by name, and returns the outputs by name.
	Build func(in engine.Nodes) engine.Nodes
}

// Write writes the network as a model file. An operation that has no translation is an error that names it.
func Write(w io.Writer, network Network, metadata map[string]string) error {
	graph, err := translate(network)
	if err != nil {
		return err
	}
	model := &protos.ModelProto{
		IrVersion:    irVersion,
		OpsetImport:  []*protos.OperatorSetIdProto{{Version: opset}},
		ProducerName: "cate",
		Graph:        graph,
	}
	for _, key := range slices.Sorted(maps.Keys(metadata)) {
		entry := &protos.StringStringEntryProto{Key: key, Value: metadata[key]}
		model.MetadataProps = append(model.MetadataProps, entry)
	}
	if proto.Size(model) > math.MaxInt32 {
		return ErrTooLarge
	}
	data, err := proto.Marshal(model)
	if err != nil {
		return err
	}
	_, err = w.Write(data)
	return err
}

// ErrTooLarge is the error for a network whose weights do not fit the format.
var ErrTooLarge = errors.New("an ONNX file holds at most 2 GiB")
