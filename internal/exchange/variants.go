// Networks that resemble those that can be imported, and how to tell them apart.

package exchange

import (
	"encoding/json"
	"errors"
	"maps"
	"regexp"
	"slices"

	"cate/internal/tensor"
)

// transformerName matches the tensors that start a vision transformer of transformers'.
var transformerName = regexp.MustCompile(`(^|\.)embeddings\.patch_embeddings\.projection\.weight$`)

// checkTensors refuses the networks that have a better explanation than a tensor that is missing.
func checkTensors(theirs tensor.Named) error {
	video := len(theirs["stem.0.weight"].Dims) == 5
	last := theirs["layer4.0.conv1.0.weight"].Dims
	switch {
	case video && len(theirs["layer1.0.conv1.0.3.weight"].Dims) == 5:
		return notSupported("torchvision's R(2+1)D (r2plus1d_18)")
	case video && len(last) == 5 && last[2] < theirs["stem.0.weight"].Dims[2]:
		return notSupported("torchvision's MC3 (mc3_18)")
	case slices.ContainsFunc(slices.Collect(maps.Keys(theirs)), transformerName.MatchString):
		return errors.New("a transformer's weights do not say all that it computes: " +
			"name the folder that holds them and their config.json, or hf://OWNER/NAME")
	}
	return nil
}

// plainResNet matches timm's names for the ResNets that have torchvision's layers.
var plainResNet = regexp.MustCompile(`^resnet\d+$`)

// checkResNet takes a config.json of timm's, or of a ResNet of transformers'. It refuses all but the plain ResNets,
// since some of the others have the same tensors and compute something else.
func checkResNet(configJSON []byte) error {
	c := struct {
		Timm      string         `json:"architecture"`
		Pool      string         `json:"global_pool"`
		Arguments map[string]any `json:"model_args"`

		Activation string `json:"hidden_act"`
		Channels   int    `json:"num_channels"`
		Stem       int    `json:"embedding_size"`
		Widths     []int  `json:"hidden_sizes"`
		Block      string `json:"layer_type"`
		EarlyStage bool   `json:"downsample_in_first_stage"`
		EarlyConv  bool   `json:"downsample_in_bottleneck"`
	}{Pool: "avg", Activation: "relu", Channels: 3, Stem: 64, Widths: []int{256, 512, 1024, 2048}, Block: "bottleneck"}
	if err := json.Unmarshal(configJSON, &c); err != nil {
		return err
	}
	for _, harmless := range []string{"num_classes", "drop_rate", "drop_path_rate", "drop_block_rate", "layers"} {
		delete(c.Arguments, harmless)
	}
	first := c.Stem * map[string]int{"basic": 1, "bottleneck": 4}[c.Block]
	switch {
	case c.Timm != "" && !plainResNet.MatchString(c.Timm):
		return notSupported("timm's %s", c.Timm)
	case len(c.Arguments) > 0:
		return notSupported("a ResNet with the model_args %q", slices.Sorted(maps.Keys(c.Arguments)))
	case c.Pool != "avg":
		return notSupported("a ResNet with the global_pool %q", c.Pool)
	case c.Activation != "relu":
		return notSupported("a ResNet with the hidden_act %q", c.Activation)
	case c.Channels != 3:
		return notSupported("a ResNet with the num_channels %d", c.Channels)
	case c.EarlyStage:
		return notSupported("a ResNet with downsample_in_first_stage")
	case c.EarlyConv && c.Block == "bottleneck":
		return notSupported("a ResNet with downsample_in_bottleneck")
	case !slices.Equal(c.Widths, []int{first, 2 * first, 4 * first, 8 * first}):
		return notSupported("a %s ResNet with the embedding_size %d and hidden_sizes %v", c.Block, c.Stem, c.Widths)
	}
	return nil
}
