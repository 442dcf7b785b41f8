// The encoder, and the classifier if there is one, as an ONNX graph. Kernels, padding and shortcuts follow from
// the weights.

package exchange

import (
	"errors"
	"io"
	"maps"
	"math"
	"slices"

	onnx "github.com/gomlx/compute-onnx/support/protos"
	"google.golang.org/protobuf/proto"

	"cate/internal/model"
	"cate/internal/safetensors"
	"cate/internal/tensor"
)

// Versions from 2020, so that old runtimes load the file too.
const (
	onnxIR    = 7
	onnxOpset = 13
)

// WriteONNX writes a graph from "clips" [N, 3, T, S, S], RGB in [0, 1], to "features" [N, F] and, for a
// classifier, "probabilities" [N, classes].
func WriteONNX(w io.Writer, f *model.File) error {
	s, more := f.Settings, map[string]any{}
	if !model.IsResNet(s.Encoder) {
		return errors.New("only a resnet exports to ONNX")
	}
	g := onnxGraph{&onnx.GraphProto{Name: "cate"}, f.Weights}
	g.Input = append(g.Input, batchOf("clips", 3, s.Frames, s.Size, s.Size))
	x := g.node("Sub", "centred", []string{"clips", g.perChannel("mean", s.Mean)})
	x = g.node("Div", "normalised", []string{x, g.perChannel("std", s.Std)})
	if s.Motion > 0 {
		x = g.stressMotion(x, s.Frames, s.Motion)
	}
	x = g.relu(g.convNorm(x, "encoder.blocks.0.conv", "encoder.blocks.0.norm", 2))
	x = g.node("MaxPool", "pooled", []string{x}, window([]int{1, 3, 3}, 2)...)
	for stage, blocks := range s.Blocks {
		for block := range blocks {
			stride := 1
			if stage > 0 && block == 0 {
				stride = 2
			}
			x = g.bottleneck(x, blockPrefix(stage, block), stride)
		}
	}
	x = g.node("Flatten", "features", []string{g.node("GlobalAveragePool", "averaged", []string{x})})
	g.Output = append(g.Output, batchOf(x, model.Features(s.Encoder)))
	if len(f.Classes) > 0 {
		transposed := &onnx.AttributeProto{Name: "transB", Type: onnx.AttributeProto_INT, I: 1}
		x = g.node("Gemm", "logits", g.withWeights(x, "classifier", "weight", "bias"), transposed)
		g.Output = append(g.Output, batchOf(g.node("Softmax", "probabilities", []string{x}), len(f.Classes)))
		more["classes"] = f.Classes
	}

	metadata, err := describe(f, more)
	if err != nil {
		return err
	}
	m := &onnx.ModelProto{IrVersion: onnxIR, OpsetImport: []*onnx.OperatorSetIdProto{{Version: onnxOpset}}, ProducerName: "cate", Graph: g.GraphProto}
	for _, key := range slices.Sorted(maps.Keys(metadata)) {
		m.MetadataProps = append(m.MetadataProps, &onnx.StringStringEntryProto{Key: key, Value: metadata[key]})
	}
	if proto.Size(m) > math.MaxInt32 {
		return errors.New("an ONNX file holds at most 2 GiB: export to safetensors")
	}
	data, err := proto.Marshal(m)
	if err == nil {
		_, err = w.Write(data)
	}
	return err
}

// onnxGraph grows by a node at a time. Its methods take and return the names of values.
type onnxGraph struct {
	*onnx.GraphProto
	weights tensor.Named
}

func (g onnxGraph) stressMotion(x string, frames int, share float64) string {
	n := model.MotionFrames(frames)
	from := func(name string, first int) string {
		return g.node("Slice", name, []string{x, g.index(name+".start", first), g.index(name+".end", first+n), g.index(name+".axis", 2)})
	}
	faded := g.node("Mul", "faded", []string{from("earlier", 0), g.constant("motion", tensor.Tensor{Data: []float32{float32(share)}})})
	return g.node("Sub", "moving", []string{from("later", frames-n), faded})
}

