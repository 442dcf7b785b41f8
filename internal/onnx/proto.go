// The format's messages for tensors, types and attributes.

package onnx

import (
	"cmp"
	"encoding/binary"
	"fmt"

	"github.com/gomlx/compute-onnx/support/protos"
	"github.com/gomlx/compute/dtypes"

	"cate/internal/engine/trace"
	"cate/internal/safetensors"
)

var elementTypes = map[dtypes.DType]protos.TensorProto_DataType{
	dtypes.Float32: protos.TensorProto_FLOAT,
	dtypes.Int32:   protos.TensorProto_INT32,
	dtypes.Int64:   protos.TensorProto_INT64,
	dtypes.Bool:    protos.TensorProto_BOOL,
}

func (t *translator) elementType(dtype dtypes.DType) int32 {
	element, ok := elementTypes[dtype]
	if !ok {
		t.err = cmp.Or(t.err, fmt.Errorf("values of the type %s cannot be exported to ONNX", dtype))
	}
	return int32(element)
}

// store adds a constant to the graph. flat is a slice of dtype.
func (t *translator) store(flat any, dtype dtypes.DType, dims []int) value {
	constant := &protos.TensorProto{
		Name:     fmt.Sprint("constant_", len(t.graph.Initializer)),
		Dims:     int64s(dims),
		DataType: t.elementType(dtype),
	}
	if floats, ok := flat.([]float32); ok {
		constant.RawData = safetensors.Bytes(floats)
	} else {
		constant.RawData, _ = binary.Append(nil, binary.LittleEndian, flat) // elementType has checked the type
	}
	t.graph.Initializer = append(t.graph.Initializer, constant)
	return value{dims: dims, name: constant.Name, stored: dims}
}

// integers is a constant list, such as a shape.
func (t *translator) integers(values ...int) value {
	return t.store(int64s(values), dtypes.Int64, []int{len(values)})
}

// describe declares an input or an output of the graph. An axis as long as the batch is called N.
func (t *translator) describe(name string, n *trace.Node) *protos.ValueInfoProto {
	shape := &protos.TensorShapeProto{}
	for axis, length := range t.dimsOf(n) {
		dim := &protos.TensorShapeProto_Dimension{}
		if length != free {
			dim.Value = &protos.TensorShapeProto_Dimension_DimValue{DimValue: int64(length)}
		} else if n.Shape.Dim(axis) == tracedBatch {
			dim.Value = &protos.TensorShapeProto_Dimension_DimParam{DimParam: "N"}
		}
		shape.Dim = append(shape.Dim, dim)
	}
	tensor := &protos.TypeProto_Tensor{ElemType: t.elementType(n.Shape.DType), Shape: shape}
	kind := &protos.TypeProto{Value: &protos.TypeProto_TensorType{TensorType: tensor}}
	return &protos.ValueInfoProto{Name: name, Type: kind}
}

func intAttribute(name string, value int) *protos.AttributeProto {
	return &protos.AttributeProto{Name: name, Type: protos.AttributeProto_INT, I: int64(value)}
}

func intsAttribute(name string, values []int) *protos.AttributeProto {
	return &protos.AttributeProto{Name: name, Type: protos.AttributeProto_INTS, Ints: int64s(values)}
}

func int64s(values []int) []int64 {
	wide := make([]int64, len(values))
	for i, v := range values {
		wide[i] = int64(v)
	}
	return wide
}
