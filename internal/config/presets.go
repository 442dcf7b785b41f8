// The presets: the paper's recipes, and three for small sets.

package config

import (
	"fmt"
	"strings"
)

// ResNet and Contrastive name the paper's encoder and objective, and TwoStream the encoder for small sets. Auto leaves
// a choice to cate.
const (
	ResNet      = "resnet"
	TwoStream   = "two-stream"
	Contrastive = "contrastive"
	Auto        = "auto"
)

// Presets lists the names that Preset knows.
var Presets = []string{"flow", "fast", "small", "ssv1", "ssv2", "kinetics", "clevr", "dsprites"}

// Preset returns the named settings.
func Preset(name string) (Settings, error) {
	s := paper()
	switch name {
	case "flow":
		s = Flow()
	case "fast":
		s = Fast()
	case "small":
		s = Small()
	case "ssv1", "ssv2":
		s.Stride = 2
		s.Encode = []string{"crop", "time"}
	case "kinetics":
		s.Stride = 4
		s.Encode = []string{"time"}
	case "clevr", "dsprites":
		s.Frames = 1
		s.Stride = 1
		s.Temporal = false
		s.TimeShift = false
		s.Encode = []string{"crop"}
		s.LR /= 5
	default:
		return Settings{}, fmt.Errorf("unknown preset %q: choose from %s", name, strings.Join(Presets, ", "))
	}
	return s, nil
}

// paper has the numbers of the paper's section 4.2.
func paper() Settings {
	return Settings{
		Clip: Clip{Frames: 16, Size: 224, Aspect: AspectPixels},
		Encoder: Encoder{
			Architecture: ResNet,
			Width:        64,
			Blocks:       []int{3, 4, 6, 3},
			Temporal:     true,
			Mean:         []float64{0, 0, 0},
			Std:          []float64{1, 1, 1},
		},
		Head: Head{
			Kind:     Transformer,
			Hidden:   768,
			Heads:    12,
			Layers:   4,
			Out:      256,
			MaxShift: 240,
			Dropout:  Rates{"crop": 0.1},
		},
		Augmentation: Augmentation{Views: 2, TimeShift: true, CropArea: []float64{0.16, 0.81}, Jitter: 1, Blur: 0.5},
		Training: Training{
			Objective:    Contrastive,
			Optimiser:    Auto,
			Epochs:       500,
			Batch:        1024,
			LR:           0.15,
			WarmupEpochs: 10,
			WeightDecay:  1e-4,
			Temperature:  0.1,
		},
	}
}

// Small is the paper's method, cut down for a few hundred videos on a CPU. Its augmentations are gentle, because
// with the paper's a set that small stays at chance.
func Small() Settings {
	s := paper()
	s.Clip = Clip{Frames: 8, Stride: 4, Size: 64, Aspect: AspectFrame}
	s.Width = 16
	s.Blocks = []int{1, 1, 1, 1}
	s.Hidden = 128
	s.Heads = 4
	s.Layers = 2
	s.Out = 128
	s.MaxShift = 120
	s.Encode = []string{"time"}
	s.CropArea = []float64{0.6, 1}
	s.Jitter = 0
	s.Blur = 0
	s.Epochs = 0
	s.Steps = 1000
	s.Batch = 64
	s.WarmupEpochs = 0
	return s
}

// Fast has Small's layers, and a recipe that goes beyond the paper's. docs/method.md gives the reason for each change.
func Fast() Settings {
	s := Small()
	s.Frames = 12
	s.Stride = 3
	s.Size = 32
	s.Motion = 0.9
	s.Views = 4
	s.CropArea = []float64{0.45, 1}
	s.Jitter = 1
	s.Steps = 1200
	s.Batch = 16
	return s
}

// Flow is the default for small sets of videos. docs/method.md gives the reason for each change from Fast.
func Flow() Settings {
	s := Fast()
	s.Frames = 17
	s.Stride = 2
	s.Architecture = TwoStream
	s.Motion = 0
	s.Hidden = 64
	s.Layers = 1
	s.Out = 64
	s.CropArea = []float64{0.25, 1}
	s.Jitter = 0
	s.Optimiser = "adamw"
	s.Steps = 600
	s.LR = 1
	s.WeightDecay = 5e-5
	s.Temperature = 0.2
	s.Decorrelate = 0.5
	return s
}
