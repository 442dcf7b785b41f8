package exchange

import (
	"testing"

	"github.com/stretchr/testify/require"

	"cate/internal/tensor"
)

func TestOnlyThePlainResNetsPassTheirConfiguration(t *testing.T) {
	const resNet = `{"model_type": "resnet", `
	for _, config := range []string{
		`{"architecture": "resnet18", "global_pool": "avg", "model_args": {"drop_rate": 0.1}}`,
		`{"model_type": "resnet"}`,
		resNet + `"layer_type": "basic", "hidden_sizes": [64, 128, 256, 512], "downsample_in_bottleneck": true}`,
	} {
		_, err := parseConfig([]byte(config))
		require.NoError(t, err, config)
	}
	for want, config := range map[string]string{
		"resnet18d":                 `{"architecture": "resnet18d"}`,
		"resnetaa50":                `{"architecture": "resnetaa50"}`,
		"resnetblur50":              `{"architecture": "resnetblur50"}`,
		"resnet50_gn":               `{"architecture": "resnet50_gn"}`,
		"output_stride":             `{"architecture": "resnet50", "model_args": {"output_stride": 8}}`,
		"global_pool":               `{"architecture": "resnet50", "global_pool": "max"}`,
		"gelu":                      resNet + `"hidden_act": "gelu"}`,
		"num_channels":              resNet + `"num_channels": 1}`,
		"downsample_in_first_stage": resNet + `"downsample_in_first_stage": true}`,
		"downsample_in_bottleneck":  resNet + `"downsample_in_bottleneck": true}`,
		"hidden_sizes":              resNet + `"layer_type": "basic"}`,
	} {
		_, err := parseConfig([]byte(config))
		require.ErrorContains(t, err, want)
		require.ErrorContains(t, err, supported[0])
	}
}

func TestOtherNetworksAreRefusedByName(t *testing.T) {
	kernel := func(taps int) tensor.Tensor { return tensor.Tensor{Dims: []int{1, 1, taps, 3, 3}} }
	for want, tensors := range map[string]tensor.Named{
		"mc3_18":          {"stem.0.weight": kernel(3), "layer4.0.conv1.0.weight": kernel(1)},
		"r2plus1d_18":     {"stem.0.weight": kernel(1), "layer1.0.conv1.0.3.weight": kernel(3)},
		"Slow (":          {"stem.0.weight": kernel(1), "stem.1.weight": kernel(1)},
		"R3D-18 (":        {"conv1.weight": kernel(1), "layer1.0.conv1.weight": kernel(1)},
		"name the folder": {"vit.embeddings.patch_embeddings.projection.weight": kernel(1)},
		`["features.0.weight"] is not supported; the networks`: {"features.0.weight": kernel(1)},
	} {
		_, err := convert(checkpoint{tensors: tensors}, false)
		require.ErrorContains(t, err, want)
	}
}
