// The training loop.

package train

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"time"

	"cate/internal/augment"
	"cate/internal/config"
	"cate/internal/dataset"
	"cate/internal/engine"
	"cate/internal/loader"
	"cate/internal/model"
	"cate/internal/tensor"
)

const (
	checkpointPeriod = 5 * time.Minute // unless a number of steps is given
	maxSkipped       = 10              // steps in a row that are not finite
)

// Job is a run's task, data and settings, with Steps, NormGroup and FPS all decided.
type Job struct {
	Device     *engine.Device
	Task       Task
	Settings   config.Settings
	Pipeline   *augment.Pipeline
	Instances  []loader.Instance
	Init       tensor.Named // weights to start from; the rest are drawn
	Facts      model.Facts  // for the model file
	TestLength int          // if not 0, the finished model takes clips so many times as long as those it was trained on

	Workers         int   // that decode; 0 is one for each core
	CacheBytes      int64 // for keeping the set decoded
	CheckpointEvery int   // steps; 0 is every five minutes
	Keep            int   // checkpoints

	OnStep    func(Metrics)
	OnProblem func(dataset.Problem) // Train calls it on every process; Feed alone, from another goroutine
	Notify    func(string)
}

// Train runs the job in its folder, from the newest checkpoint on, and returns the finished model. When ctx ends
// on any process, all of them stop at the same step, with a checkpoint.
func Train(ctx context.Context, job Job, run *Run) (*model.File, error) {
	from, step := job.Init, 0
	checkpoint, err := run.newestCheckpoint(job.Notify)
	if err != nil {
		return nil, err
	}
	if checkpoint != nil {
		from, step = checkpoint.Weights, checkpoint.Step
		job.Notify(fmt.Sprintf("resuming from step %d", step))
	}
	stepper, err := NewStepper(job.Device, job.Task, job.Settings, job.Pipeline, from)
	if err != nil {
		return nil, err
	}
	defer stepper.Free()
	if err := engine.Agree(job.Device.World, "checkpoint", fmt.Sprint("step ", step)); err != nil {
		return nil, err
	}
	log, err := run.openLog(step)
	if err != nil {
		return nil, err
	}
	defer log.close()
	l := loop{Job: job, run: run, stepper: stepper, log: log, step: step, saved: step, savedAt: time.Now()}
	l.problems.told = map[dataset.Problem]bool{}
	err = l.takeSteps(ctx)
	if _, shared := errors.AsType[engine.SharedError](err); err == nil || shared || job.Device.World.Size() == 1 {
		err = cmp.Or(err, l.problems.share(job.Device.World, job.OnProblem))
	}
	if err != nil {
		return nil, l.saveBefore(err)
	}
	f, err := l.snapshot()
	if err != nil {
		return nil, err
	}
	f.Weights = engine.Merge(model.Part("encoder", f.Weights), model.Part("head", f.Weights), model.Part("classifier", f.Weights))
	f.Settings.Frames *= max(job.TestLength, 1)
	if err = log.sync(); err == nil {
		err = run.saveModel(f)
	}
	return f, engine.Together(job.Device.World, err)
}

// Feed starts loading the job's batches from a step on.
func (job Job) Feed(s *Stepper, from int) (*Feed, error) {
	l, err := loader.New(job.Instances, loader.Options{
		Settings: job.Settings, Pipeline: job.Pipeline, Views: job.Task.Views, MicroBatches: s.micro,
		Rank: job.Device.World.Rank(), Ranks: job.Device.World.Size(),
		Workers: job.Workers, CacheBytes: job.CacheBytes, OnProblem: job.OnProblem,
	})
	if err != nil {
		return nil, err
	}
	return s.Feed(func(ctx context.Context) iter.Seq2[*loader.Batch, error] {
		return l.Batches(ctx, from, job.Settings.Steps)
	}), nil
}

type loop struct {
	Job
	run      *Run
	stepper  *Stepper
	log      *log
	watch    watch
	problems problems
	step     int // steps taken
	skipped  int // in a row
	saved    int // the step of the newest checkpoint
	savedAt  time.Time
}

