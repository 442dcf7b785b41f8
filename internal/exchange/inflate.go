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

// asMiddleTap puts a kernel [out, in, 1, h, w] in the middle of one of the shape dims, [out, in, taps, h, w]. The
// other taps are zero, so every frame keeps its 2D features. Copying the kernel to all taps would not do that at a
// clip's ends, where it meets the padding.
func asMiddleTap(flat tensor.Tensor, dims []int) tensor.Tensor {
	taps, area := dims[2], dims[3]*dims[4]
	deep := tensor.Tensor{Dims: dims, Data: make([]float32, taps*len(flat.Data))}
	for i, v := range flat.Data {
		deep.Data[(i/area*taps+taps/2)*area+i%area] = v
	}
	return deep
}
