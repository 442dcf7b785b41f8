// Imports and exports of a tiny encoder. test/interop checks the same against the Python packages themselves.

package exchange

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	onnx "github.com/gomlx/compute-onnx/support/protos"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"cate/internal/config"
	"cate/internal/disk"
	"cate/internal/engine"
	"cate/internal/model"
	"cate/internal/tensor"
)

var pytorchvideo, slowFast, torchvision = sources[0], sources[1], sources[2]

// tiny has no weight at its initial value, so that every layer counts.
func tiny(t *testing.T, temporal bool) *model.File { return tinyOf(t, config.ResNet, temporal) }

func tinyOf(t *testing.T, architecture string, temporal bool) *model.File {
	f := &model.File{Settings: config.Small()}
	s := &f.Settings
	s.Architecture = architecture
	s.Frames, s.Size, s.FPS, s.Width, s.Blocks, s.Temporal = 3, 32, 12.5, 2, []int{2, 1, 2, 1}, temporal
	s.Mean, s.Std = []float64{0.1, 0.2, 0.3}, []float64{0.4, 0.5, 0.6}
	spec, err := model.EncoderSpec(*s)
	require.NoError(t, err)
	f.Weights = spec.Init(1)
	r := rand.New(rand.NewPCG(1, 2))
	for _, w := range f.Weights {
		for i := 0; len(w.Dims) == 1 && i < len(w.Data); i++ {
			w.Data[i] += 0.2 + r.Float32()/10
		}
	}
	return f
}

// savedBy is the file's encoder as the source would store it.
func savedBy(s source, f *model.File) checkpoint {
	return checkpoint{s.give(f.Weights), map[string]string{}}
}

func features(t *testing.T, f *model.File, pixels []byte) []float32 {
	device, err := engine.Open(engine.Options{Device: "cpu"})
	require.NoError(t, err)
	defer device.Close()
	encoder, err := model.Freeze(device, f)
	require.NoError(t, err)
	defer encoder.Free()
	values, err := encoder.Features(pixels)
	require.NoError(t, err)
	require.Positive(t, slices.Max(values))
	return values
}

func TestNames(t *testing.T) {
	for _, names := range [][3]string{
		{"0.conv.weight", "s1.pathway0_stem.conv.weight", "conv1.weight"},
		{"0.norm.running_var", "s1.pathway0_stem.bn.running_var", "bn1.running_var"},
		{"1.res_blocks.0.branch1_conv.weight", "s2.pathway0_res0.branch1.weight", "layer1.0.downsample.0.weight"},
		{"2.res_blocks.0.branch1_norm.bias", "s3.pathway0_res0.branch1_bn.bias", "layer2.0.downsample.1.bias"},
		{"3.res_blocks.22.branch2.conv_a.weight", "s4.pathway0_res22.branch2.a.weight", "layer3.22.conv1.weight"},
		{"4.res_blocks.2.branch2.norm_c.weight", "s5.pathway0_res2.branch2.c_bn.weight", "layer4.2.bn3.weight"},
	} {
		ours, want := names[0], names[1:]
		name := "encoder.blocks." + ours
		require.Equal(t, "blocks."+ours, pytorchvideo.spell(name))
		require.Equal(t, want, []string{slowFast.spell(name), torchvision.spell(name)})
	}
}

