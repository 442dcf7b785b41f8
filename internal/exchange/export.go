// The encoder as pytorchvideo's Slow trunk, and the metadata that says how to feed an exported model.

package exchange

import (
	"encoding/json"
	"fmt"
	"io"
	"strconv"

	"cate/internal/config"
	"cate/internal/disk"
	"cate/internal/engine"
	"cate/internal/model"
	"cate/internal/safetensors"
)

const (
	versionKey = "cate-export"
	version    = 2
)

// WriteTrunk writes the encoder as safetensors. A 2D encoder is inflated, so that one network loads every export.
// The file has no num_batches_tracked, which PyTorch does not miss even in a strict load.
func WriteTrunk(w io.Writer, f *model.File) error {
	s := f.Settings
	if !model.IsResNet(s.Encoder) {
		return fmt.Errorf("only a %s exports to safetensors, and this model's architecture is %s: "+
			"export to ONNX, or pretrain with --architecture resnet for PyTorch",
			config.ResNet, s.Architecture)
	}
	weights, err := inflate(f.Weights, s)
	if err != nil {
		return err
	}
	metadata, err := describe(f, map[string]any{"mean": s.Mean, "std": s.Std, "motion": s.Motion})
	if err != nil {
		return err
	}
	metadata["format"] = "pt"
	return safetensors.Write(w, engine.Under("encoder.", weights), metadata)
}

// describe returns the metadata that every export has, together with more. Each value is JSON.
func describe(f *model.File, more map[string]any) (map[string]string, error) {
	s, metadata := f.Settings, map[string]string{}
	shared := map[string]any{
		versionKey: version, "origin": f.Origin,
		"frames": s.Frames, "stride": s.Stride, "size": s.Size, "fps": s.FPS, "aspect": s.Aspect,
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
	for key, value := range map[string]any{
		"origin": &f.Origin, "mean": &s.Mean, "std": &s.Std, "motion": &s.Motion,
		"frames": &s.Frames, "stride": &s.Stride, "size": &s.Size, "fps": &s.FPS, "aspect": &s.Aspect,
	} {
		if err := json.Unmarshal([]byte(metadata[key]), value); err != nil {
			return fmt.Errorf("the metadata's %s: %w", key, err)
		}
	}
	return nil
}
