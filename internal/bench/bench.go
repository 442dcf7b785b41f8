// Package bench times the three jobs of bench/bench.py, its PyTorch peer. A clip is one view, so a batch of B
// videos is 2B clips with the usual two views. Every call waits for the device.
package bench

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"time"

	"cate/internal/augment"
	"cate/internal/config"
	"cate/internal/dataset"
	"cate/internal/loader"
	"cate/internal/model"
	"cate/internal/train"
)

// Result is one measurement.
type Result struct {
	ClipsPerSecond float64 `json:"clips_per_second"`
	Steps          int     `json:"steps"`
	StepSeconds    float64 `json:"step_seconds"`
	// GFLOPS counts the arithmetic of the encoder's plain convolutions, three times over in training, whatever the
	// fast forms save or add.
	GFLOPS    float64 `json:"gflops"`
	InputWait float64 `json:"input_wait,omitempty"` // percent
}

// Timing says how long to measure for.
type Timing struct {
	Warmup int // calls that are not timed; the first compiles
	Steps  int // 0 is as many as take ten seconds, and at least three
}

// Step times whole training steps on random clips that are already on the device.
func Step(ctx context.Context, job train.Job, t Timing) (Result, error) {
	job.Settings.Jitter, job.Settings.Blur = 0, 0 // as in the peer, they are part of the input
	job.Instances = make([]loader.Instance, job.Settings.Batch)
	s, err := stepper(&job)
	if err != nil {
		return Result{}, err
	}
	defer s.Free()
	in, free, err := s.RandomInput()
	if err != nil {
		return Result{}, err
	}
	defer free()
	return t.measure(ctx, job, 3, func() error {
		_, err := s.Step(in, rate)
		return err
	})
}

const rate = 0.01

// Files times training from video files, with the paper's augmentations, decoding every view afresh.
func Files(ctx context.Context, job train.Job, items []dataset.Item, t Timing) (Result, error) {
	c := &job.Settings
	c.TimeShift, c.CropArea, c.Aspect, c.Jitter, c.Blur = true, []float64{0.16, 0.81}, config.AspectPixels, 1, 0.5
	c.FPS = cmp.Or(c.FPS, loader.MedianFPS(items))
	job.CacheBytes, job.Instances = 0, loader.Instances(items, c.Clip)
	job.Instances = slices.Repeat(job.Instances, (c.Batch-1)/len(job.Instances)+1)
	c.Steps = math.MaxInt32 // the loader must go on decoding ahead to the end
	s, err := stepper(&job)
	if err != nil {
		return Result{}, err
	}
	defer s.Free()
	feed, err := job.Feed(s, 0)
	if err != nil {
		return Result{}, err
	}
	defer feed.Close()
	// What the loader decoded while the step was compiling must be used up before the clock starts.
	t.Warmup = max(t.Warmup, 5+2*runtime.GOMAXPROCS(0)/c.Batch)
	calls := 0
	r, err := t.measure(ctx, job, 3, func() error {
		if calls++; calls == t.Warmup+1 {
			feed.Waited = 0
		}
		in, err := feed.Next()
		if err != nil {
			return err
		}
		defer in.Batch.Free()
		_, err = s.Step(in, rate)
		return err
	})
	r.InputWait = 100 * feed.Waited.Seconds() / (r.StepSeconds * float64(r.Steps))
	return r, err
}

func stepper(job *train.Job) (s *train.Stepper, err error) {
	if job.Pipeline, err = augment.New(job.Settings); err != nil {
		return nil, err
	}
	job.Task = train.Pretraining(job.Settings, job.Pipeline, 0)
	if err := job.Settle(nil); err != nil {
		return nil, err
	}
	return train.NewStepper(job.Device, job.Task, job.Settings, job.Pipeline, nil)
}

// Embed times the frozen encoder on random clips that are already on the device.
func Embed(ctx context.Context, job train.Job, t Timing) (Result, error) {
	spec, err := model.EncoderSpec(job.Settings.Encoder)
	if err != nil {
		return Result{}, err
	}
	weights := spec.Init(0)
	for name, w := range weights { // the last gain of a block starts at zero, and so would its kernel once folded
		if strings.HasSuffix(name, "norm_c.weight") {
			copy(w.Data, slices.Repeat([]float32{0.5}, len(w.Data)))
		}
	}
	e, err := model.Freeze(job.Device, &model.File{Settings: job.Settings, Weights: weights})
	if err != nil {
		return Result{}, err
	}
	defer e.Free()
	pixels := make([]byte, job.Settings.Views*job.Settings.Batch*e.ClipBytes())
	_, _ = rand.NewChaCha8([32]byte{}).Read(pixels)
	clips, err := e.Upload(pixels)
	if err != nil {
		return Result{}, err
	}
	defer clips.Free()
	return t.measure(ctx, job, 1, func() error {
		_, err := e.Encode(clips)
		return err
	})
}

// measure times call, which takes a batch through the encoder's arithmetic so many times.
func (t Timing) measure(ctx context.Context, job train.Job, passes int, call func() error) (r Result, err error) {
	start := time.Now()
	for i := -t.Warmup; ; i++ {
		if i == 0 {
			start = time.Now()
		}
		enough := []float32{0} // the processes that think so; all must stop together
		if i == t.Steps && i > 0 || t.Steps == 0 && i >= 3 && time.Since(start) > 10*time.Second {
			enough[0] = 1
		}
		if err := job.Device.World.Sum(enough); err != nil {
			return r, err
		}
		if enough[0] > 0 {
			r.Steps, r.StepSeconds = i, time.Since(start).Seconds()/float64(i)
			r.ClipsPerSecond = float64(job.Settings.Views*job.Settings.Batch) / r.StepSeconds
			r.GFLOPS = r.ClipsPerSecond * float64(2*passes) * float64(model.CostOf(job.Settings).MACs) / 1e9
			return r, nil
		}
		if err := cmp.Or(call(), ctx.Err()); err != nil {
			return r, err
		}
	}
}
