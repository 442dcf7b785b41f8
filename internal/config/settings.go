// Package config holds every setting that decides a run's result. A setting has one name, which is its key in
// config.yaml, in a model file and on the command line.
package config

import (
	"maps"
	"slices"
)

// Settings describe a model and how it is trained. They start from a Preset.
type Settings struct {
	Clip         `yaml:",inline"`
	Encoder      `yaml:",inline"`
	Head         `yaml:",inline"`
	Augmentation `yaml:",inline"`
	Training     `yaml:",inline"`
}

// Clone returns a copy that shares nothing with s.
func (s Settings) Clone() Settings {
	s.Blocks = slices.Clone(s.Blocks)
	s.Details = maps.Clone(s.Details)
	s.Backbone = s.Backbone.clone()
	s.Mean = slices.Clone(s.Mean)
	s.Std = slices.Clone(s.Std)
	s.Encode = slices.Clone(s.Encode)
	s.Dropout = maps.Clone(s.Dropout)
	s.CropArea = slices.Clone(s.CropArea)
	return s
}

// Clip says how a video becomes the encoder's input.
type Clip struct {
	Frames int `yaml:"frames" help:"frames in a clip"`
	Stride int `yaml:"stride" help:"ticks of the clock between a clip's frames"`
	Size   int `yaml:"size"   help:"side of a clip, in pixels"`

	FPS float64 `yaml:"fps" help:"ticks a second, for stride and time shift (0: the set's median frame rate, up to 30)"`

	Aspect Aspect `yaml:"aspect" help:"what a crop's aspect is relative to: pixels or frame"`

	Centre float64 `yaml:"centre,omitempty" help:"share of an image's short side that its publisher's crop keeps, or 0"`

	Resample Resample `yaml:"resample,omitempty" help:"how that crop is made: [timm-]bicubic, [timm-]bilinear or none"`
}

// ClipBytes is the size of one clip's pixels, in RGB.
func (c Clip) ClipBytes() int { return c.Frames * c.Size * c.Size * 3 }

// Aspect says what shape of crop counts as undistorted.
type Aspect string

// With AspectPixels, crops are about square, and in the paper's protocol the test view is a central square. With
// AspectFrame, crops have about the frame's own shape, as every other test view has.
const (
	AspectPixels Aspect = "pixels"
	AspectFrame  Aspect = "frame"
)

// Encoder is the shape of f.
type Encoder struct {
	Architecture string `yaml:"architecture,omitempty" help:"the encoder's network"`

	Width int `yaml:"width" help:"unit of channels: a resnet has 32 times as many features, and a vit as many"`

	Blocks   []int     `yaml:"blocks,flow" help:"blocks in each of the encoder's four stages"`
	Temporal bool      `yaml:"temporal"    help:"convolve over time (false: a 2D network)"`
	Mean     []float64 `yaml:"mean,flow"   help:"subtracted from RGB in [0, 1]"`
	Std      []float64 `yaml:"std,flow"    help:"divides RGB after the mean is subtracted"`

	Details Details `yaml:"details,flow,omitempty" help:"what only some architectures have, such as patch=14,heads=6"`

	Motion float64 `yaml:"motion" help:"share of the previous frame then subtracted from each, so motion stands out"`

	Backbone *Backbone `yaml:"backbone,omitempty" help:"a frozen network in the encoder, from --init; it has no flag"`
}

// Details are numbers by name. An architecture says which it has, and their values if they are absent.
type Details map[string]float64

// Head is the shape of g, and what it is told.
type Head struct {
	Kind     HeadKind `yaml:"head"         help:"projection head: transformer, linear, mlp or transformer+mlp"`
	Hidden   int      `yaml:"hidden"       help:"width of the transformer"`
	Heads    int      `yaml:"heads"        help:"attention heads"`
	Layers   int      `yaml:"layers"       help:"transformer layers"`
	Out      int      `yaml:"out"          help:"length of a projection"`
	MaxShift int      `yaml:"max-shift"    help:"longest time shift with an embedding of its own, in ticks"`
	Encode   []string `yaml:"encode,flow"  help:"augmentations that the head is told about"`
	Dropout  Rates    `yaml:"dropout,flow" help:"dropout on each encoding, such as crop=0.1,time=0.1"`
}

// Rates gives a probability for each name; absent names have 0.
type Rates map[string]float64

// HeadKind names one of the projection heads of the paper's Table 1.
type HeadKind string

// Only the heads with a transformer can read encodings.
const (
	Transformer    HeadKind = "transformer"
	Linear         HeadKind = "linear"
	MLP            HeadKind = "mlp"
	TransformerMLP HeadKind = "transformer+mlp"
)

// HasTransformer reports whether the head starts with the transformer.
func (k HeadKind) HasTransformer() bool { return k == Transformer || k == TransformerMLP }

// HasMLP reports whether the head ends with SimCLR's three layers.
func (k HeadKind) HasMLP() bool { return k == MLP || k == TransformerMLP }

// Augmentation says how views of one video differ.
type Augmentation struct {
	Views int `yaml:"views" help:"views of each video; with more than 2, every ordered pair of them is used"`

	TimeShift bool      `yaml:"time-shift"     help:"draw each view's start on its own (false: plain SimCLR)"`
	CropArea  []float64 `yaml:"crop-area,flow" help:"least and greatest share of the frame in a crop"`

	Jitter float64 `yaml:"jitter" help:"strength of colour jitter; 1 is SimCLR's, 0 also turns off greyscale"`

	Blur float64 `yaml:"blur" help:"probability of Gaussian blur"`
}

// Training is the recipe.
type Training struct {
	Objective string `yaml:"objective,omitempty" help:"what pretraining asks of the views"`
	Optimiser string `yaml:"optimiser,omitempty" help:"update rule (auto: one that suits the task and the network)"`

	Epochs int `yaml:"epochs" help:"passes over the data, unless steps is set"`
	Steps  int `yaml:"steps"  help:"optimiser steps"`
	Batch  int `yaml:"batch"  help:"videos in the global batch"`

	NormGroup int `yaml:"norm-group" help:"videos sharing encoder batch statistics (0: what the devices hold at once)"`

	LR           float64 `yaml:"lr"            help:"peak learning rate, multiplied by √batch"`
	WarmupEpochs int     `yaml:"warmup-epochs" help:"epochs of linear warm-up (0: a tenth of the run)"`
	WeightDecay  float64 `yaml:"weight-decay"  help:"weight decay on matrices and kernels"`
	Temperature  float64 `yaml:"temperature"   help:"temperature of the contrastive loss"`
	Decorrelate  float64 `yaml:"decorrelate,omitempty" help:"penalty on the encoder's channels for varying together"`
	Seed         uint64  `yaml:"seed"          help:"seed of every random draw"`
}