func (l *loop) takeSteps(ctx context.Context) error {
	job := l.Job
	job.OnProblem = l.problems.add
	feed, err := job.Feed(l.stepper, l.step)
	if err != nil {
		return err
	}
	defer feed.Close()
	for l.step < l.Settings.Steps {
		start, waited := time.Now(), feed.Waited
		in, err := feed.Next()
		if err = engine.Together(l.Device.World, cmp.Or(ctx.Err(), err)); err == nil {
			err = l.takeStep(in, func(m *Metrics) {
				elapsed := time.Since(start).Seconds()
				m.ClipsPerSecond, m.InputWait = float64(l.Task.Views*l.Settings.Batch)/elapsed, 100*(feed.Waited-waited).Seconds()/elapsed
			})
		}
		in.Batch.Free()
		if err != nil {
			return err
		}
		if l.isDue() {
			if err := l.save(); err != nil {
				return fmt.Errorf("%w; once that is mended, the same command resumes", err)
			}
		}
		if world := l.Device.World; world.Size() == 1 || l.step%problemPeriod == 0 {
			if err := l.problems.share(world, l.OnProblem); err != nil {
				return err
			}
		}
	}
	return nil
}

// isDue reports whether to save now. Weights whose last step was not finite must not push out good checkpoints.
func (l *loop) isDue() bool {
	every := l.CheckpointEvery
	return l.skipped == 0 && (every > 0 && l.step%every == 0 || every == 0 && time.Since(l.savedAt) > checkpointPeriod)
}

func (l *loop) takeStep(in Input, addTimes func(*Metrics)) error {
	rate := l.rate()
	values, err := l.stepper.Step(in, rate)
	switch {
	case errors.Is(err, engine.ErrOutOfMemory):
		return outOfMemory(l.Settings.NormGroup / l.Device.World.Size())
	case errors.Is(err, ErrNotFinite):
		l.step++
		if l.skipped++; l.skipped == maxSkipped || l.step == l.Settings.Steps { // every process has the same sums
			return engine.Shared(fmt.Errorf("training has diverged: %w from step %d on; start again with a smaller --lr", err, l.step-l.skipped+1))
		}
		return nil
	case err != nil:
		return err
	}
	if l.skipped > 0 {
		l.Notify(fmt.Sprintf("warning: %d steps up to step %d were left out, because %v", l.skipped, l.step, ErrNotFinite))
	}
	l.step, l.skipped = l.step+1, 0
	m := l.measure(values, rate)
	addTimes(&m)
	if advice := l.watch.observe(m, l.warmup()); advice != "" {
		l.Notify("warning: " + advice)
	}
	l.OnStep(m)
	return l.log.append(m)
}

func (l *loop) stepsPerEpoch() int { return len(l.Instances) / l.Settings.Batch }

func (l *loop) warmup() int {
	if epochs := l.Settings.WarmupEpochs; epochs > 0 {
		return min(epochs*l.stepsPerEpoch(), l.Settings.Steps/2) // or a short run would be all warm-up
	}
	return l.Settings.Steps / 10
}

func (l *loop) rate() float64 {
	return l.Settings.LR * math.Sqrt(float64(l.Settings.Batch)) * schedule(l.step, l.warmup(), l.Settings.Steps)
}

func (l *loop) snapshot() (*model.File, error) {
	state, err := l.stepper.State()
	f := &model.File{Settings: l.Settings, Weights: state, Facts: l.Facts}
	f.Step = l.step
	return f, err
}

func (l *loop) save() error {
	if !l.run.writes || l.step == l.saved {
		return nil
	}
	l.saved, l.savedAt = l.step, time.Now() // a save that fails is not tried again on the way out
	f, err := l.snapshot()
	if err != nil {
		return err
	}
	if err := l.log.sync(); err != nil {
		return err
	}
	return l.run.saveCheckpoint(f, l.Keep)
}

// saveBefore keeps the steps that were taken before the error that ends the run.
func (l *loop) saveBefore(cause error) error {
	if l.step == 0 || errors.Is(cause, ErrNotFinite) {
		return cause
	}
	if err := l.save(); err != nil {
		return fmt.Errorf("%v; and the steps since the last checkpoint are lost: %w", cause, err) //nolint:errorlint // not a clean interruption any more
	}
	if errors.Is(cause, context.Canceled) {
		return interrupted{cause, l.step, l.Settings.Steps}
	}
	return cause
}

// interrupted is the error of a run that was asked to stop, and has saved its progress.
type interrupted struct {
	cause       error
	step, steps int
}

func (e interrupted) Error() string {
	return fmt.Sprintf("interrupted, and saved at step %d of %d: the same command resumes", e.step, e.steps)
}

func (e interrupted) Unwrap() error { return e.cause }