func (g onnxGraph) bottleneck(x, block string, stride int) string {
	y := g.relu(g.convNorm(x, block+"branch2.conv_a", block+"branch2.norm_a", 1))
	y = g.relu(g.convNorm(y, block+"branch2.conv_b", block+"branch2.norm_b", stride))
	y = g.convNorm(y, block+"branch2.conv_c", block+"branch2.norm_c", 1)
	if _, projected := g.weights[block+"branch1_conv.weight"]; projected {
		x = g.convNorm(x, block+"branch1_conv", block+"branch1_norm", stride)
	}
	return g.relu(g.node("Add", block+"sum", []string{x, y}))
}

// convNorm leaves batch norm's ε at ONNX's default, 1e-5, which is also the encoder's.
func (g onnxGraph) convNorm(x, conv, norm string, stride int) string {
	x = g.node("Conv", conv, g.withWeights(x, conv, "weight"), window(g.weights[conv+".weight"].Dims[2:], stride)...)
	return g.node("BatchNormalization", norm, g.withWeights(x, norm, "weight", "bias", "running_mean", "running_var"))
}

func (g onnxGraph) relu(x string) string { return g.node("Relu", x+".relu", []string{x}) }

func (g onnxGraph) node(op, output string, inputs []string, attributes ...*onnx.AttributeProto) string {
	g.Node = append(g.Node, &onnx.NodeProto{OpType: op, Name: output, Input: inputs, Output: []string{output}, Attribute: attributes})
	return output
}

// withWeights lists the inputs of a layer: x, then the named weights.
func (g onnxGraph) withWeights(x, layer string, names ...string) []string {
	inputs := []string{x}
	for _, name := range names {
		inputs = append(inputs, g.constant(layer+"."+name, g.weights[layer+"."+name]))
	}
	return inputs
}

func (g onnxGraph) perChannel(name string, rgb []float64) string {
	return g.constant(name, tensor.Tensor{Dims: []int{3, 1, 1, 1}, Data: []float32{float32(rgb[0]), float32(rgb[1]), float32(rgb[2])}})
}

func (g onnxGraph) constant(name string, t tensor.Tensor) string {
	g.Initializer = append(g.Initializer, &onnx.TensorProto{
		Name: name, Dims: int64s(t.Dims), DataType: int32(onnx.TensorProto_FLOAT), RawData: safetensors.Bytes(t.Data),
	})
	return name
}

// index is a constant list of one whole number.
func (g onnxGraph) index(name string, value int) string {
	g.Initializer = append(g.Initializer, &onnx.TensorProto{
		Name: name, Dims: []int64{1}, DataType: int32(onnx.TensorProto_INT64), Int64Data: []int64{int64(value)},
	})
	return name
}

// window describes a kernel [t, h, w] that is padded by half its size and strides in space alone.
func window(kernel []int, stride int) []*onnx.AttributeProto {
	list := func(name string, values ...int) *onnx.AttributeProto {
		return &onnx.AttributeProto{Name: name, Type: onnx.AttributeProto_INTS, Ints: int64s(values)}
	}
	t, h, w := kernel[0]/2, kernel[1]/2, kernel[2]/2
	return []*onnx.AttributeProto{list("kernel_shape", kernel...), list("strides", 1, stride, stride), list("pads", t, h, w, t, h, w)}
}

// batchOf declares a float32 value [N, dims...] with a free N.
func batchOf(name string, dims ...int) *onnx.ValueInfoProto {
	shape := []*onnx.TensorShapeProto_Dimension{{Value: &onnx.TensorShapeProto_Dimension_DimParam{DimParam: "N"}}}
	for _, dim := range int64s(dims) {
		shape = append(shape, &onnx.TensorShapeProto_Dimension{Value: &onnx.TensorShapeProto_Dimension_DimValue{DimValue: dim}})
	}
	tensor := &onnx.TypeProto_Tensor{ElemType: int32(onnx.TensorProto_FLOAT), Shape: &onnx.TensorShapeProto{Dim: shape}}
	return &onnx.ValueInfoProto{Name: name, Type: &onnx.TypeProto{Value: &onnx.TypeProto_TensorType{TensorType: tensor}}}
}

func int64s(values []int) (wide []int64) {
	for _, v := range values {
		wide = append(wide, int64(v))
	}
	return wide
}
