// Folders in the hub's layout, which the tests write. test/interop checks their features against the publishers' own.

package exchange

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"cate/internal/config"
	"cate/internal/disk"
	"cate/internal/model"
	"cate/internal/safetensors"
	"cate/internal/tensor"
	"cate/internal/work"
)

const tinyDinoConfig = `{"model_type": "dinov2", "hidden_size": 4, "num_hidden_layers": 5, "num_attention_heads": 2,
	"mlp_ratio": 2, "image_size": 12, "patch_size": 4}`

func tinyDinoTensors() tensor.Named {
	tensors, r := tensor.Named{}, rand.New(rand.NewPCG(1, 2))
	add := func(name string, dims ...int) {
		data := make([]float32, model.Weight{Dims: dims}.Size())
		for i := range data {
			data[i] = r.Float32()
		}
		tensors["dinov2."+name] = tensor.Tensor{Dims: dims, Data: data}
	}
	layer := func(name string, dims ...int) {
		add(name+".weight", dims...)
		add(name+".bias", dims[0])
	}
	add("embeddings.cls_token", 1, 1, 4)
	add("embeddings.mask_token", 1, 4)
	add("embeddings.position_embeddings", 1, 10, 4)
	layer("embeddings.patch_embeddings.projection", 4, 3, 4, 4)
	layer("layernorm", 4)
	for i := range 5 {
		block := fmt.Sprintf("encoder.layer.%d.", i)
		for _, name := range []string{"attention.query", "attention.key", "attention.value", "output.dense"} {
			layer(block+"attention."+name, 4, 4)
		}
		layer(block+"norm1", 4)
		layer(block+"norm2", 4)
		layer(block+"mlp.fc1", 8, 4)
		layer(block+"mlp.fc2", 4, 8)
		add(block+"layer_scale1.lambda1", 4)
		add(block+"layer_scale2.lambda1", 4)
	}
	tensors["classifier.bias"] = tensor.Tensor{Dims: []int{1}, Data: []float32{0}}
	return tensors
}

// hubFolder leaves out the files that are empty.
func hubFolder(t *testing.T, configuration, preprocessing string, tensors tensor.Named) string {
	dir, weights := t.TempDir(), bytes.Buffer{}
	if tensors != nil {
		require.NoError(t, safetensors.Write(&weights, tensors, nil))
	}
	for name, text := range map[string]string{
		"config.json": configuration, "preprocessor_config.json": preprocessing, "model.safetensors": weights.String(),
	} {
		if text != "" {
			require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
		}
	}
	return dir
}

func TestATransformerComesFromItsFolder(t *testing.T) {
	theirs := tinyDinoTensors()
	m, err := ImportFolder(hubFolder(t, tinyDinoConfig, `{"size": 32, "crop_size": 16}`, theirs), false)
	require.NoError(t, err)
	require.Equal(t, []string{"classifier", "mask_token"}, m.Dropped)
	require.Equal(t, []int{1, 1, 1, 2}, m.Settings.Blocks)
	require.Equal(t, config.Clip{
		Frames: 1, Stride: 1, Size: 16, FPS: 30, Aspect: config.AspectPixels, Centre: 0.5, Resample: config.Bicubic,
	}, m.Settings.Clip)

	of := func(name string) []float32 { return theirs["dinov2.encoder.layer.4."+name].Data }
	require.Equal(t, of("attention.attention.key.weight"), m.Weights["encoder.blocks.4.attn.qkv.weight"].Data[16:32])
	scaled := of("mlp.fc2.weight")[9] * of("layer_scale2.lambda1")[1]
	require.InDelta(t, scaled, m.Weights["encoder.blocks.4.mlp.fc2.weight"].Data[9], 1e-7)

	path := filepath.Join(t.TempDir(), model.FileName)
	require.NoError(t, m.Save(path))
	loaded, err := model.Load(path)
	require.NoError(t, err)
	require.Equal(t, m.Settings.Clip, loaded.Settings.Clip)
	require.Len(t, features(t, loaded, make([]byte, m.Settings.ClipBytes())), 4)
}

