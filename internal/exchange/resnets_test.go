// ResNets with basic blocks, transformers' names and R3D.

package exchange

import (
	"bytes"
	"io"
	"math/rand/v2"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"cate/internal/config"
	"cate/internal/disk"
	"cate/internal/engine"
	"cate/internal/model"
)

func TestNamesOfTransformersAndR3D(t *testing.T) {
	const block, layer = "2.res_blocks.1.", "encoder.stages.1.layers.1."
	for ours, want := range map[string][2]string{
		"0.conv.weight":                 {"embedder.embedder.convolution.weight", "stem.0.weight"},
		"0.norm.bias":                   {"embedder.embedder.normalization.bias", "stem.1.bias"},
		block + "branch1_conv.weight":   {layer + "shortcut.convolution.weight", "layer2.1.downsample.0.weight"},
		block + "branch2.conv_a.weight": {layer + "layer.0.convolution.weight", "layer2.1.conv1.0.weight"},
		block + "branch2.norm_b.bias":   {layer + "layer.1.normalization.bias", "layer2.1.conv2.1.bias"},
	} {
		name := "encoder.blocks." + ours
		require.Equal(t, want, [2]string{transformersSource.spell(name), videoSource.spell(name)})
	}
}

func TestBothKindsOfBlockAreReadUnderEveryImageSourcesNames(t *testing.T) {
	for _, architecture := range []string{config.ResNet, model.BasicResNet} {
		f := tinyOf(t, architecture, false)
		for _, from := range []source{imageSource, transformersSource} {
			for _, prefix := range []string{"", "resnet."} {
				m, err := convert(checkpoint{tensors: engine.Prefixed(prefix, from.give(f.Weights))}, true)
				require.NoError(t, err)
				require.Equal(t, from.name, m.Source)
				require.Equal(t, architecture, m.Settings.Architecture)
				require.Equal(t, f.Weights, m.Weights)
			}
		}
	}
}

func TestAnInflatedBasicResNetGivesTheMeanOfItsFramesFeatures(t *testing.T) {
	frames := make([]byte, 2*32*32*3)
	_, _ = rand.NewChaCha8([32]byte{}).Read(frames)
	f := tinyOf(t, model.BasicResNet, false)
	flat, err := convert(savedBy(imageSource, f), true)
	require.NoError(t, err)
	deep, err := convert(savedBy(imageSource, f), false)
	require.NoError(t, err)
	require.Equal(t, []int{16, 8, 3, 3, 3}, deep.Weights["encoder.blocks.4.res_blocks.0.branch2.conv_a.weight"].Dims)

	flat.Settings.Size, deep.Settings.Size = 32, 32
	each, mean := features(t, &flat.File, frames), make([]float32, 16)
	for i, v := range each {
		mean[i%16] += v / 2
	}
	require.InDeltaSlice(t, mean, features(t, &deep.File, bytes.Repeat(frames, 4)), 1e-4)
	require.ErrorContains(t, WriteTrunk(io.Discard, &deep.File), "export to ONNX")
	require.NoError(t, WriteONNX(io.Discard, &deep.File))
}

func TestR3DGetsTorchvisionsInput(t *testing.T) {
	f := tinyOf(t, model.R3D, true)
	m, err := convert(savedBy(videoSource, f), false)
	require.NoError(t, err)
	require.Equal(t, f.Weights, m.Weights)
	require.False(t, m.Inflated)
	clip := config.Clip{Frames: 16, Stride: 1, Size: 112, FPS: 15, Aspect: config.AspectPixels}
	require.Equal(t, clip, m.Settings.Clip)
	require.Equal(t, []float64{0.43216, 0.394666, 0.37645}, m.Settings.Mean)
	require.Equal(t, []float64{0.22803, 0.22145, 0.216989}, m.Settings.Std)
	require.NoError(t, WriteONNX(io.Discard, &m.File))

	_, err = convert(savedBy(videoSource, f), true)
	require.ErrorContains(t, err, "cannot be kept 2D")
}

func TestTorchvisionsNetworksExportAndImportUnchanged(t *testing.T) {
	for architecture, temporal := range map[string]bool{model.BasicResNet: false, model.R3D: true} {
		f, path := tinyOf(t, architecture, temporal), filepath.Join(t.TempDir(), "trunk.safetensors")
		require.NoError(t, disk.Write(path, func(w io.Writer) error { return WriteTrunk(w, f) }))
		m, err := Import(path, !temporal)
		require.NoError(t, err)
		require.Equal(t, f.ID(), m.ID())
	}
}

func TestATrunkCannotHoldABackbone(t *testing.T) {
	f := tiny(t, true)
	f.Settings.Backbone = config.BackboneOf(f.Settings, "")
	require.ErrorContains(t, WriteTrunk(io.Discard, f), "backbone")
}
