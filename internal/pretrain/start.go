// The model that a run starts from.

package pretrain

import (
	"context"
	"path/filepath"

	"cate/internal/config"
	"cate/internal/exchange"
	"cate/internal/hub"
	"cate/internal/model"
	"cate/internal/work"
)

// SourceOf names a model for people, with nothing of where it lies on this machine.
func SourceOf(name string) string {
	if hub.IsName(name) {
		return name
	}
	return filepath.Base(name)
}

// start opens the model to start from, if there is one.
func (o Options) start(ctx context.Context, w work.Options) (*model.File, error) {
	if o.Init == "" {
		return o.From, nil
	}
	f, err := exchange.Open(ctx, o.Init, w)
	if err != nil {
		return nil, err
	}
	if o.Whole && f.Settings.Adapts() {
		const format = "the backbone under the adapter of %s stays frozen: --whole takes the network itself, %s"
		return nil, work.Usagef(format, o.Init, f.Settings.Backbone.Source)
	}
	f, beside := f.Split()
	if beside != nil {
		w.Sayf("the backbone of %s is left out, since nothing in the model learns from it", o.Init)
	}
	return f, nil
}

// freezes reports whether the model to start from becomes the backbone of a new adapter.
func (p *pretrainer) freezes(r config.Request) bool {
	switch f := p.plan.Init; {
	case f == nil || f.Settings.Backbone != nil || p.Whole || p.Settings != nil:
		return false
	case r.Begun != nil:
		return r.Begun.Adapts()
	case r.Preset != "":
		return false
	case f.IsPublished(): // the config.yaml of a run with --whole names the network's own architecture
		return asked(r, adapterRecipe(footage{}, false)).Architecture != f.Settings.Architecture
	default:
		return asked(r, config.Fast()).Adapts()
	}
}

// freeze leaves the plan only a backbone's weights to start from, and gives the request an adapter on them.
func (p *pretrainer) freeze(r *config.Request, videos footage) error {
	b, err := p.plan.Init.AsBackbone(SourceOf(p.Init))
	if err != nil {
		return err
	}
	p.plan.Init = &model.File{Settings: p.plan.Init.Settings, Weights: b.Weights, Facts: b.Facts}
	if r.Begun != nil {
		return nil
	}
	if r.Default, err = suitAdapter(b, videos, p.device.GPU); err != nil {
		return err
	}
	r.Backbone = r.Default.Backbone
	p.work.Sayf("%s stays frozen, and a small adapter learns from its patches: --whole trains all of it", b.Source)
	return nil
}
