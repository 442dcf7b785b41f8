// Package cate learns a video encoder from unlabelled videos, after "Composable Augmentation Encoding for Video
// Representation Learning" (Sun, Nagrani, Tian and Schmid, ICCV 2021), and puts it to use.
//
// [OpenData] reads a set of videos, [Train] makes a classifier from it or [Pretrain] just an encoder, and [Open] gives
// a [Model] that embeds, evaluates, classifies and searches. Build with GOEXPERIMENT=simd, and with FFmpeg's
// development files installed.
package cate

import (
	"time"

	"cate/internal/work"
)

// ErrUsage is the cause of errors that lie in the options or settings, not in files or devices.
var ErrUsage = work.ErrUsage

// Options say where work runs and who hears of it. The zero value uses the best device, and is silent.
type Options struct {
	Device    string // auto, cpu, cuda or cuda:N
	Precision string // float32 (usual on a CPU), bfloat16 (usual on a GPU) or int16 (for a CPU)
	Workers   int    // goroutines that decode; 0 is one for each core

	// Force lets an output replace any file. Without it, a call replaces only what the same kind of call wrote and
	// nobody has changed, and its refusal is an [io/fs.ErrExist]. A [Model] keeps the value that it was opened with.
	Force bool

	// Notify hears of choices made on the caller's behalf, warnings, and bad files, a line at a time.
	// It may be called from any goroutine.
	Notify func(message string)
	// Progress hears how far long work has come.
	Progress func(Progress)
}

// Progress says how far one stage of the work has come.
type Progress struct {
	Stage       string   // such as "scanning" or "pretrain"
	Done, Total int      // in the stage's own units: files, videos, steps, or bytes in "downloading"
	Metrics     *Metrics // of the latest step, in training
}

// Metrics are the measures of one training step, as in a run's metrics.jsonl. Shares are percentages, and a pointer is
// nil where its value is not measured.
type Metrics struct {
	Step           int       `json:"step"`               // from 1
	Steps          int       `json:"steps"`              // in the whole run
	Epoch          float64   `json:"epoch"`              // passes over the videos so far
	Rate           float64   `json:"lr"`                 // the learning rate
	Loss           float64   `json:"loss"`               // on this step's batch
	Chance         float64   `json:"chance,omitempty"`   // the pretraining loss of a model that has learnt nothing
	Accuracy       float64   `json:"accuracy"`           // at finding the partner view, or the class
	Information    *float64  `json:"mi_bound,omitempty"` // the nats that two views share at least
	Spread         *float64  `json:"spread,omitempty"`   // of the features; 0 is collapse
	Probe          *float64  `json:"probe,omitempty"`    // the online probe's accuracy, before it learns the batch
	ClipsPerSecond float64   `json:"clips_per_second"`   // a clip is one view
	InputWait      float64   `json:"input_wait"`         // the share of the step spent waiting for decoded clips
	Time           time.Time `json:"time"`               // when the step ended
}

func (o Options) internal() work.Options {
	w := work.Options{Device: o.Device, Precision: o.Precision, Workers: o.Workers, Force: o.Force, Notify: o.Notify}
	if o.Progress != nil {
		w.Progress = func(p work.Progress) {
			o.Progress(Progress{Stage: p.Stage, Done: p.Done, Total: p.Total, Metrics: (*Metrics)(p.Metrics)})
		}
	}
	return w
}