func TestAResNetTakesItsFoldersPreprocessing(t *testing.T) {
	const description = `{"architecture": "resnet50", "pretrained_cfg": {"input_size": [3, 224, 224], "crop_pct": 0.95,
		"interpolation": "bilinear", "mean": [0, 0.1, 0.2]}}`
	dir := hubFolder(t, description, "", savedBy(torchvision, tiny(t, false)).tensors)
	for _, keep2D := range []bool{true, false} {
		m, err := ImportFolder(dir, keep2D)
		require.NoError(t, err)
		require.Equal(t, !keep2D, m.Inflated)
		require.InDelta(t, 224.0/235, m.Settings.Centre, 1e-12)
		require.Equal(t, config.TimmBilinear, m.Settings.Resample)
		require.Equal(t, []float64{0, 0.1, 0.2}, m.Settings.Mean)
	}
}

func TestVideoMAETakesSixteenFramesAtAStrideOfFour(t *testing.T) {
	p, err := parseConfig([]byte(`{"model_type": "videomae"}`))
	require.NoError(t, err)
	s, err := p.transformer.settings()
	require.NoError(t, err)
	require.Equal(t, [2]int{16, 4}, [2]int{s.Frames, s.Stride})
}

func TestEachFormOfPreprocessing(t *testing.T) {
	view := func(size int, centre float64, squash bool, resample config.Resample) input {
		return input{size: size, centre: centre, squash: squash, resample: resample, mean: half, std: half}
	}
	const convNext = `{"feature_extractor_type": "ConvNextFeatureExtractor", "crop_pct": 0.875, "size": `
	for text, want := range map[string]input{
		`{}`:                          view(224, 1, true, config.Bilinear),
		`{"size": 96, "resample": 3}`: view(96, 1, true, config.Bicubic),
		`{"size": {"height": 64, "width": 64}, "do_center_crop": true, "crop_size": [48, 48]}`: view(
			48, 0.75, true, config.Bilinear),
		`{"image_processor_type": "VideoMAEImageProcessor", "size": 256}`: view(224, 0.875, false, config.Bilinear),
		convNext + `224}`:                    view(224, 0.875, false, config.Bicubic),
		convNext + `{"shortest_edge": 384}}`: view(384, 1, true, config.Bicubic),

		convNext + `224, "do_center_crop": true, "crop_size": 192}`: view(192, 0.75, false, config.Bicubic),
		`{"do_rescale": false, "image_mean": 127.5, "image_std": [127.5, 127.5, 127.5]}`: view(
			224, 1, true, config.Bilinear),
	} {
		got, err := parseProcessor([]byte(text), "ViT")
		require.NoError(t, err, text)
		require.Equal(t, want, got, text)
	}
}

