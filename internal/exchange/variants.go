// Networks whose tensors resemble those that can be imported, and how to tell them apart.

package exchange

import (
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
