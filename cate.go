// Package cate learns a video encoder from unlabelled videos, after "Composable Augmentation Encoding for Video
// Representation Learning" (Sun, Nagrani, Tian and Schmid, ICCV 2021), and puts it to use.
//
// [OpenData] reads a set of videos, [Pretrain] learns from it, and [Open] gives a [Model] that embeds, evaluates,
// classifies and searches. Build with GOEXPERIMENT=simd, and with FFmpeg's development files installed.
package cate

import (
	"errors"
	"fmt"

	"cate/internal/config"
	"cate/internal/dataset"
	"cate/internal/engine"
	"cate/internal/train"
)

type (
	// Settings decide a model's shape and how it is trained. Each setting of docs/settings.md is a field:
	//
	//	clip          Frames, Stride, Size, FPS, Aspect
	//	encoder       Width, Blocks, Temporal, Mean, Std, Motion
	//	head          Kind, Hidden, Heads, Layers, Out, MaxShift, Encode, Dropout
	//	augmentation  Views, TimeShift, CropArea, Jitter, Blur
	//	training      Epochs, Steps, Batch, NormGroup, LR, WarmupEpochs, WeightDecay, Temperature, Seed
	//
	// Set(name, value) changes one as its flag does, YAML() writes them all, and Features() is an embedding's length.
	Settings = config.Settings
	// Metrics are the measures of one training step, as in a run's metrics.jsonl: Step (from 1) of Steps, Epoch,
	// Rate, Loss and its Chance level, Accuracy, ClipsPerSecond, InputWait and Time. The pointers Information, Spread
	// and Probe are nil where they are not measured. Shares are percentages.
	Metrics = train.Metrics
	// Problem is what is wrong with one file: its Path, the Reason, and whether it was Skipped.
	Problem = dataset.Problem
	// World is a group of processes that work together, as the cate command's do under MPI. A program of one's own
	// leaves it nil.
	World = engine.World
)

// Options say where work runs and who hears of it. The zero value uses the best device, and is silent.
type Options struct {
	Device    string // auto, cpu, cuda or cuda:N
	Precision string // float32 or bfloat16; by default bfloat16 on a GPU and float32 on a CPU
	Workers   int    // goroutines that decode; 0 is one for each core
	World     World  // nil for a single process

	// Notify hears of choices made on the caller's behalf, warnings, and bad files, a line at a time.
	// It may be called from any goroutine.
	Notify func(message string)
	// Progress hears how far long work has come.
	Progress func(Progress)
}

// Progress says that Done of Total units of a Stage, such as "scanning" or "pretrain", are done.
type Progress struct {
	Stage       string
	Done, Total int
	Metrics     *Metrics // of the latest step, in training
}

// ErrUsage is the cause of errors that lie in the options or settings, not in files or devices.
var ErrUsage = errors.New("wrong usage")

type usageError struct{ error }

func (e usageError) Is(target error) bool { return target == ErrUsage }
func (e usageError) Unwrap() error        { return e.error }

// Usage marks an error, if there is one, as an [ErrUsage].
func Usage(err error) error {
	if err == nil {
		return nil
	}
	return usageError{err}
}

func (o Options) openDevice() (*engine.Device, error) {
	choice := engine.Options{Device: o.Device, Precision: o.Precision, World: o.World}
	if err := choice.Check(); err != nil {
		return nil, Usage(err)
	}
	d, err := engine.Open(choice)
	if err != nil {
		return nil, err
	}
	for _, warning := range d.Warnings {
		o.notify("warning: %s", warning)
	}
	return d, nil
}

func (o Options) notify(format string, args ...any) {
	if o.Notify != nil {
		o.Notify(fmt.Sprintf(format, args...))
	}
}

func (o Options) report(p Problem) {
	if p.Skipped {
		o.notify("skipped %s: %s", p.Path, p.Reason)
	} else {
		o.notify("warning: %s: %s", p.Path, p.Reason)
	}
}

func (o Options) progress(p Progress) {
	if o.Progress != nil {
		o.Progress(p)
	}
}

// stage gives the progress function that internal packages take.
func (o Options) stage(name string) func(done, total int) {
	return func(done, total int) { o.progress(Progress{Stage: name, Done: done, Total: total}) }
}
