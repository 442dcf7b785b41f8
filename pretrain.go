package cate

import (
	"context"
	"math/rand/v2"

	"cate/internal/augment"
	"cate/internal/mirror"
	"cate/internal/pretrain"
	"cate/internal/train"
)

// TrainOptions apply to every kind of training.
type TrainOptions struct {
	// Configure may change the settings, after the preset and before anything is checked.
	Configure func(*Settings) error

	MicroBatch      int  // videos on each device at once; 0 is as many as fit
	CheckpointEvery int  // steps; 0 is every five minutes
	Keep            int  // checkpoints; 0 is three
	NoCache         bool // decode at every step, even if the set fits in memory
}

func (o TrainOptions) internal() train.Options {
	return train.Options{
		Configure:  configurer(o.Configure),
		MicroBatch: o.MicroBatch, CheckpointEvery: o.CheckpointEvery, Keep: o.Keep, NoCache: o.NoCache,
	}
}

// PretrainOptions say how to pretrain. The zero value picks settings that suit the data and the device.
type PretrainOptions struct {
	Options
	TrainOptions
	Preset        string         // flow, fast, small, ssv1, ssv2, kinetics, clevr or dsprites
	Init          string         // a model to start from, whose encoder's shape then holds
	Whole         bool           // train all of a published Init, as a Preset does too, and not an adapter on it
	All           bool           // train on what evaluations score on, too
	Augmentations []Augmentation // beyond the built-in ones
}

// Augmentation is a transformation of one's own, applied after cropping and before colour jitter. When Name is in
// Settings.Encode, the head is told how two views' τ differ; otherwise the encoder learns to ignore it.
//
// Both functions are called from many goroutines. A run repeats exactly if they use nothing but their arguments.
// If one panics, or τ is not finite, [Pretrain] stops with an error.
type Augmentation struct {
	Name  string                            // unlike that of any other augmentation
	Width int                               // numbers in τ; keep them of the order of 1
	Draw  func(r *rand.Rand, tau []float32) // fills a view's τ, which starts as zeros
	Apply func(c Clip, tau []float32)       // changes c.Pixels in place
}

// Clip is a view that an [Augmentation] edits.
type Clip struct {
	Frames, Size int    // its length, and the side of each frame
	Pixels       []byte // RGB [Frames, Size, Size, 3]
}

func (a Augmentation) internal() augment.Custom {
	c := augment.Custom{Name: a.Name, Width: a.Width, Draw: a.Draw}
	if a.Apply != nil {
		c.Apply = func(clip augment.Clip, tau []float32) { a.Apply(Clip(clip), tau) }
	}
	return c
}

// Trained is the outcome of a run.
type Trained struct {
	Model    string   `json:"model"`            // the file's path
	Videos   int      `json:"videos"`           // trained on
	Skipped  int      `json:"skipped"`          // files that could not be used, from the start or on the way
	Last     Metrics  `json:"last"`             // of the last step
	Choice   *Choice  `json:"choice,omitempty"` // if Encode was "auto"
	Settings Settings `json:"-"`                // with Steps, FPS and NormGroup worked out
}

// Choice is the encodings that trials chose for a run whose Encode was "auto", with the evidence.
type Choice struct {
	Encode []string `json:"encode"` // what was chosen
	Steps  int      `json:"steps"`  // of each trial
	Videos int      `json:"videos"` // held out of the training split, to score the trials on
	Margin float64  `json:"margin"` // the points by which a trial had to beat the first
	Trials []Trial  `json:"trials"` // the first has the encodings that the run would otherwise have had
}

// Trial is one short pretraining run of a [Choice].
type Trial struct {
	Encode []string `json:"encode"` // what it encoded
	Top1   float64  `json:"top1"`   // of a linear probe, in percent
	Run    string   `json:"run"`    // its folder, within the run's trials folder
}

// String is the evidence as a small table.
func (c *Choice) String() string { return mirror.As[*pretrain.Choice](c).String() }

// Pretrain learns an encoder from data, ignoring its labels, and leaves it in the folder run. Called again, it
// resumes. When ctx ends, it saves a checkpoint and returns an error that is a [context.Canceled].
//
// If the settings' Encode is just "auto", short trials choose the encodings first. Those are judged by labels.
func Pretrain(ctx context.Context, data *Data, run string, o PretrainOptions) (*Trained, error) {
	if err := data.check(); err != nil {
		return nil, err
	}
	options := pretrain.Options{
		Train: o.TrainOptions.internal(), Preset: o.Preset, Init: o.Init, Whole: o.Whole, All: o.All,
	}
	for _, a := range o.Augmentations {
		options.Augmentations = append(options.Augmentations, a.internal())
	}
	result, err := pretrain.Run(ctx, data.set, run, options, o.Options.internal())
	return mirror.As[*Trained](result), err
}
