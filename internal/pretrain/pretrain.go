// Package pretrain learns an encoder from unlabelled videos, with settings that suit them.
package pretrain

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"cate/internal/augment"
	"cate/internal/config"
	"cate/internal/dataset"
	"cate/internal/engine"
	"cate/internal/model"
	"cate/internal/rundir"
	"cate/internal/train"
	"cate/internal/work"
)

// Options say how to pretrain. The zero value picks settings that suit the data and the device.
type Options struct {
	Train         train.Options
	Preset        string
	Settings      *config.Settings // to start from, in place of those that suit the data
	Init          string           // a model to start from, whose encoder's shape then holds
	From          *model.File      // in place of Init, one that is open
	Whole         bool             // train all of a published model, and not an adapter on it
	All           bool             // train on what evaluations score on, too
	Items         []dataset.Item   // a part of the training split to train on, in place of the whole
	Augmentations []augment.Custom
}

// Result is the outcome of a run.
type Result struct {
	train.Result
	Choice *Choice `json:"choice,omitempty"` // if the encodings were "auto"
}

// Run pretrains on a set, ignoring its labels, and leaves the model in the folder dir. Called again, it resumes.
func Run(ctx context.Context, set *dataset.Set, dir string, o Options, w work.Options) (*Result, error) {
	items := o.Items
	if items == nil {
		items = set.Pretraining(o.All)
	}
	if len(items) == 0 {
		return nil, fmt.Errorf("%s has no training videos: --all pretrains on every split", set.Source())
	}
	p := &pretrainer{Options: o, work: w, set: set}
	p.plan = train.Plan{Options: o.Train, NewTask: train.Pretraining}
	p.plan.Facts.Origin = Origin(set, o.All)
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	for _, custom := range o.Augmentations {
		p.plan.Custom = append(p.plan.Custom, custom.Guarded(fail))
	}
	var err error
	if p.plan.Init, err = o.start(ctx, w); err != nil {
		return nil, err
	}
	if p.device, err = w.OpenDevice(); err != nil {
		return nil, err
	}
	defer p.device.Close()
	result, err := p.run(ctx, dir, items)
	if cause := context.Cause(ctx); errors.Is(cause, augment.ErrCustom) {
		return nil, cause
	}
	return result, err
}

// Origin is that of an encoder which is pretrained on the set.
func Origin(set *dataset.Set, all bool) model.Origin {
	return model.Origin{Layout: set.Layout, Split: max(set.Asked.Split, 1), All: all}
}

// pretrainer is one call of Run.
type pretrainer struct {
	Options
	work   work.Options
	device *engine.Device
	set    *dataset.Set
	plan   train.Plan
}

func (p *pretrainer) run(ctx context.Context, dir string, items []dataset.Item) (*Result, error) {
	run, err := train.Open(p.device, dir, rundir.Roster{Set: p.set, Items: items}, p.work)
	if err != nil {
		return nil, err
	}
	defer run.Close()

	if p.plan.Init != nil || run.BeganFromModel() { // random weights have nothing to keep
		p.plan.NewTask = train.Paced(train.Pretraining)
	}
	request, err := p.request(run, items)
	if err == nil {
		p.plan.Settings, err = config.Resolve(request)
	}
	if err := engine.Together(p.device.World, work.Usage(err)); err != nil {
		return nil, err
	}
	auto := slices.Equal(p.plan.Settings.Encode, []string{config.Auto})
	if err := engine.Agree(p.device.World, "whether encode is auto", fmt.Sprint(auto)); err != nil {
		return nil, err
	}
	var choice *Choice
	if auto {
		usual, _ := request.Start() // which Resolve has been through
		c := chooser{pretrainer: *p, dir: filepath.Join(dir, trialsDir), items: run.Items}
		if choice, err = c.choose(ctx, usual.Encode, run.Begun != nil); err != nil {
			return nil, err
		}
		p.plan.Settings.Encode = choice.Encode
		p.work.Sayf("the trials chose to encode %s", encodeText(choice.Encode))
	}
	trained, err := run.Train(ctx, p.plan)
	if err != nil {
		return nil, err
	}
	return &Result{*trained, choice}, nil
}

// request gathers what decides the run's settings, and says where they start from if the user has not.
func (p *pretrainer) request(run *train.Run, items []dataset.Item) (config.Request, error) {
	r := run.Request(p.Train)
	r.Preset, r.Begun = p.Preset, run.Begun
	if p.freezes(r) {
		err := p.freeze(&r, footageOf(items))
		return r, err
	}
	if parent := p.plan.Init; parent != nil {
		r.Init, r.InitHasHead = &parent.Settings, len(model.Part("head", parent.Weights)) > 0
	}
	if p.Settings != nil {
		r.Default, r.Begun = *p.Settings, nil
		return r, nil
	}
	if r.Preset != "" || r.Begun != nil {
		return r, nil
	}
	var reason string
	r.Default, reason = Suggest(items, p.device.GPU, r)
	p.work.Sayf("starting from %s", reason)
	switch {
	case r.Init == nil:
	case !model.IsResNet(r.Init.Encoder):
		p.work.Sayf("the clip and the encoder are those of %s", p.Init)
	default: // whose motion may not be that of fast
		p.work.Sayf("the clip and the encoder, with its motion of %v, are those of %s", r.Init.Motion, p.Init)
	}
	return r, nil
}