func TestAContrastiveCheckpoint(t *testing.T) {
	f, one := tiny(t, true), tensor.Tensor{Dims: []int{1}, Data: []float32{1}}
	c := savedBy(slowFast, f)
	c.tensors["head.projection.weight"], c.tensors["s1.pathway0_stem.bn.num_batches_tracked"] = one, one
	momentum := engine.Prefixed("module.backbone_hist.", c.tensors)
	c.tensors = engine.Merge(engine.Prefixed("module.backbone.", c.tensors), momentum)
	c.tensors["module.queue_x"] = one

	m, err := convert(c, false)
	require.NoError(t, err)
	require.Equal(t, f.Weights, m.Weights)
	require.Equal(t, []string{"backbone_hist", "head", "num_batches_tracked", "queue_x"}, m.Dropped)
	require.Equal(t, []float64{0.45, 0.45, 0.45}, m.Settings.Mean)
	require.False(t, m.Stated || m.Inflated)

	c.text["cfg"] = "DATA: {NUM_FRAMES: 4, SAMPLING_RATE: 16, STD: [1, 2, 3]}\n" +
		"RESNET: {SPATIAL_STRIDES: [[1], [2], [2], [2]]}"
	m, err = convert(c, false)
	require.NoError(t, err)
	require.True(t, m.Stated)
	clip := config.Clip{Frames: 4, Stride: 16, Size: 224, FPS: 30, Aspect: config.AspectPixels}
	require.Equal(t, clip, m.Settings.Clip)
	require.Equal(t, []float64{1, 2, 3}, m.Settings.Std)
}

func TestAnInflatedNetworkGivesAStillClipTheImagesFeatures(t *testing.T) {
	frame := make([]byte, 32*32*3)
	_, _ = rand.NewChaCha8([32]byte{}).Read(frame)
	f := tiny(t, false)
	flat, err := convert(savedBy(torchvision, f), true)
	require.NoError(t, err)
	deep, err := convert(savedBy(torchvision, f), false)
	require.NoError(t, err)
	require.Equal(t, f.Weights, flat.Weights)
	require.True(t, deep.Inflated && deep.Settings.Temporal && !flat.Settings.Temporal)

	flat.Settings.Size, deep.Settings.Size = 32, 32
	require.InDeltaSlice(t, features(t, &flat.File, frame), features(t, &deep.File, bytes.Repeat(frame, 8)), 1e-4)
}

func TestFaultsAreNamed(t *testing.T) {
	const name = "s4.pathway0_res1.branch2.b_bn.bias"
	f := tiny(t, true)
	cfg := func(text string) func(checkpoint) { return func(c checkpoint) { c.text["cfg"] = text } }
	for want, spoil := range map[string]func(checkpoint){
		name + " is missing":             func(c checkpoint) { delete(c.tensors, name) },
		name + " has the shape [1], not": func(c checkpoint) { c.tensors[name] = tensor.Tensor{Dims: []int{1}} },
		name + " is there twice":         func(c checkpoint) { c.tensors["module."+name] = c.tensors[name] },
		name + " is not finite": func(c checkpoint) {
			c.tensors[name] = tensor.Tensor{Dims: []int{8}, Data: []float32{7: float32(math.Inf(1))}}
		},
		"s1_fuse.bn.bias is unexpected": func(c checkpoint) { c.tensors["s1_fuse.bn.bias"] = c.tensors[name] },
		"blocks must be from 1 to 100":  func(c checkpoint) { c.tensors["s2.pathway0_res999999.x"] = c.tensors[name] },
		"already a cate model":          func(c checkpoint) { c.text["cate"] = "1" },
		"newer cate":                    func(c checkpoint) { c.text[versionKey] = "3" },
		"pools over time":               cfg("DATA: {}\nMODEL: {ARCH: c2d}"),
		"STRIDE_1X1":                    cfg("DATA: {}\nRESNET: {STRIDE_1X1: true}"),
		"SPATIAL_STRIDES":               cfg("DATA: {}\nRESNET: {SPATIAL_STRIDES: [[1], [2], [2], [1]]}"),
		"SPATIAL_DILATIONS":             cfg("DATA: {}\nRESNET: {SPATIAL_DILATIONS: [[1], [1], [1], [2]]}"),
		"REVERSE_INPUT_CHANNEL":         cfg("DATA: {REVERSE_INPUT_CHANNEL: true}"),
		"cfg cannot be read":            cfg("DATA: 3"),
	} {
		c := savedBy(slowFast, f)
		spoil(c)
		_, err := convert(c, false)
		require.ErrorContains(t, err, want)
	}
	_, err := convert(savedBy(slowFast, f), true)
	require.ErrorContains(t, err, "cannot be kept 2D")
}

