// From an image ResNet to a video ResNet.

package exchange

import (
	"cate/internal/config"
	"cate/internal/model"
	"cate/internal/tensor"
)

// inflate gives the weights of the ResNet with these settings that convolves over time. Weights that it has in the
// same shape stay as they are.
func inflate(weights tensor.Named, s config.Settings) (tensor.Named, error) {
	s.Temporal = true
	spec, err := model.EncoderSpec(s)
	if err != nil {
		return nil, err
	}
	inflated := tensor.Named{}
	for name, w := range spec {
		inflated[name] = weights[name]
		if len(weights[name].Data) < w.Size() {
			inflated[name] = asMiddleTap(weights[name], w.Dims)
		}
	}
	return inflated, nil
}

// asMiddleTap puts a kernel [out, in, 1, 1, 1] in the middle of one of the shape dims, [out, in, taps, 1, 1]. The
// other taps are zero, so every frame keeps its 2D features. Copying the kernel to all taps would not do that at a
// clip's ends, where it meets the padding.
func asMiddleTap(flat tensor.Tensor, dims []int) tensor.Tensor {
	taps := dims[2]
	deep := tensor.Tensor{Dims: dims, Data: make([]float32, taps*len(flat.Data))}
	for i, v := range flat.Data {
		deep.Data[i*taps+taps/2] = v
	}
	return deep
}
