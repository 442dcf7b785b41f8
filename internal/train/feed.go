// From the loader's batches to the device. Copying runs one micro-batch ahead of the step.

package train

import (
	"context"
	"io"
	"iter"
	"math/rand/v2"
	"slices"
	"time"

	"cate/internal/augment"
	"cate/internal/dataset"
	"cate/internal/engine"
	"cate/internal/loader"
	"cate/internal/model"
	"cate/internal/safetensors"
	"cate/internal/tensor"
)

// Input is one batch on the device.
type Input struct {
	// Step is the number of steps that came before.
	Step int
	// Batch is this process's "row", "label" and "delta" (as in loader.Batch), and the task's masks.
	Batch engine.Arrays
	// NextClips gives "tau", and "pixels" or "patches", of each micro-batch, and then of those that are encoded again.
	NextClips func() (engine.Arrays, error)
}

// Feed is a source of inputs.
type Feed struct {
	// Waited is the time that steps have spent waiting for their input.
	Waited time.Duration

	parts chan part
	stop  context.CancelFunc
}

type part struct {
	arrays engine.Arrays
	err    error
}

// Feed starts loading the job's batches from a step on, and copying them. It goes on until it is closed, whatever
// becomes of the run's context, since a step that has begun must end on every process. onProblem is called from
// another goroutine.
func (job *Job) Feed(s *Stepper, from int, onProblem func(dataset.Problem)) (*Feed, error) {
	o := loader.Options{
		Settings: job.Settings, Pipeline: job.Pipeline, Views: job.Task.Views, MicroBatches: s.micro,
		Rank: job.Device.World.Rank(), Ranks: job.Device.World.Size(), Workers: job.Work.Workers, OnProblem: onProblem,
		FullSize: job.fullSize, Anchors: job.Task.anchors(),
	}
	if !job.Options.NoCache {
		o.CacheBytes = job.Device.CacheBytes()
	}
	if job.patches != nil {
		o.Store = job.patches
	}
	l, err := loader.New(job.Instances, o)
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	f := &Feed{parts: make(chan part, 1), stop: stop}
	go f.upload(ctx, s, l.Batches(ctx, from, job.Settings.Steps))
	return f, nil
}

func (f *Feed) upload(ctx context.Context, s *Stepper, batches iter.Seq2[*loader.Batch, error]) {
	defer close(f.parts)
	send := func(arrays engine.Arrays, err error) (more bool) {
		f.parts <- part{arrays, err}
		return err == nil && ctx.Err() == nil
	}
	for b, err := range batches {
		if err != nil {
			send(nil, err)
			return
		}
		if !send(s.uploadBatch(b)) {
			return
		}
		for i := range s.micro + s.repeats() {
			if !send(s.uploadClips(b.Pixels(i%s.micro), b.Tau, i%s.micro)) {
				return
			}
		}
	}
}

// Next waits for the next batch.
func (f *Feed) Next() (Input, error) {
	batch, err := f.receive()
	return Input{Batch: batch, NextClips: f.receive}, err
}

func (f *Feed) receive() (engine.Arrays, error) {
	start := time.Now()
	p, ok := <-f.parts
	f.Waited += time.Since(start)
	if !ok {
		return nil, io.ErrUnexpectedEOF
	}
	return p.arrays, p.err
}

// Close stops the loader, and frees what was copied ahead.
func (f *Feed) Close() {
	f.stop()
	for p := range f.parts {
		p.arrays.Free()
	}
}

func (s *Stepper) uploadBatch(b *loader.Batch) (arrays engine.Arrays, err error) {
	n := len(b.Row)
	tensors := tensor.Named{"delta": {Dims: []int{n, len(b.Delta) / n}, Data: b.Delta}}
	if s.task.Masks != nil {
		tensors = engine.Merge(tensors, engine.Prefixed(maskOf, s.task.Masks(b.Step)))
	}
	if arrays, err = s.device.UploadAll(tensors); err != nil {
		return nil, err
	}
	if arrays["row"], err = s.device.Upload(b.Row, n, 1); err != nil {
		return nil, err
	}
	if arrays["label"], err = s.device.Upload(b.Label, n, 1); err != nil {
		return nil, err
	}
	return arrays, nil
}

// uploadClips takes one micro-batch's views, and the τ of all of them.
func (s *Stepper) uploadClips(views []byte, tau []float32, micro int) (engine.Arrays, error) {
	width := s.pipeline.Width()
	n := len(tau) / width / s.micro
	own := tensor.Tensor{Dims: []int{n, width}, Data: tau[micro*n*width:][:n*width]}
	arrays, err := s.device.UploadAll(tensor.Named{"tau": own})
	if err != nil {
		return nil, err
	}
	if s.settings.Adapts() {
		arrays["patches"], err = s.device.Upload(safetensors.Floats(views), s.patches.Dims(n)...)
	} else {
		arrays["pixels"], err = s.device.Upload(views, model.ClipDims(s.settings.Clip, n)...)
	}
	if err != nil {
		return nil, err
	}
	return arrays, nil
}

// RandomInput is a batch of noise that stays on the device, for timing the step alone. Call free when done.
func (s *Stepper) RandomInput() (in Input, free func(), err error) {
	n := s.task.Views * s.settings.Batch / s.device.World.Size()
	b := &loader.Batch{Label: make([]int32, n)}
	source := augment.Source{Width: 340, Height: 256, Ticks: 300}
	for i := range n {
		b.Row = append(b.Row, int32(s.device.World.Rank()*n+i))
		b.Tau = append(b.Tau, s.pipeline.Draw(source, 0, i, 0).Tau...)
	}
	b.Delta = slices.Repeat(b.Tau, s.task.anchors())
	clips, err := s.uploadClips(s.randomViews(n/s.micro), b.Tau, 0)
	if err != nil {
		return Input{}, nil, err
	}
	in.NextClips = func() (engine.Arrays, error) { return clips.Borrow(), nil }
	in.Batch, err = s.uploadBatch(b)
	return in, engine.Merge(clips, in.Batch).Free, err
}

func (s *Stepper) randomViews(n int) []byte {
	noise := rand.NewChaCha8([32]byte{})
	if !s.settings.Adapts() {
		pixels := make([]byte, n*s.settings.ClipBytes())
		_, _ = noise.Read(pixels)
		return pixels
	}
	patches, r := make([]float32, n*s.patches.Times*s.patches.PerTime()), rand.New(noise)
	for i := range patches {
		patches[i] = r.Float32()
	}
	return safetensors.Bytes(patches)
}
