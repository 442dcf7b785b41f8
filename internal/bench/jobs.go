// The three jobs.

package bench

import (
	"context"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"

	"cate/internal/config"
	"cate/internal/dataset"
	"cate/internal/loader"
	"cate/internal/model"
	"cate/internal/train"
	"cate/internal/work"
)

const rate = 0.01

// Step times whole training steps on random clips that are already on the device.
func Step(ctx context.Context, o Options, w work.Options) (Result, error) {
	b, err := open(o, w, nil, func(s *config.Settings) {
		s.Jitter, s.Blur = 0, 0 // as in the peer, they are part of the input
	})
	if err != nil {
		return Result{}, err
	}
	defer b.device.Close()
	_, stepper, err := b.pretraining(make([]loader.Instance, b.settings.Batch))
	if err != nil {
		return Result{}, err
	}
	defer stepper.Free()
	in, free, err := stepper.RandomInput()
	if err != nil {
		return Result{}, err
	}
	defer free()
	return b.measure(ctx, b.trainingMACs(), func() {}, func() error {
		_, err := stepper.Step(in, rate)
		return err
	})
}

// Files times training from a set's videos, with the paper's augmentations, decoding every view afresh.
func Files(ctx context.Context, set *dataset.Set, o Options, w work.Options) (Result, error) {
	if err := set.CheckUsable(); err != nil {
		return Result{}, err
	}
	o.Train.NoCache = true
	b, err := open(o, w, set.Items, func(s *config.Settings) {
		s.TimeShift, s.CropArea, s.Aspect = true, []float64{0.16, 0.81}, config.AspectPixels
		s.Jitter, s.Blur = 1, 0.5
	})
	if err != nil {
		return Result{}, err
	}
	defer b.device.Close()
	if b.settings.Adapts() {
		return Result{}, work.Usagef("an adapter's steps decode nothing: `cate bench step` times them, " +
			"and `cate bench embed` its backbone")
	}
	instances := loader.Instances(set.Items, b.settings.Clip)
	job, stepper, err := b.pretraining(slices.Repeat(instances, (b.settings.Batch-1)/len(instances)+1))
	if err != nil {
		return Result{}, err
	}
	defer stepper.Free()
	job.Settings.Steps = math.MaxInt32 // the loader must go on decoding ahead to the end
	feed, err := job.Feed(stepper, 0, func(p dataset.Problem) { w.Say(p.Notice()) })
	if err != nil {
		return Result{}, err
	}
	defer feed.Close()
	// What the loader decoded while the step was compiling must be used up before the clock starts.
	b.Warmup = max(b.Warmup, 5+2*runtime.GOMAXPROCS(0)/b.settings.Batch)
	r, err := b.measure(ctx, b.trainingMACs(), func() { feed.Waited = 0 }, func() error {
		in, err := feed.Next()
		if err != nil {
			return err
		}
		defer in.Batch.Free()
		_, err = stepper.Step(in, rate)
		return err
	})
	r.InputWait = 100 * feed.Waited.Seconds() / (r.StepSeconds * float64(r.Steps))
	return r, err
}

// pretraining sets up a job as `cate pretrain` would, on the given instances.
func (b *bench) pretraining(instances []loader.Instance) (*train.Job, *train.Stepper, error) {
	plan := train.Plan{Options: b.Train, Settings: b.settings, NewTask: train.Pretraining}
	job, err := train.NewJob(b.device, plan, nil, b.work)
	if err != nil {
		return nil, nil, err
	}
	job.Instances = instances
	if err := job.Settle(nil); err != nil {
		return nil, nil, err
	}
	stepper, err := train.NewStepper(b.device, job.Task, job.Settings, job.Pipeline, nil)
	return job, stepper, err
}

// Embed times the frozen encoder on random clips that are already on the device, unless it has a backbone.
func Embed(ctx context.Context, o Options, w work.Options) (Result, error) {
	b, err := open(o, w, nil, func(*config.Settings) {})
	if err != nil {
		return Result{}, err
	}
	defer b.device.Close()
	if err := model.CheckFrozen(b.device, b.settings, b.cost, b.settings.Views*b.settings.Batch); err != nil {
		return Result{}, err
	}
	spec, err := model.EncoderSpec(b.settings)
	if err != nil {
		return Result{}, err
	}
	weights := spec.Init(0)
	for name, t := range weights { // a gain that starts at zero would fold into a kernel of zeros
		if strings.HasSuffix(name, ".weight") && slices.Max(t.Data) == 0 {
			copy(t.Data, slices.Repeat([]float32{0.5}, len(t.Data)))
		}
	}
	frozen, err := model.Freeze(b.device, &model.File{Settings: b.settings, Weights: weights})
	if err != nil {
		return Result{}, err
	}
	defer frozen.Free()
	pixels := make([]byte, b.settings.Views*b.settings.Batch*frozen.ClipBytes())
	noise := rand.NewChaCha8([32]byte{})
	_, _ = noise.Read(pixels)
	if b.settings.Backbone != nil {
		return b.measure(ctx, b.cost.MACs, func() {}, func() error {
			for frame := range slices.Chunk(pixels, frozen.ClipBytes()/b.settings.Frames) {
				_, _ = noise.Read(frame[:8]) // or the backbone would know the frame, and skip it
			}
			_, err := frozen.Features(pixels)
			return err
		})
	}
	clips, err := frozen.Upload(pixels)
	if err != nil {
		return Result{}, err
	}
	defer clips.Free()
	return b.measure(ctx, b.cost.MACs, func() {}, func() error {
		_, err := frozen.Encode(clips)
		return err
	})
}
