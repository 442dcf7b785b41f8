// The published network that a run tries beside the encoder that it has learnt.

package learn

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"cate/internal/encoder"
	"cate/internal/evaluate"
	"cate/internal/exchange"
	"cate/internal/hub"
	"cate/internal/loader"
	"cate/internal/model"
	"cate/internal/pretrain"
)

// backboneWork is the multiply-adds that a backbone may take on a CPU, when no time is given.
const backboneWork = 40e12

// plannedBackbone is enough to open the same network again.
type plannedBackbone struct {
	Name string `json:"name"`
	ID   string `json:"id"`
	Size int    `json:"size"` // of the frames that it is shown; 0 if it is left out
	Why  string `json:"why,omitempty"`
}

// open takes from a model its own encoder, a backbone, or both.
func (l *learner) open(ctx context.Context, name string) (err error) {
	f, err := exchange.Open(ctx, name, l.work)
	if err != nil {
		return err
	}
	if f.Step == 0 && f.Settings.Backbone == nil { // published or imported
		l.backbone, err = f.AsBackbone(pretrain.SourceOf(name))
	} else {
		l.init, l.backbone = f.Split()
	}
	if l.backbone != nil && !hub.IsName(name) {
		name, err = filepath.Abs(name)
	}
	l.opened = plannedBackbone{Name: name, ID: f.ID()}
	return err
}

// openDefault goes on without the default backbone if that cannot be had, unless it has been tampered with.
func (l *learner) openDefault(ctx context.Context) error {
	err := l.open(ctx, hub.Default)
	if err != nil && ctx.Err() == nil && !errors.Is(err, hub.ErrDamaged) {
		l.work.Sayf("going on without published weights, which usually help with colour footage: %v", err)
		return nil
	}
	return err
}

// reopen gives a run that has begun the backbone of its plan.
func (l *learner) reopen(ctx context.Context) error {
	planned, init := l.plan.Backbone, l.init
	if planned.Name == "" || l.backbone != nil {
		return nil
	}
	if err := l.open(ctx, planned.Name); err != nil {
		return fmt.Errorf("%s was started with %s, so it needs that to go on: %w", l.dir, planned.Name, err)
	}
	l.init = init
	if l.opened.ID != planned.ID {
		return l.refuse(fmt.Sprintf("weights in %s", planned.Name))
	}
	return nil
}

// planBackbone chooses the size of its frames from the data alone.
func (l *learner) planBackbone(w workload) error {
	planned, videos := &l.plan.Backbone, w.labelled+w.heldOut
	planned.Size, planned.Why = 0, ""
	if l.backbone == nil {
		return nil
	}
	size, err := l.backbone.SizeWithin(l.settings.Size, backboneWork/float64(videos*l.windows()), l.gpu)
	if err != nil {
		return err
	}
	own, err := model.GridsOf(l.settings)
	if err != nil {
		return err
	}
	joined, err := model.GridsOf(l.backbone.Beside(l.settings, size))
	if videos > evaluate.MostDescribed(joined.PerVideo()) && videos <= evaluate.MostDescribed(own.PerVideo()) {
		planned.Why = fmt.Sprintf("there is no room in memory for what it makes of %d videos", videos)
	} else {
		planned.Size = size
	}
	return err
}

// windows is how many of a video's the backbone sees.
func (l *learner) windows() int {
	if l.settings.Frames == 1 && !l.settings.TimeShift { // images
		return 1
	}
	return loader.DefaultWindows
}

// join gives the evaluator of the encoder together with the backbone, unless cross-validation within the training
// videos gives that no share. If it is not the encoder's own, the caller closes its model.
func (l *learner) join(ctx context.Context, own *evaluate.Evaluator, r *Result) (*evaluate.Evaluator, error) {
	planned := l.plan.Backbone
	if planned.Name == "" {
		return own, nil
	}
	r.Backbone = &Backbone{Source: l.backbone.Source, Size: planned.Size, Reason: planned.Why}
	if planned.Size == 0 {
		return own, nil
	}
	l.work.Sayf("showing the labelled videos to %s, at %d pixels", r.Backbone.name(), planned.Size)
	m, err := encoder.On(own.Model.Device, own.Model.Join(l.backbone, planned.Size), l.work)
	if err != nil {
		return nil, err
	}
	joined := evaluate.New(m, l.set)
	choice, err := joined.Choose(ctx)
	switch b := r.Backbone; {
	case err != nil:
	case choice == nil:
		b.Kept, b.Reason = true, "so many videos leave no room to cross-validate it"
	case choice.Validated == nil:
		b.Kept, b.Reason = true, "these labels cannot show how much it helps"
	case choice.Backbone > 0:
		b.Kept = true
		b.Reason = fmt.Sprintf("cross-validation gives it a share of %.0f%%", 100*choice.Backbone)
	default:
		b.Reason = "in cross-validation it added nothing"
	}
	if r.Backbone.Kept {
		return joined, nil
	}
	m.Close()
	return own, err
}

// Backbone says what became of a run's published network. cate.BackboneChoice documents each field.
type Backbone struct {
	Source string `json:"source"`
	Size   int    `json:"size"`
	Kept   bool   `json:"kept"`
	Reason string `json:"reason"`
}

// name leaves out the revision.
func (b *Backbone) name() string {
	name, _, _ := strings.Cut(b.Source, "@")
	return name
}

func (b *Backbone) verdict() string {
	if b.Kept {
		return fmt.Sprintf("Added %s: %s.", b.name(), b.Reason)
	}
	return fmt.Sprintf("Left out %s: %s.", b.name(), b.Reason)
}
