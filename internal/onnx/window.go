// Convolutions and pools. ONNX has them for [batch, channels, space...] alone, so each stands between two transposes.

package onnx

import (
	"slices"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute-onnx/support/protos"

	"cate/internal/engine/trace"
)

func (t *translator) convolution(n *trace.Node) value {
	w := n.Attr.(trace.Window)
	inputOrder := slices.Concat([]int{w.Axes.InputBatch, w.Axes.InputChannels}, w.Axes.InputSpatial)
	kernelOrder := slices.Concat([]int{w.Axes.KernelOutputChannels, w.Axes.KernelInputChannels}, w.Axes.KernelSpatial)
	outputOrder := slices.Concat([]int{w.Axes.OutputBatch, w.Axes.OutputChannels}, w.Axes.OutputSpatial)
	if dilates(w.InputDilations) || n.Inputs[0].Shape.Dim(w.Axes.InputBatch) != n.Shape.Dim(w.Axes.OutputBatch) {
		return t.refuse(n, "it dilates its input, or splits the batch into groups")
	}
	x, kernel := t.transposed(n.Inputs[0], inputOrder), t.transposed(n.Inputs[1], kernelOrder)
	attributes := windowAttributes(w, kernel.dims[2:], allAxes(len(x.dims)-2))
	attributes = append(attributes, intAttribute("group", x.dims[1]/kernel.dims[1]))
	y := t.emit("Conv", pick(t.dimsOf(n), outputOrder), []value{x, kernel}, attributes...)
	return t.transpose(y, inverse(outputOrder))
}

// pool translates a max-pool over [batch, space..., channels].
func (t *translator) pool(n *trace.Node) value {
	w, last := n.Attr.(trace.Window), n.Shape.Rank()-1
	spans := func(axis int) bool {
		return w.Size[axis] > 1 || n.Shape.Dim(axis) != n.Inputs[0].Shape.Dim(axis)
	}
	if w.Reduce != compute.ReduceOpMax || last < 2 || spans(0) || spans(last) || dilates(w.InputDilations) {
		return t.refuse(n, "it is not a max-pool over the axes between the batch and the channels")
	}
	if len(w.Strides) == 0 {
		w.Strides = w.Size
	}
	space := allAxes(last)[1:]
	order := slices.Concat([]int{0, last}, space)
	x := t.transposed(n.Inputs[0], order)
	y := t.emit("MaxPool", pick(t.dimsOf(n), order), []value{x}, windowAttributes(w, pick(w.Size, space), space)...)
	return t.transpose(y, inverse(order))
}

// windowAttributes describes a window of the given size. space says where w's lists have the spatial axes.
func windowAttributes(w trace.Window, size, space []int) []*protos.AttributeProto {
	attributes := []*protos.AttributeProto{intsAttribute("kernel_shape", size)}
	if len(w.Strides) > 0 {
		attributes = append(attributes, intsAttribute("strides", pick(w.Strides, space)))
	}
	if dilates(w.KernelDilations) {
		attributes = append(attributes, intsAttribute("dilations", pick(w.KernelDilations, space)))
	}
	if len(w.Paddings) > 0 {
		pads := make([]int, 2*len(space)) // before each axis, and then after each
		for i, padding := range pick(w.Paddings, space) {
			pads[i], pads[len(space)+i] = padding[0], padding[1]
		}
		attributes = append(attributes, intsAttribute("pads", pads))
	}
	return attributes
}

func dilates(dilations []int) bool {
	return slices.ContainsFunc(dilations, func(dilation int) bool { return dilation > 1 })
}
