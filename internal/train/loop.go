// The training loop.

package train

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"cate/internal/dataset"
	"cate/internal/engine"
	"cate/internal/model"
	"cate/internal/rundir"
	"cate/internal/tensor"
	"cate/internal/work"
)

// maxSkipped is how many steps in a row may be other than finite.
const maxSkipped = 10

type loop struct {
	*Job
	folder   *rundir.Folder
	stepper  *Stepper
	log      *rundir.Log
	watch    watch
	problems problems
	step     int // steps taken
	skipped  int // in a row
	saved    int // the step of the newest checkpoint
	savedAt  time.Time
}

// train runs the job from the folder's newest checkpoint on, and returns the finished model. It calls onProblem on
// every process.
func (job *Job) train(ctx context.Context, f *rundir.Folder, onProblem func(dataset.Problem)) (*model.File, error) {
	l := &loop{Job: job, folder: f, savedAt: time.Now()}
	l.problems = problems{world: job.Device.World, tell: onProblem, told: map[dataset.Problem]bool{}}
	l.watch = watch{settings: job.Settings, videos: len(job.Instances), warmup: l.warmup()}
	from, err := l.restore()
	if err != nil {
		return nil, err
	}
	if job.patches != nil {
		defer job.patches.close()
		err := job.patches.fill(ctx, job, from, f.Dir, l.problems.add)
		if err := engine.Together(job.Device.World, err); err != nil {
			return nil, err
		}
	}
	if l.stepper, err = NewStepper(job.Device, job.Task, job.Settings, job.Pipeline, from); err != nil {
		return nil, err
	}
	defer l.stepper.Free()
	if err := engine.Agree(job.Device.World, "checkpoint", fmt.Sprint("step ", l.step)); err != nil {
		return nil, err
	}
	if l.log, err = f.OpenLog(l.step); err != nil {
		return nil, err
	}
	defer l.log.Close()

	err = l.takeSteps(ctx)
	_, shared := errors.AsType[engine.SharedError](err)
	if inStep := err == nil || shared || job.Device.World.Size() == 1; inStep {
		unshared := l.problems.share()
		err = cmp.Or(err, unshared)
	}
	if err != nil {
		return nil, l.saveBefore(err)
	}
	return l.finish()
}

// restore gives the tensors to start from: those of the newest checkpoint, or else of the plan's model.
func (l *loop) restore() (tensor.Named, error) {
	checkpoint, err := l.folder.NewestCheckpoint(l.Work.Say)
	switch {
	case err != nil:
		return nil, err
	case checkpoint != nil:
		l.Work.Sayf("resuming from step %d", checkpoint.Step)
		l.step, l.saved = checkpoint.Step, checkpoint.Step
		// The weights may have learnt from videos that the job lacks: a parent model's, or some that have since gone.
		l.Facts.Seen, l.Facts.Taught = l.Facts.Seen.And(checkpoint.Seen), l.Facts.Taught.And(checkpoint.Taught)
		return checkpoint.Weights, nil
	case l.Init != nil && l.Init.Settings.Objective != l.Settings.Objective: // its head learnt another job
		return model.Part("encoder", l.Init.Weights), nil
	case l.Init != nil:
		return engine.Merge(model.Part("encoder", l.Init.Weights), model.Part("head", l.Init.Weights)), nil
	}
	return nil, nil
}

func (l *loop) takeSteps(ctx context.Context) error {
	feed, err := l.Feed(l.stepper, l.step, l.problems.add)
	if err != nil {
		return err
	}
	defer feed.Close()
	for l.step < l.Settings.Steps {
		if err := l.takeStep(ctx, feed); err != nil {
			return err
		}
		if l.isDue() {
			if err := l.save(); err != nil {
				return fmt.Errorf("%w; once that is mended, the same command resumes", err)
			}
		}
		if l.Device.World.Size() == 1 || l.step%problemPeriod == 0 {
			if err := l.problems.share(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (l *loop) takeStep(ctx context.Context, feed *Feed) error {
	start, waited := time.Now(), feed.Waited
	in, err := feed.Next()
	defer in.Batch.Free()
	if err := engine.Together(l.Device.World, cmp.Or(ctx.Err(), err)); err != nil {
		return err
	}
	in.Step = l.step
	rate := l.rate()
	values, err := l.stepper.Step(in, rate)
	switch {
	case errors.Is(err, engine.ErrOutOfMemory):
		return l.outOfMemory()
	case errors.Is(err, ErrNotFinite):
		return l.skip()
	case err != nil:
		return err
	}
	if l.skipped > 0 {
		l.Work.Sayf("warning: %d steps up to step %d were left out, because %v", l.skipped, l.step, ErrNotFinite)
	}
	l.step++
	l.skipped = 0

	m := l.measure(values, rate)
	elapsed := time.Since(start).Seconds()
	m.ClipsPerSecond = float64(l.Task.Views*l.Settings.Batch) / elapsed
	m.InputWait = 100 * (feed.Waited - waited).Seconds() / elapsed
	if advice := l.watch.observe(m); advice != "" {
		l.Work.Say("warning: " + advice)
	}
	l.Work.Advance(work.Progress{Stage: l.Task.Name, Done: m.Step, Total: m.Steps, Metrics: new(m)})
	return l.log.Append(m)
}

// skip counts a step that was not finite. Every process has the same sums, so all of them skip it.
func (l *loop) skip() error {
	l.step++
	l.skipped++
	if l.skipped < maxSkipped && l.step < l.Settings.Steps {
		return nil
	}
	return engine.Shared(fmt.Errorf("training has diverged: %w from step %d on; start again with a smaller --lr",
		ErrNotFinite, l.step-l.skipped+1))
}

func (l *loop) measure(values map[string]float64, rate float64) work.Metrics {
	m := work.Metrics{
		Step: l.step, Steps: l.Settings.Steps, Epoch: float64(l.step) / float64(l.stepsPerEpoch()), Rate: rate,
		Loss: values["loss"], Accuracy: values["accuracy"], Time: time.Now().UTC().Truncate(time.Millisecond),
	}
	if spread, ok := values["spread"]; ok {
		m.Spread = &spread
	}
	if probe, ok := values["probe"]; ok {
		m.Probe = &probe
	}
	if l.Task.Annotate != nil {
		l.Task.Annotate(&m)
	}
	return m
}

func (l *loop) warmup() int {
	if epochs := l.Settings.WarmupEpochs; epochs > 0 {
		return min(epochs*l.stepsPerEpoch(), l.Settings.Steps/2) // or a short run would be all warm-up
	}
	return l.Settings.Steps / 10
}

func (l *loop) rate() float64 {
	return l.Settings.LR * math.Sqrt(float64(l.Settings.Batch)) * schedule(l.step, l.warmup(), l.Settings.Steps)
}
