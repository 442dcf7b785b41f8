// The configuration that PySlowFast stores in its checkpoints.

package exchange

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"cate/internal/config"
)

// applySlowFast takes the input's settings from the configuration. It refuses the variants that have the same
// tensors as Slow R50 but compute something else.
func applySlowFast(s *config.Settings, text string) error {
	var cfg struct {
		Data struct {
			Frames int       `yaml:"NUM_FRAMES"`
			Stride int       `yaml:"SAMPLING_RATE"`
			Size   int       `yaml:"TRAIN_CROP_SIZE"`
			FPS    float64   `yaml:"TARGET_FPS"`
			Mean   []float64 `yaml:"MEAN"`
			Std    []float64 `yaml:"STD"`
			BGR    bool      `yaml:"REVERSE_INPUT_CHANNEL"`
		} `yaml:"DATA"`
		Model struct {
			Arch string `yaml:"ARCH"`
		} `yaml:"MODEL"`
		ResNet struct {
			EarlyStride bool    `yaml:"STRIDE_1X1"`
			Strides     [][]int `yaml:"SPATIAL_STRIDES"`
			Dilations   [][]int `yaml:"SPATIAL_DILATIONS"`
		} `yaml:"RESNET"`
	}
	d := &cfg.Data
	d.Frames, d.Stride, d.Size, d.FPS, d.Mean, d.Std = s.Frames, s.Stride, s.Size, s.FPS, s.Mean, s.Std
	if err := yaml.Unmarshal([]byte(text), &cfg); err != nil {
		return fmt.Errorf("its cfg cannot be read: %s", strings.Join(strings.Fields(err.Error()), " "))
	}
	s.Frames, s.Stride, s.Size, s.FPS, s.Mean, s.Std = d.Frames, d.Stride, d.Size, d.FPS, d.Mean, d.Std

	var variant string
	switch {
	case cfg.Model.Arch == "c2d":
		variant = "MODEL.ARCH c2d, which pools over time"
	case d.BGR:
		variant = "DATA.REVERSE_INPUT_CHANNEL"
	case cfg.ResNet.EarlyStride:
		variant = "RESNET.STRIDE_1X1"
	case differs(cfg.ResNet.Strides, 1, 2, 2, 2):
		variant = "other RESNET.SPATIAL_STRIDES"
	case differs(cfg.ResNet.Dilations, 1, 1, 1, 1):
		variant = "RESNET.SPATIAL_DILATIONS"
	default:
		return nil
	}
	return fmt.Errorf("not the Slow network: its cfg sets %s", variant)
}

// differs reports whether a setting is given, and is not the usual one. It has a list for each stage, with a value
// for each pathway.
func differs(stages [][]int, usual ...int) bool {
	startsWith := func(pathways []int, value int) bool { return len(pathways) > 0 && pathways[0] == value }
	return len(stages) > 0 && !slices.EqualFunc(stages, usual, startsWith)
}
