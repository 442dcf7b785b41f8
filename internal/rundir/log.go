// The two records of a run's metrics: metrics.jsonl and TensorBoard's events.

package rundir

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"time"

	"cate/internal/disk"
	"cate/internal/tensorboard"
	"cate/internal/work"
)

const metricsFile = "metrics.jsonl"

func writeEvent(w io.Writer, m work.Metrics) error {
	scalars := map[string]float64{
		"train/loss": m.Loss, "train/accuracy": m.Accuracy, "train/lr": m.Rate,
		"speed/clips_per_second": m.ClipsPerSecond, "speed/input_wait": m.InputWait,
	}
	if m.Chance > 0 {
		scalars["train/chance"] = m.Chance
	}
	if m.Information != nil {
		scalars["train/mi_bound"] = *m.Information
	}
	if m.Spread != nil {
		scalars["train/spread"] = *m.Spread
	}
	if m.Probe != nil {
		scalars["train/probe"] = *m.Probe
	}
	return tensorboard.WriteScalars(w, m.Time, m.Step, scalars)
}

// ReadMetrics returns a run's metrics, less any line that a crash cut short.
func ReadMetrics(dir string) (all []work.Metrics, err error) {
	text, err := os.ReadFile(filepath.Join(dir, metricsFile))
	for line := range bytes.Lines(text) {
		var m work.Metrics
		if json.Unmarshal(line, &m) == nil {
			all = append(all, m)
		}
	}
	return all, err
}

// Log appends to both records. On a process that does not write, it is nil and does nothing.
type Log struct{ lines, events *os.File }

// OpenLog forgets the steps after the given one, which are about to be taken again.
func (f *Folder) OpenLog(step int) (*Log, error) {
	if !f.Writes {
		return nil, nil
	}
	all, err := ReadMetrics(f.Dir)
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
	l := &Log{}
	if l.lines, err = restart(filepath.Join(f.Dir, metricsFile), lines.Bytes()); err != nil {
		return nil, err
	}
	if l.events, err = restart(filepath.Join(f.Dir, tensorboard.FileName), events.Bytes()); err != nil {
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

func writeBoth(lines, events io.Writer, m work.Metrics) error {
	if err := json.NewEncoder(lines).Encode(m); err != nil {
		return err
	}
	return writeEvent(events, m)
}

// Append records one step.
func (l *Log) Append(m work.Metrics) error {
	if l == nil {
		return nil
	}
	return writeBoth(l.lines, l.events, m)
}

// Sync makes sure that no checkpoint is ahead of the metrics. The events are made again from those.
func (l *Log) Sync() error {
	if l == nil {
		return nil
	}
	return l.lines.Sync()
}

// Close closes both files.
func (l *Log) Close() {
	if l != nil {
		_ = l.lines.Close()
		_ = l.events.Close()
	}
}
