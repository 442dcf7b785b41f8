// The encoder as a trunk of pytorchvideo or torchvision, and the metadata that says how to feed an exported model.

package exchange

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"

	"cate/internal/disk"
	"cate/internal/engine"
	"cate/internal/model"
	"cate/internal/safetensors"
	"cate/internal/tensor"
)

const (
	versionKey = "cate-export"
	version    = 2
)

// WriteTrunk writes the encoder as safetensors.
// The file has no num_batches_tracked, which PyTorch does not miss even in a strict load.
func WriteTrunk(w io.Writer, f *model.File) error {
	s := f.Settings
	trunk, err := trunkOf(f)
	if err != nil {
		return err
	}
	metadata, err := describe(f, map[string]any{"mean": s.Mean, "std": s.Std, "motion": s.Motion})
	if err != nil {
		return err
	}
	metadata["format"] = "pt"
	return safetensors.Write(w, trunk, metadata)
}

// trunkOf names the weights for the project that has their network. A 2D ResNet with bottlenecks is inflated, so that
// one network loads them all.
func trunkOf(f *model.File) (tensor.Named, error) {
	switch s := f.Settings; {
	case s.Backbone != nil:
		return nil, errors.New("PyTorch has no network with this model's backbone and own layers: export to ONNX")
	case model.IsResNet(s.Encoder):
		weights, err := inflate(f.Weights, s)
		return slowSource.give(weights), err
	case s.Architecture == model.BasicResNet && !s.Temporal:
		return imageSource.give(f.Weights), nil
	case s.Architecture == model.R3D && s.Temporal:
		return videoSource.give(f.Weights), nil
	case s.Architecture == model.BasicResNet, s.Architecture == model.R3D:
		return nil, fmt.Errorf("torchvision has no %s with temporal %t: export to ONNX", s.Architecture, s.Temporal)
	}
	return nil, fmt.Errorf("only ResNets export to safetensors, and this model's architecture is %s: "+
		"export to ONNX, or pretrain with --architecture resnet for PyTorch", f.Settings.Architecture)
}

// describe returns the metadata that every export has, together with more. Each value is JSON.
func describe(f *model.File, more map[string]any) (map[string]string, error) {
	s, metadata := f.Settings, map[string]string{}
	shared := map[string]any{
		versionKey: version, "origin": f.Origin,
		"frames": s.Frames, "stride": s.Stride, "size": s.Size, "fps": s.FPS, "aspect": s.Aspect,
	}
	if s.Centre > 0 {
		shared["centre"], shared["resample"] = s.Centre, s.Resample
	}
	for key, value := range engine.Merge(more, shared) {
		text, err := json.Marshal(value)
		if err != nil {
			return nil, err
		}
		metadata[key] = string(text)
	}
	return metadata, nil
}

// applyExport restores what WriteTrunk put in the metadata.
func applyExport(f *model.File, metadata map[string]string) error {
	v, err := strconv.Atoi(metadata[versionKey])
	if err != nil || v > version {
		return disk.ErrNewer
	}
	if v == 1 {
		metadata["motion"] = "0"
	}
	s := &f.Settings
	s.Mean, s.Std = nil, nil // decoding would write into the source's own
	fields := map[string]any{
		"origin": &f.Origin, "mean": &s.Mean, "std": &s.Std, "motion": &s.Motion,
		"frames": &s.Frames, "stride": &s.Stride, "size": &s.Size, "fps": &s.FPS, "aspect": &s.Aspect,
	}
	if metadata["centre"] != "" {
		fields["centre"], fields["resample"] = &s.Centre, &s.Resample
	}
	for key, value := range fields {
		if err := json.Unmarshal([]byte(metadata[key]), value); err != nil {
			return fmt.Errorf("the metadata's %s: %w", key, err)
		}
	}
	return nil
}
