// The config.json of the transformers library. A key that is absent has that library's default.

package exchange

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"cate/internal/config"
	"cate/internal/model"
)

// modelTypes gives, for each model_type that works, the image processor that it has unless its files name another.
var modelTypes = map[string]string{
	"dinov2": "Bit", "dinov2_with_registers": "Bit", "resnet": "ConvNext", "videomae": "VideoMAE", "vit": "ViT",
}

type transformersConfig struct {
	Architectures []string `json:"architectures"`
	Activation    string   `json:"hidden_act"`
	Channels      int      `json:"num_channels"`

	Width        int     `json:"hidden_size"`
	Depth        int     `json:"num_hidden_layers"`
	Heads        int     `json:"num_attention_heads"`
	HeadWidth    int     `json:"head_dim"`
	Intermediate int     `json:"intermediate_size"`
	Epsilon      float64 `json:"layer_norm_eps"`
	Image        extent  `json:"image_size"`
	Patch        extent  `json:"patch_size"`
	Bias         bool    `json:"qkv_bias"`

	// DINOv2
	Ratio     float64 `json:"mlp_ratio"`
	SwiGLU    bool    `json:"use_swiglu_ffn"`
	Registers int     `json:"num_register_tokens"`

	// VideoMAE
	Frames      int  `json:"num_frames"`
	Tubelet     int  `json:"tubelet_size"`
	MeanPooling bool `json:"use_mean_pooling"`
}

func defaultConfig(modelType string) transformersConfig {
	c := transformersConfig{
		Activation: "gelu", Channels: 3, Width: 768, Depth: 12, Heads: 12, Intermediate: 3072, Epsilon: 1e-12,
		Image: square(224), Patch: square(16), Bias: true, Ratio: 4, Registers: 4,
		Frames: 16, Tubelet: 2, MeanPooling: true,
	}
	switch modelType {
	case "dinov2":
		c.Epsilon, c.Patch = 1e-6, square(14)
	case "dinov2_with_registers":
		c.Epsilon = 1e-6
	}
	return c
}

func parseTransformers(modelType string, text []byte) (p published, err error) {
	if modelTypes[modelType] == "" {
		return p, fmt.Errorf("the model type %q is not supported", modelType)
	}
	p.processor = modelTypes[modelType]
	if modelType == "resnet" {
		p.blocks, err = resNetDepths(text)
		return p, err
	}
	c := defaultConfig(modelType)
	if err := decode(text, &c); err != nil {
		return p, err
	}
	p.transformer, err = c.transformer(modelType)
	return p, err
}

func (c transformersConfig) transformer(modelType string) (*transformer, error) {
	err := cmp.Or(c.Image.checkSquare("image_size"), c.Patch.checkSquare("patch_size"),
		only("hidden_act", c.Activation, "gelu"), only("num_channels", c.Channels, 3),
		only("use_swiglu_ffn", c.SwiGLU, false))
	if err == nil && c.HeadWidth != 0 {
		err = only("head_dim × num_attention_heads", c.HeadWidth*c.Heads, c.Width)
	}
	if err != nil {
		return nil, err
	}
	t := &transformer{
		source: "transformers", architecture: model.ViT, width: c.Width, depth: c.Depth, frames: 1, unbiased: !c.Bias,
		details: config.Details{
			"patch": float64(c.Patch.Height), "grid": float64(c.Image.Height / c.Patch.Height),
			"heads": float64(c.Heads), "mlp": float64(c.Intermediate) / float64(c.Width), "epsilon": c.Epsilon,
		},
	}
	switch modelType {
	case "dinov2_with_registers":
		t.details["registers"], t.details["antialias"] = float64(c.Registers), 1
		fallthrough
	case "dinov2":
		t.scaled, t.details["mlp"] = true, math.Trunc(c.Ratio*float64(c.Width))/float64(c.Width)
	case "videomae":
		t.architecture, t.frames = model.VideoMAE, c.Frames
		t.details["tubelet"], t.details["pool"] = float64(c.Tubelet), c.pooling()
	}
	return t, nil
}

// pooling is what VideoMAE's classifier takes. With no classifier, it is the mean of the encoder's output.
func (c transformersConfig) pooling() float64 {
	switch classifier := slices.Contains(c.Architectures, "VideoMAEForVideoClassification"); {
	case classifier && c.MeanPooling:
		return model.PoolMeanNorm
	case classifier:
		return model.PoolNormFirst
	case c.MeanPooling:
		return model.PoolMean
	}
	return model.PoolNormMean
}

// resNetDepths refuses all but the plain ResNets, since some others have the same tensors and compute something else.
func resNetDepths(text []byte) ([]int, error) {
	c := struct {
		Activation string `json:"hidden_act"`
		Channels   int    `json:"num_channels"`
		Stem       int    `json:"embedding_size"`
		Widths     []int  `json:"hidden_sizes"`
		Depths     []int  `json:"depths"`
		Block      string `json:"layer_type"`
		EarlyStage bool   `json:"downsample_in_first_stage"`
		EarlyConv  bool   `json:"downsample_in_bottleneck"`
	}{
		Activation: "relu", Channels: 3, Stem: 64, Block: "bottleneck",
		Widths: []int{256, 512, 1024, 2048}, Depths: []int{3, 4, 6, 3},
	}
	if err := decode(text, &c); err != nil {
		return nil, err
	}
	first := c.Stem * map[string]int{"basic": 1, "bottleneck": 4}[c.Block]
	if !slices.Equal(c.Widths, []int{first, 2 * first, 4 * first, 8 * first}) {
		const format = "a %s ResNet with the embedding_size %d and hidden_sizes %v is not supported"
		return nil, fmt.Errorf(format, c.Block, c.Stem, c.Widths)
	}
	return c.Depths, cmp.Or(only("hidden_act", c.Activation, "relu"), only("num_channels", c.Channels, 3),
		only("downsample_in_first_stage", c.EarlyStage, false),
		only("downsample_in_bottleneck", c.EarlyConv && c.Block == "bottleneck", false))
}
