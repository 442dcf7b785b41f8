// A model to publish.

package hubtest

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"cate/internal/safetensors"
	"cate/internal/tensor"
)

// ViTWidth is the number of ViT's features.
const ViTWidth = 16

// ViT gives the files of a tiny image transformer with random weights, as the transformers library saves them.
func ViT(t testing.TB) Files {
	const width, layers = ViTWidth, 4
	random, weights := rand.New(rand.NewPCG(1, 2)), tensor.Named{}
	add := func(name string, dims ...int) {
		size := 1
		for _, dim := range dims {
			size *= dim
		}
		data := make([]float32, size)
		for i := range data {
			data[i] = float32(random.NormFloat64() / 4)
		}
		weights[name] = tensor.Tensor{Dims: dims, Data: data}
	}
	addLayer := func(name string, dims ...int) {
		add(name+".weight", dims...)
		add(name+".bias", dims[0])
	}
	add("embeddings.cls_token", 1, 1, width)
	add("embeddings.position_embeddings", 1, 1+2*2, width)
	addLayer("embeddings.patch_embeddings.projection", width, 3, 16, 16)
	addLayer("layernorm", width)
	for i := range layers {
		block := fmt.Sprintf("encoder.layer.%d.", i)
		addLayer(block+"layernorm_before", width)
		addLayer(block+"layernorm_after", width)
		for _, name := range []string{"attention.query", "attention.key", "attention.value", "output.dense"} {
			addLayer(block+"attention."+name, width, width)
		}
		addLayer(block+"intermediate.dense", 2*width, width)
		addLayer(block+"output.dense", width, 2*width)
	}
	var encoded bytes.Buffer
	require.NoError(t, safetensors.Write(&encoded, weights, map[string]string{"format": "pt"}))
	return Files{
		"model.safetensors": encoded.Bytes(),
		"config.json": fmt.Appendf(nil, `{"model_type": "vit", "hidden_size": %d, "intermediate_size": %d,
			"num_hidden_layers": %d, "num_attention_heads": 2, "image_size": 32, "patch_size": 16}`,
			width, 2*width, layers),
		"preprocessor_config.json": []byte(`{"size": 32, "image_mean": [0.25, 0.5, 0.75], "image_std": [1, 1, 1]}`),
	}
}

// Write puts the files in a new folder, and gives that.
func (files Files) Write(t testing.TB) string {
	dir := t.TempDir()
	for name, contents := range files {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), contents, 0o666))
	}
	return dir
}
