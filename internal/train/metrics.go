// What is measured at each step, and its two records: metrics.jsonl and TensorBoard's events.

package train

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"time"

	"cate/internal/disk"
	"cate/internal/model"
	"cate/internal/tensorboard"
)

const metricsFile = "metrics.jsonl"

// Metrics is one line of metrics.jsonl. Shares are percentages.
type Metrics struct {
	Step           int       `json:"step"` // from 1
	Steps          int       `json:"steps"`
	Epoch          float64   `json:"epoch"`
	Rate           float64   `json:"lr"`
	Loss           float64   `json:"loss"`
	Chance         float64   `json:"chance,omitempty"` // the contrastive loss of a model that has learnt nothing
	Accuracy       float64   `json:"accuracy"`         // at finding the partner view, or the class
	Information    *float64  `json:"mi_bound,omitempty"`
	Spread         *float64  `json:"spread,omitempty"` // of the features; 0 is collapse
	Probe          *float64  `json:"probe,omitempty"`  // the online probe's accuracy on this batch, before it learns from it
	ClipsPerSecond float64   `json:"clips_per_second"`
	InputWait      float64   `json:"input_wait"`
	Time           time.Time `json:"time"`
}

func (l *loop) measure(values map[string]float64, rate float64) Metrics {
	m := Metrics{
		Step: l.step, Steps: l.Settings.Steps, Epoch: float64(l.step) / float64(l.stepsPerEpoch()), Rate: rate,
		Loss: values["loss"], Accuracy: values["accuracy"], Time: time.Now().UTC().Truncate(time.Millisecond),
	}
	if spread, contrastive := values["spread"]; contrastive {
		m.Spread, m.Chance, m.Information = &spread, model.Chance(l.Settings.Batch), new(model.InformationBound(m.Loss, l.Settings.Batch))
	}
	if probe, ok := values["probe"]; ok {
		m.Probe = &probe
	}
	return m
}

func (m Metrics) writeEvent(w io.Writer) error {
	scalars := map[string]float64{
		"train/loss": m.Loss, "train/accuracy": m.Accuracy, "train/lr": m.Rate,
		"speed/clips_per_second": m.ClipsPerSecond, "speed/input_wait": m.InputWait,
	}
	if m.Spread != nil && m.Information != nil {
		scalars["train/chance"], scalars["train/spread"], scalars["train/mi_bound"] = m.Chance, *m.Spread, *m.Information
	}
	if m.Probe != nil {
		scalars["train/probe"] = *m.Probe
	}
	return tensorboard.WriteScalars(w, m.Time, m.Step, scalars)
}

// ReadMetrics returns a run's metrics, less any line that a crash cut short.
func ReadMetrics(dir string) (all []Metrics, err error) {
	text, err := os.ReadFile(filepath.Join(dir, metricsFile))
	for line := range bytes.Lines(text) {
		var m Metrics
		if json.Unmarshal(line, &m) == nil {
			all = append(all, m)
		}
	}
	return all, err
}

// log appends to both records. On a process that does not write, it is nil and does nothing.
type log struct{ lines, events *os.File }

// openLog forgets the steps after the given one, which are about to be taken again.
func (r *Run) openLog(step int) (*log, error) {
	if !r.writes {
		return nil, nil
	}
	all, err := ReadMetrics(r.Dir)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	var lines, events bytes.Buffer
	_ = tensorboard.WriteHeader(&events, time.Now()) // writing to memory does not fail
	for _, m := range all {
		if m.Step <= step {
			_ = writeBoth(&lines, &events, m)
		}
	}
	l := &log{}
	if l.lines, err = restart(filepath.Join(r.Dir, metricsFile), lines.Bytes()); err != nil {
		return nil, err
	}
	if l.events, err = restart(filepath.Join(r.Dir, tensorboard.FileName), events.Bytes()); err != nil {
		return nil, errors.Join(err, l.lines.Close())
	}
	return l, nil
}

func restart(path string, contents []byte) (*os.File, error) {
	if err := disk.WriteBytes(path, contents); err != nil {
		return nil, err
	}
	return os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
}

func writeBoth(lines, events io.Writer, m Metrics) error {
	if err := json.NewEncoder(lines).Encode(m); err != nil {
		return err
	}
	return m.writeEvent(events)
}

func (l *log) append(m Metrics) error {
	if l == nil {
		return nil
	}
	return writeBoth(l.lines, l.events, m)
}

// sync makes sure that no checkpoint is ahead of the metrics. The events are made again from those.
func (l *log) sync() error {
	if l == nil {
		return nil
	}
	return l.lines.Sync()
}

func (l *log) close() {
	if l != nil {
		_, _ = l.lines.Close(), l.events.Close()
	}
}
