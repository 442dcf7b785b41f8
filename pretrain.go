// Self-supervised pretraining.

package cate

import (
	"context"
	"errors"
	"fmt"

	"cate/internal/augment"
	"cate/internal/config"
	"cate/internal/engine"
	"cate/internal/loader"
	"cate/internal/model"
	"cate/internal/train"
)

// PretrainOptions say how to pretrain. The zero value picks settings that suit the data and the device.
type PretrainOptions struct {
	Options
	TrainOptions
	Preset        string // fast, small, ssv1, ssv2, kinetics, clevr or dsprites
	Init          string // a model to start from, whose encoder's shape then holds
	All           bool   // train on what evaluations score on, too
	Augmentations []Augmentation
}

// Pretrain learns an encoder from data, ignoring its labels, and leaves it in the folder run. Called again, it
// resumes. When ctx ends, it saves a checkpoint and returns an error that is a [context.Canceled].
//
// If the settings' Encode is just "auto", short trials choose the encodings first. Those are judged by labels.
func Pretrain(ctx context.Context, data *Data, run string, o PretrainOptions) (*Trained, error) {
	if err := data.check(); err != nil {
		return nil, err
	}
	items := data.set.Pretraining(o.All)
	if len(items) == 0 {
		return nil, fmt.Errorf("%s has no training videos: --all pretrains on every split", data.set.Source())
	}
	t := training{
		Options: o.Options, TrainOptions: o.TrainOptions, data: data, items: items, instances: loader.Instances, choosesEncodings: true,
		task: func(s Settings, p *augment.Pipeline) (train.Task, error) {
			if s.Batch < 2 {
				return train.Task{}, errors.New("pretraining needs a batch of at least 2")
			}
			return train.Pretraining(s, p, len(data.set.Classes)), nil
		},
		facts: model.Facts{Origin: model.Origin{Layout: data.set.Layout, Split: max(data.options.Split, 1), All: o.All}},
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	for _, a := range o.Augmentations {
		t.custom = append(t.custom, a.guarded(fail))
	}
	if o.Init != "" {
		var err error
		if t.init, err = model.Load(o.Init); err != nil {
			return nil, err
		}
	}
	t.base = func(d *engine.Device, begun *Settings) (s Settings, err error) {
		switch {
		case o.Preset != "":
			s, err = config.Preset(o.Preset)
		case begun != nil:
			return *begun, nil
		default:
			var reason string
			s, reason = train.Suggest(items, d.GPU)
			o.notify("starting from %s", reason)
		}
		if t.init != nil {
			s.Encoder = t.init.Settings.Encoder
			if o.Preset == "" {
				o.notify("the clip and the encoder, with its motion of %v, are those of %s", s.Motion, o.Init)
				s.Clip = t.init.Settings.Clip
			}
			if o.Preset == "" && len(model.Part("head", t.init.Weights)) > 0 {
				s.Head, s.TimeShift = t.init.Settings.Head, t.init.Settings.TimeShift
			}
		}
		return s, err
	}
	d, err := o.openDevice()
	if err != nil {
		return nil, err
	}
	defer d.Close()
	trained, err := t.run(ctx, d, run)
	if cause := context.Cause(ctx); errors.Is(cause, errAugmentation) {
		return nil, cause
	}
	return trained, err
}
