// Measuring the machine, by doing a little of each stage on a few videos.

package learn

import (
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"time"

	"cate/internal/config"
	"cate/internal/dataset"
	"cate/internal/encoder"
	"cate/internal/engine"
	"cate/internal/evaluate"
	"cate/internal/loader"
	"cate/internal/model"
	"cate/internal/pretrain"
	"cate/internal/rundir"
	"cate/internal/train"
	"cate/internal/work"
)

const (
	rehearsalDir = ".rehearsal"

	// A kind of step is timed for a hundredth of the budget, up to longestTiming.
	timingOneIn, longestTiming = 100, 4 * time.Second
	// warmSteps use up the batches that were decoded while the first step compiled.
	warmSteps = 5

	embeddedVideos, fittedVideos = 32, 300
)

// rehearsal is the learner with no voice, in a folder that is thrown away.
type rehearsal struct {
	learner
	timing time.Duration
}

func (l *learner) rehearse(ctx context.Context, w workload, budget time.Duration) (p pace, err error) {
	l.work.Sayf("timing this machine, to fit the run into %s", budget)
	r := rehearsal{*l, min(budget/timingOneIn, longestTiming)}
	r.dir, r.work.Notify, r.work.Progress = filepath.Join(l.dir, rehearsalDir), nil, nil
	if err := os.RemoveAll(r.dir); err != nil { // what a kill has left
		return p, err
	}
	defer os.RemoveAll(r.dir)
	if r.settings.Adapts() && r.init == nil { // a run that has begun holds the backbone itself
		if r.init, err = model.Load(rundir.NewestWeights(l.pretrainDir())); err != nil {
			return p, err
		}
	}
	device, err := r.work.OpenDevice()
	if err != nil {
		return p, err
	}
	defer device.Close()

	items := r.set.Pretraining(false)
	fits := loader.Fits(loader.Instances(items, r.settings.Clip), r.settings, device.CacheBytes())
	r.Train.NoCache, r.Train.CheckpointEvery = r.Train.NoCache || !fits, 0
	p.pretrain, err = r.timeSteps(ctx, func(ctx context.Context, w work.Options) error {
		o := r.pretraining(config.MostSteps)
		o.Items = dataset.Thin(items, max(r.settings.Batch, embeddedVideos))
		_, err := pretrain.Run(ctx, r.set, r.pretrainDir(), o, w)
		return err
	})
	if err != nil {
		return p, err
	}
	weights, err := model.Load(rundir.NewestWeights(r.pretrainDir()))
	if err != nil {
		return p, err
	}
	if r.plan.Backbone.Size > 0 {
		if p.see, err = r.timeBackbone(device, weights); err != nil {
			return p, err
		}
	}
	err = r.timeClassifying(ctx, device, weights, w, &p)
	return p, err
}

// timeBackbone gives the seconds for each of its multiply-adds, with the rest of the encoder's work counted in. It is
// shown noise, since frames that it has seen before take no time.
func (r *rehearsal) timeBackbone(device *engine.Device, own *model.File) (seconds float64, err error) {
	size := slices.Min(r.backbone.Sizes(r.settings.Size))
	joined, err := model.Freeze(device, own.Join(r.backbone, size))
	if err != nil {
		return 0, err
	}
	defer joined.Free()
	pixels, noise := make([]byte, loader.DefaultWindows*joined.ClipBytes()), rand.NewChaCha8([32]byte{})
	for range 2 { // the first also compiles
		_, _ = noise.Read(pixels)
		started := time.Now()
		if _, err := joined.Pooling().Features(pixels); err != nil {
			return 0, err
		}
		seconds = time.Since(started).Seconds()
	}
	work, err := r.backbone.Work(size)
	return seconds / loader.DefaultWindows / work, err
}

// timeClassifying times all that comes after pretraining.
func (r *rehearsal) timeClassifying(
	ctx context.Context, device *engine.Device, weights *model.File, w workload, p *pace,
) error {
	last := time.Now()
	lap := func() float64 {
		since := last
		last = time.Now()
		return last.Sub(since).Seconds()
	}
	m, err := encoder.On(device, weights, r.work)
	if err != nil {
		return err
	}
	defer m.Close()
	e, few := evaluate.New(m, r.set), r.sample(embeddedVideos)
	first := (len(few) + 3) / 4 // which also compile the encoder
	if _, err := e.Table(evaluate.Grid).Add(ctx, few[:first]); err != nil {
		return err
	}
	p.open = lap()
	if _, err := e.Table(evaluate.Grid).Add(ctx, few[first:]); err != nil {
		return err
	}
	p.embed = lap() / float64(len(few)-first)

	p.fitted = min(w.labelled, fittedVideos)
	repeated := dataset.Evaluation{Train: slices.Repeat(few, p.fitted/len(few)+1)[:p.fitted], Test: few}
	if _, err := validate(ctx, e, repeated); err != nil {
		return err
	}
	p.fit = lap()

	if w.mostFinetune > 0 {
		p.finetune, err = r.timeSteps(ctx, func(ctx context.Context, timed work.Options) error {
			m.Work = timed
			o := r.finetuning(config.MostSteps)
			o.Train.Configure = func(s *config.Settings) error {
				s.Steps, s.Epochs, s.Batch = config.MostSteps, 0, max(s.Batch, w.finetuneBatch)
				return nil
			}
			_, err := e.Finetune(ctx, r.sample(w.finetuneBatch), filepath.Join(r.dir, finetuneDir), o)
			return err
		})
	}
	return err
}

// sample gives up to so many of the labelled training videos. Their labels are dealt in turn, so that any two differ.
func (r *rehearsal) sample(most int) []dataset.Item {
	sides, _ := r.set.Evaluation() // which checkLabels has been through
	items := dataset.Thin(sides.Train, most)
	for i := range items {
		items[i].Label = i % len(r.set.Classes)
	}
	return items
}

// timeSteps starts a training that would go on for ever, and stops it once its pace is known.
func (r *rehearsal) timeSteps(
	ctx context.Context, run func(context.Context, work.Options) error,
) (p stepPace, err error) {
	timed, stop := context.WithCancel(ctx)
	defer stop()
	var first, warm, seeing time.Time
	started, warmStep, seen, w := time.Now(), 0, 0, r.work
	w.Progress = func(step work.Progress) {
		switch now := time.Now(); {
		case step.Stage == train.BackboneStage && seeing.IsZero(): // its first batch also compiles
			seeing, seen = now, step.Done
		case step.Stage == train.BackboneStage:
			p.video = now.Sub(seeing).Seconds() / float64(max(step.Done-seen, 1))
		case step.Metrics == nil:
		case first.IsZero():
			first = now
		case warm.IsZero():
			if step.Done >= warmSteps || now.Sub(first) > r.timing {
				warm, warmStep = now, step.Done
			}
		case step.Done >= warmStep+2 && now.Sub(warm) > r.timing:
			p.step = now.Sub(warm).Seconds() / float64(step.Done-warmStep)
			p.start = max(warm.Sub(started).Seconds()-float64(warmStep)*p.step, 0)
			stop()
		}
	}
	err = run(timed, w)
	if ctx.Err() != nil { // and not the training's own error, which speaks of resuming
		return p, ctx.Err()
	} else if errors.Is(err, context.Canceled) {
		return p, nil
	}
	return p, err
}
