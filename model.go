// A trained model, and the features that it gives.

package cate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"sync"

	"cate/internal/dataset"
	"cate/internal/encoder"
	"cate/internal/engine"
	"cate/internal/loader"
	"cate/internal/model"
	"cate/internal/video"
)

// Model is a trained encoder on a device. Its methods are safe to call from many goroutines.
type Model struct {
	file    *model.File
	options Options
	device  *engine.Device
	encoder *model.FrozenEncoder

	mu     sync.Mutex
	users  int // calls under way, which keep the device open
	closed bool
}

// Open loads a run folder's model, or a .safetensors file that cate wrote.
func Open(path string, o Options) (m *Model, err error) {
	m = &Model{options: o}
	if m.file, err = model.Load(path); err != nil {
		return nil, err
	}
	if m.device, err = o.openDevice(); err != nil {
		return nil, err
	}
	if m.encoder, err = model.Freeze(m.device, m.file); err != nil {
		m.device.Close()
		return nil, err
	}
	return m, nil
}

// Close releases the device, as soon as any calls under way have returned. Later calls give an error.
func (m *Model) Close() {
	if m.hold() == nil {
		m.mu.Lock()
		m.closed = true
		m.mu.Unlock()
		m.release()
	}
}

// hold keeps the device open until release. Every exported method that uses the device starts with it.
func (m *Model) hold() error {
	if m == nil || m.file == nil {
		return Usage(errors.New("there is no model: Open gives one"))
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.closed {
		return Usage(errors.New("the model is closed"))
	}
	m.users++
	return nil
}

// holdFor is hold for a method that takes a set.
func (m *Model) holdFor(data *Data) error {
	if err := data.checkUsable(); err != nil {
		return err
	}
	return m.hold()
}

func (m *Model) release() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.users--; m.users == 0 && m.closed {
		m.device.Close()
	}
}

// Settings are those that the model was trained with. Settings().Features() is the length of an embedding.
func (m *Model) Settings() Settings {
	if m == nil || m.file == nil {
		return Settings{}
	}
	return m.file.Settings.Clone()
}

// EmbedFile gives the features of a video, an image or a folder of frames: the mean over eight windows.
func (m *Model) EmbedFile(ctx context.Context, path string) ([]float32, error) {
	if err := m.hold(); err != nil {
		return nil, err
	}
	defer m.release()
	v, err := m.embedFile(ctx, path, nil)
	if err != nil {
		return nil, err
	}
	return v.Mean(), nil
}

func (m *Model) embedFile(ctx context.Context, path string, starts loader.Starts) (embedded encoder.Video, err error) {
	info, err := video.Probe(path)
	if err != nil {
		return embedded, err
	}
	if info.Damage != "" {
		m.options.report(Problem{Path: path, Reason: info.Damage})
	}
	items := []dataset.Item{{Path: path, Name: path, Label: dataset.NoLabel, Info: info}}
	err = encoder.Videos(ctx, m.encoder, engine.Alone{}, items, m.windows(starts), func(v encoder.Video) error {
		if len(v.Windows) == 0 {
			return fmt.Errorf("%s: %s", path, v.Problems[len(v.Problems)-1].Reason)
		}
		for _, p := range v.Problems {
			m.options.report(p)
		}
		embedded = v
		return nil
	})
	return embedded, err
}

// EmbedFrames is [Model.EmbedFile] for frames of one size in memory, taken to be Settings().FPS to the second.
func (m *Model) EmbedFrames(frames []image.Image) ([]float32, error) {
	if err := m.hold(); err != nil {
		return nil, err
	}
	defer m.release()
	v, err := encoder.Frames(m.encoder, frames, m.windows(nil))
	if err != nil {
		return nil, err
	}
	return v.Mean(), nil
}

// EmbedOptions say which rows [Model.Embed] gives.
type EmbedOptions struct {
	Windows int     // evenly spaced, and averaged into one row for each video; 0 is eight
	Hop     float64 // if not 0, give a row for each window instead, one starting every Hop seconds
}

// Embedding is the features of a video, or of one window.
type Embedding struct {
	Path, Label string  // as the set names them
	From, To    float64 // seconds
	Features    []float32
}

// Embed yields embeddings in the set's order. It leaves out videos that cannot be read, names them through
// Notify, and returns how many there were in all.
func (m *Model) Embed(ctx context.Context, data *Data, o EmbedOptions, yield func(Embedding) error) (skipped int, err error) {
	if err := m.holdFor(data); err != nil {
		return 0, err
	}
	defer m.release()
	if o.Windows < 0 || !(o.Hop >= 0) {
		return 0, Usage(errors.New("windows and hop cannot be negative"))
	} else if yield == nil {
		return 0, Usage(errors.New("there is no function to yield embeddings to"))
	}
	starts := loader.Evenly(cmp.Or(o.Windows, loader.DefaultWindows))
	if o.Hop > 0 {
		starts = loader.Sliding(o.Hop)
	}
	failed, err := m.embed(ctx, "embedding", data.set.Items, m.windows(starts), func(it dataset.Item, v encoder.Video) error {
		rows := v.Windows
		if o.Hop == 0 {
			rows = []encoder.Window{{To: it.Info.Seconds, Features: v.Mean()}}
		}
		for _, w := range rows {
			if err := yield(Embedding{it.Name, data.set.ClassOf(it), w.From, w.To, w.Features}); err != nil {
				return err
			}
		}
		return nil
	})
	return data.skipped() + failed, err
}

func (m *Model) windows(starts loader.Starts) loader.WindowOptions {
	return loader.WindowOptions{Clip: m.file.Settings.Clip, Starts: starts, Workers: m.options.Workers}
}

var errNoneRead = errors.New("none of the videos could be read")

// embed yields the items that have windows, reports progress and problems, and counts the items that failed.
func (m *Model) embed(ctx context.Context, stage string, items []dataset.Item, o loader.WindowOptions, yield func(dataset.Item, encoder.Video) error) (failed int, err error) {
	progress := m.options.stage(stage)
	progress(0, len(items))
	err = encoder.Videos(ctx, m.encoder, m.device.World, items, o, func(v encoder.Video) error {
		for _, p := range v.Problems {
			if m.options.report(p); p.Skipped {
				failed++
			}
		}
		if progress(v.Item+1, len(items)); len(v.Windows) == 0 {
			return nil
		}
		return yield(items[v.Item], v)
	})
	if err == nil && failed > 0 && failed == len(items) {
		err = errNoneRead
	}
	return failed, err
}