func TestAnExportImportsToTheSameFeatures(t *testing.T) {
	pixels := make([]byte, 3*32*32*3)
	_, _ = rand.NewChaCha8([32]byte{}).Read(pixels)
	for _, temporal := range []bool{true, false} {
		f, path := tiny(t, temporal), filepath.Join(t.TempDir(), "trunk.safetensors")
		f.Origin = model.Origin{Layout: "ucf101", Split: 2}
		f.Settings.Motion = 0.75
		f.Weights["head.cls"] = f.Weights[stemKernel]
		require.NoError(t, disk.Write(path, func(w io.Writer) error { return WriteTrunk(w, f) }))

		m, err := Import(path, false)
		require.NoError(t, err)
		require.Equal(t, f.Settings.Clip, m.Settings.Clip)
		require.Equal(t, f.Origin, m.Origin)
		require.InDeltaSlice(t, features(t, f, pixels), features(t, &m.File, pixels), 1e-4)
	}
	require.Equal(t, []float64{0.45, 0.45, 0.45}, pytorchvideo.mean, "an import must not change the defaults")
}

func TestOnlyAResNetHasATrunk(t *testing.T) {
	f := tiny(t, true)
	f.Settings.Architecture = "vit"
	require.ErrorContains(t, WriteTrunk(io.Discard, f), "vit: export to ONNX, or pretrain with --architecture resnet")
}

func TestEachVersionIsStillRead(t *testing.T) {
	for version, motion := range map[string]float64{"v1": 0, "v2": 0.75} {
		m, err := Import("testdata/export-"+version+".safetensors", false)
		require.NoError(t, err)
		clip := config.Clip{Frames: 3, Stride: 4, Size: 32, FPS: 12.5, Aspect: config.AspectFrame}
		require.Equal(t, clip, m.Settings.Clip)
		require.Equal(t, []float64{0.4, 0.5, 0.6}, m.Settings.Std)
		require.InDelta(t, motion, m.Settings.Motion, 0)
	}
}

func TestTheONNXGraphIsInOrderAndHasAFreeBatch(t *testing.T) {
	f := tiny(t, true)
	f.Settings.Motion, f.Classes = 0.75, []string{"sit", "stand"}
	f.Weights["classifier.weight"] = tensor.Tensor{Dims: []int{2, 64}, Data: make([]float32, 128)}
	f.Weights["classifier.bias"] = tensor.Tensor{Dims: []int{2}, Data: []float32{1, 2}}
	var file bytes.Buffer
	require.NoError(t, WriteONNX(&file, f))
	var m onnx.ModelProto
	require.NoError(t, proto.Unmarshal(file.Bytes(), &m))

	known := map[string]bool{"clips": true}
	for _, constant := range m.Graph.Initializer {
		known[constant.Name] = true
	}
	for _, node := range m.Graph.Node {
		for _, input := range node.Input {
			require.Contains(t, known, input)
		}
		require.NotContains(t, known, node.Output[0])
		known[node.Output[0]] = true
	}
	shapes := map[string][]string{}
	for _, value := range slices.Concat(m.Graph.Input, m.Graph.Output) {
		for _, dim := range value.Type.GetTensorType().Shape.Dim {
			shapes[value.Name] = append(shapes[value.Name], cmp.Or(dim.GetDimParam(), fmt.Sprint(dim.GetDimValue())))
		}
	}
	want := map[string][]string{
		"clips": {"N", "3", "3", "32", "32"}, "features": {"N", "64"}, "probabilities": {"N", "2"},
	}
	require.Equal(t, want, shapes)
	require.EqualValues(t, 13, m.OpsetImport[0].Version)
	require.Equal(t, `["sit","stand"]`, m.MetadataProps[2].Value)
}
