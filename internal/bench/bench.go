// Package bench times the three jobs of bench/bench.py, its PyTorch peer. A clip is one view, so a batch of B
// videos is 2B clips with the usual two views. Every call waits for the device.
package bench

import (
	"cmp"
	"context"
	"io"
	"time"

	"cate/internal/config"
	"cate/internal/dataset"
	"cate/internal/engine"
	"cate/internal/model"
	"cate/internal/train"
	"cate/internal/work"
)

// Options say what to time. The setting `steps` is the number of calls; without it, they take ten seconds.
type Options struct {
	Train  train.Options
	Preset string    // by default, kinetics
	Warmup int       // calls that are not timed; the first compiles
	Plan   io.Writer // if set, gets each compiled function's steps, with their times
}

// Result is one measurement.
type Result struct {
	ClipsPerSecond float64 `json:"clips_per_second"`
	Steps          int     `json:"steps"`
	StepSeconds    float64 `json:"step_seconds"`
	// GFLOPS counts the arithmetic of the encoder's plain convolutions, three times over in training, whatever the
	// fast forms save or add.
	GFLOPS    float64 `json:"gflops"`
	InputWait float64 `json:"input_wait,omitempty"` // percent

	Device, Precision string `json:"-"`
}

const (
	defaultBatch = 16
	leastCalls   = 3
	leastTime    = 10 * time.Second
)

// bench is a job's settings, on an open device.
type bench struct {
	Options
	work     work.Options
	settings config.Settings
	cost     model.Cost
	frozen   int64 // of its multiply-adds, those of a backbone
	device   *engine.Device
}

// open resolves the settings, with the job's own changes after the caller's. The caller closes the device.
func open(o Options, w work.Options, items []dataset.Item, own func(*config.Settings)) (*bench, error) {
	request := o.Train.Request(items, w)
	request.Preset = cmp.Or(o.Preset, "kinetics")
	request.Configure = func(s *config.Settings) (err error) {
		s.Batch, s.Epochs, s.Steps = defaultBatch, 1, 0
		if o.Train.Configure != nil {
			err = o.Train.Configure(s)
		}
		own(s)
		return err
	}
	settings, err := config.Resolve(request)
	if err != nil {
		return nil, work.Usage(err)
	}
	cost, err := model.CostOf(settings)
	if err != nil {
		return nil, work.Usage(err)
	}
	frozen, err := model.BackboneMACs(settings)
	if err != nil {
		return nil, work.Usage(err)
	}
	device, err := w.OpenDevice()
	if err != nil {
		return nil, err
	}
	return &bench{o, w, settings, cost, frozen, device}, nil
}

// trainingMACs are a clip's in a step. A backbone has no gradient, and an adapter's has done its work beforehand.
func (b *bench) trainingMACs() int64 {
	const passes = 3 // forwards, and backwards for the input and for the weights
	own := passes * (b.cost.MACs - b.frozen)
	if b.settings.Adapts() {
		return own
	}
	return own + b.frozen
}

// measure times call, which takes a batch through so many multiply-adds a clip. It calls warm between the warm-up and
// the timed calls.
func (b *bench) measure(ctx context.Context, macs int64, warm func(), call func() error) (Result, error) {
	for range b.Warmup {
		if err := b.once(ctx, call); err != nil {
			return Result{}, err
		}
	}
	warm()
	if b.Plan != nil {
		b.device.Profile()
	}
	for calls, start := 1, time.Now(); ; calls++ {
		if err := b.once(ctx, call); err != nil {
			return Result{}, err
		}
		elapsed := time.Since(start)
		enough := []float32{0} // counts the processes that think so, since all must stop together
		if want := b.settings.Steps; calls == want || want == 0 && calls >= leastCalls && elapsed > leastTime {
			enough[0] = 1
		}
		if err := b.device.World.Sum(enough); err != nil {
			return Result{}, err
		}
		if enough[0] > 0 {
			return b.result(calls, elapsed, macs), b.writePlan()
		}
	}
}

func (b *bench) once(ctx context.Context, call func() error) error {
	if err := call(); err != nil {
		return err
	}
	return ctx.Err()
}

func (b *bench) writePlan() error {
	if b.Plan == nil {
		return nil
	}
	return b.device.WritePlans(b.Plan)
}

func (b *bench) result(calls int, elapsed time.Duration, macs int64) Result {
	r := Result{Steps: calls, Device: b.device.Name, Precision: b.device.Precision()}
	r.StepSeconds = elapsed.Seconds() / float64(calls)
	r.ClipsPerSecond = float64(b.settings.Views*b.settings.Batch) / r.StepSeconds
	r.GFLOPS = r.ClipsPerSecond * float64(2*macs) / 1e9
	return r
}
