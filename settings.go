package cate

import (
	"cate/internal/config"
	"cate/internal/mirror"
	"cate/internal/model"
)

// Settings decide a model's shape and how it is trained. docs/reference.md gives their flags and the presets' values.
type Settings struct {
	// How a video becomes a clip.
	Frames int     // in a clip
	Stride int     // ticks of the clock between a clip's frames
	Size   int     // a clip's side, in pixels
	FPS    float64 // ticks a second; 0 is the set's median frame rate, up to 30
	Aspect string  // what a crop's aspect is relative to: "pixels" or "frame"
	Centre float64 // the share of a still image's short side that its publisher's crop keeps; 0 if there is none

	// Resample is how that crop is made: "bicubic", "bilinear", "timm-bicubic", "timm-bilinear" or "".
	Resample string

	// The encoder.
	Architecture string    // "resnet" or "two-stream"
	Width        int       // the unit of its channels; in a ResNet, those of the stem
	Blocks       []int     // in each of the four stages
	Temporal     bool      // convolve over time
	Mean, Std    []float64 // RGB in [0, 1] has Mean subtracted, and is divided by Std
	Motion       float64   // the share of the frame before that is then subtracted from each frame

	// Details are what only some architectures have, such as a ViT's "patch" and "heads".
	Details map[string]float64
	// Backbone is nil unless the encoder holds a frozen network. It follows from the model that a run starts from.
	Backbone *Backbone

	// The projection head.
	Kind     string             // "transformer", "linear", "mlp" or "transformer+mlp"
	Hidden   int                // the transformer's width
	Heads    int                // of attention
	Layers   int                // of the transformer
	Out      int                // the length of a projection
	MaxShift int                // the longest time shift with an embedding of its own, in ticks
	Encode   []string           // the augmentations that the head is told about, or just "auto"
	Dropout  map[string]float64 // on each encoding, by its name

	// The views.
	Views     int       // of each video
	TimeShift bool      // each view has a start of its own
	CropArea  []float64 // the least and the greatest share of the frame in a crop
	Jitter    float64   // the strength of colour jitter; 1 is SimCLR's
	Blur      float64   // the probability of Gaussian blur

	// Training.
	Objective    string  // "contrastive" or "byol"
	Optimiser    string  // "lars", "nesterov", "adamw", or "auto" for the task's own
	Epochs       int     // passes over the videos, unless Steps is set
	Steps        int     // of the optimiser
	Batch        int     // videos in a step
	NormGroup    int     // videos that share batch statistics; 0 is as many as the devices hold at once
	LR           float64 // the peak learning rate, multiplied by √Batch
	WarmupEpochs int     // 0 is a tenth of the run
	WeightDecay  float64 // on matrices and kernels
	Temperature  float64 // of the contrastive loss
	Decorrelate  float64 // the weight of a penalty on the encoder's channels for varying together
	Seed         uint64  // of every random draw
}

// Backbone is a published network that an encoder holds frozen. It sees clips at their full Size.
type Backbone struct {
	Source string // its name, such as "hf://facebook/dinov2-small"

	// Its shape and its input, as in [Settings].
	Architecture string
	Width        int
	Blocks       []int
	Temporal     bool
	Mean, Std    []float64
	Details      map[string]float64
	Motion       float64

	Frames  int // that it takes at once: 1 for an image network
	OwnSize int // that clips are shrunk to for the encoder's own layers; 0 in an adapter
}

// Set changes one setting as its flag does, such as Set("crop-area", "0.5,1").
func (s *Settings) Set(name, value string) error {
	changed := s.internal()
	err := changed.Set(name, value)
	*s = settingsOf(changed)
	return err
}

// Clone returns a copy that shares nothing with s.
func (s Settings) Clone() Settings { return settingsOf(s.internal()) }

// YAML writes all the settings, as in a run's config.yaml.
func (s Settings) YAML() []byte { return s.internal().YAML() }

// Features is the length of an embedding.
func (s Settings) Features() int { return model.Features(s.internal().Encoder) }

func (s Settings) internal() config.Settings { return mirror.As[config.Settings](s) }

func settingsOf(s config.Settings) Settings { return mirror.As[Settings](s.Clone()) }

// configurer lets the caller's function change the internal settings.
func configurer(configure func(*Settings) error) func(*config.Settings) error {
	if configure == nil {
		return nil
	}
	return func(s *config.Settings) error {
		public := settingsOf(*s)
		err := configure(&public)
		*s = public.internal().Clone()
		return err
	}
}