func TestWhatWouldComputeSomethingElseIsRefusedBeforeTheWeights(t *testing.T) {
	const vit, timm = `{"model_type": "vit", `, `{"architecture": "vit_tiny_patch16_224", `
	for text, want := range map[string]string{
		`{"model_type": "swin"}`:                           `"swin" is not supported; the networks that work are`,
		`{"architecture": "vit_base_patch16_clip_224"}`:    "vit_base_patch16_clip_224 is not supported",
		`{"architecture": "resnetblur50"}`:                 "VideoMAE (transformers)",
		`{"model_type": "resnet", "hidden_act": "silu"}`:   "hidden_act",
		`{"model_type": "dinov2", "use_swiglu_ffn": true}`: "use_swiglu_ffn is true",
		`{}`:                                  "neither a model_type nor an architecture",
		vit + `"hidden_act": "gelu_new"}`:     "hidden_act is gelu_new",
		vit + `"num_channels": 1}`:            "num_channels is 1",
		vit + `"image_size": [224, 112]}`:     "image_size is 224×112",
		vit + `"patch_size": 0}`:              "patch_size is 0×0",
		vit + `"head_dim": 32}`:               "head_dim",
		vit + `"num_attention_heads": 7}`:     "multiple of the detail heads (7)",
		vit + `"num_hidden_layers": 2}`:       "2 layers",
		vit + `"num_hidden_layers": 1000000}`: "1000000 layers",
		vit + `"hidden_size": 1e30}`:          "hidden_size cannot be the number 1e30",
		vit + `"hidden_size": 0}`:             "width must be from 1",

		timm + `"global_pool": "avg"}`:                          "global_pool is avg",
		timm + `"model_args": {"act_layer": "relu"}}`:           "act_layer",
		timm + `"pretrained_cfg": {"crop_mode": "border"}}`:     "crop_mode is border",
		timm + `"crop_pct": 1e-300}`:                            "crop_pct is 1e-300",
		timm + `"crop_pct": 1.15}`:                              "crop_pct is 1.15",
		timm + `"interpolation": "lanczos"}`:                    "interpolation is lanczos",
		timm + `"pretrained_cfg": {"input_size": [3, 64, 32]}}`: "input_size is 64×32",
	} {
		_, err := checkFolder(hubFolder(t, text, "", nil))
		require.ErrorContains(t, err, want, text)
		require.ErrorContains(t, err, supported[0], text)
	}
	_, err := checkFolder(hubFolder(t, `{"model_type":`, "", nil))
	require.ErrorContains(t, err, "config.json: unexpected end")
	_, err = checkFolder(hubFolder(t, timm+`"model_args": {"num_classes": 5, "drop_path_rate": 0.1}}`, "", nil))
	require.NoError(t, err)
}

func TestANetworkTooLargeForTheMemoryIsRefusedBeforeItsWeights(t *testing.T) {
	const huge = `{"model_type": "vit", "hidden_size": 2048, "intermediate_size": 32768, "num_hidden_layers": 400}`
	if readingMemory() > 200e9 {
		t.Skip("this machine could hold any network")
	}
	_, err := checkFolder(hubFolder(t, huge, "", nil))
	require.ErrorContains(t, err, "reading its weights")
}

func TestFilesAsWindowsSavesThem(t *testing.T) {
	const preprocessing = "{\n\"size\": 32,\n\"crop_size\": 16\n}\n"
	want, err := ImportFolder(hubFolder(t, tinyDinoConfig, preprocessing, tinyDinoTensors()), true)
	require.NoError(t, err)
	for _, e := range []encoding.Encoding{unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)} {
		saved := func(text string) string {
			text, err := e.NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
			require.NoError(t, err)
			return text
		}
		got, err := ImportFolder(hubFolder(t, saved(tinyDinoConfig), saved(preprocessing), tinyDinoTensors()), true)
		require.NoError(t, err)
		require.Equal(t, want.Settings, got.Settings)
	}
}

func TestAResNetsDepthsMustBeItsWeights(t *testing.T) {
	f := tiny(t, false)
	folder := func(depths []int) string {
		listed, err := json.Marshal(depths)
		require.NoError(t, err)
		description := fmt.Sprintf(`{"model_type": "resnet", "depths": %s}`, listed)
		return hubFolder(t, description, "{}", transformersSource.give(f.Weights))
	}
	_, err := ImportFolder(folder(f.Settings.Blocks), true)
	require.NoError(t, err)
	_, err = ImportFolder(folder([]int{3, 4, 6, 2}), true)
	require.ErrorIs(t, err, errMisfit)
}

func TestAPublishedResNetsExportImportsWhole(t *testing.T) {
	for _, architecture := range []string{config.ResNet, model.BasicResNet} {
		const description = `{"architecture": "resnet18", "pretrained_cfg": {"crop_pct": 0.95}}`
		keep2D, theirs := architecture == model.BasicResNet, imageSource.give(tinyOf(t, architecture, false).Weights)
		want, err := ImportFolder(hubFolder(t, description, "", theirs), keep2D)
		require.NoError(t, err)
		path := filepath.Join(t.TempDir(), "trunk.safetensors")
		require.NoError(t, disk.Write(path, func(w io.Writer) error { return WriteTrunk(w, &want.File) }))
		got, err := Import(path, keep2D)
		require.NoError(t, err)
		require.Equal(t, config.TimmBicubic, got.Settings.Resample)
		require.Equal(t, want.File, got.File)
	}
}

func TestOnlyTransformersNeedsASecondFile(t *testing.T) {
	for text, want := range map[string]bool{
		tinyDinoConfig: true, `{"model_type": "resnet"}`: true, `{"architecture": "resnet18"}`: false,
	} {
		needs, err := checkFolder(hubFolder(t, text, "", nil))
		require.NoError(t, err)
		require.Equal(t, want, needs, text)
	}
}

func TestPreprocessingThatCannotBeFollowedIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"": "has no preprocessor_config.json",
		`{"image_processor_type": "DonutImageProcessor"}`: `"DonutImageProcessor" is not supported`,
		`{"do_resize": false}`:                            "do_resize is false",
		`{"do_center_crop": false}`:                       "do_center_crop is false",
		`{"size": 100}`:                                   "needs padding",
		`{"size": 1000000000}`:                            "keeps less than 0.1",
		`{"do_pad": true, "pad_size": 256}`:               "do_pad is true",
		`{"size": "big"}`:                                 "not a size",
		`{"crop_size": {"height": 8, "width": 16}}`:       "crop_size is 8×16",
		`{"resample": 0}`:                                 "resample is 0",
		`{"image_mean": [0.5]}`:                           "each of three channels",
		`{"image_std": 0}`:                                "std must be from",
	} {
		_, err := ImportFolder(hubFolder(t, tinyDinoConfig, text, tinyDinoTensors()), true)
		require.ErrorContains(t, err, want, text)
	}
}

func TestWeightsThatDoNotFitTheirConfigurationAreNamed(t *testing.T) {
	const scale, norm = "dinov2.encoder.layer.1.layer_scale1.lambda1", "dinov2.layernorm.bias"
	for want, change := range map[string]func(tensor.Named){
		"blocks.1.ls1.gamma is missing":       func(n tensor.Named) { delete(n, scale) },
		scale + " has the shape [1], not [4]": func(n tensor.Named) { n[scale] = n["classifier.bias"] },
		"fc_norm.bias is unexpected":          func(n tensor.Named) { n["fc_norm.bias"] = n[norm] },
		norm + " is there twice":              func(n tensor.Named) { n["layernorm.bias"] = n[norm] },
	} {
		tensors := tinyDinoTensors()
		change(tensors)
		_, err := ImportFolder(hubFolder(t, tinyDinoConfig, "{}", tensors), true)
		require.ErrorContains(t, err, want)
	}
	_, err := ImportFolder(hubFolder(t, tinyDinoConfig, "{}", nil), true)
	require.ErrorContains(t, err, `none of ["model.safetensors" "pytorch_model.bin"]`)
}

func TestAnImportRefusesAClipSmallerThanAPatch(t *testing.T) {
	out := filepath.Join(t.TempDir(), model.FileName)
	wide := tinyDinoTensors()
	wide["dinov2.embeddings.patch_embeddings.projection.weight"] = tensor.Tensor{
		Dims: []int{4, 3, 12, 12}, Data: make([]float32, 4*3*12*12),
	}
	dir := hubFolder(t, strings.Replace(tinyDinoConfig, `12, "patch_size": 4`, `36, "patch_size": 12`, 1), "{}", wide)
	small := ImportOptions{Configure: func(s *config.Settings) error { s.Size = 8; return nil }}
	_, err := ImportFile(t.Context(), dir, out, small, work.Options{})
	require.ErrorContains(t, err, "size (8) must be at least the detail patch (12)")
	require.NoFileExists(t, out)
}
