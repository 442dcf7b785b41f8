// Package encoder is a model that is open on a device: it embeds and classifies videos, on one process or several.
package encoder

import (
	"context"

	"cate/internal/engine"
	"cate/internal/exchange"
	"cate/internal/loader"
	"cate/internal/model"
	"cate/internal/work"
)

// Model is a trained encoder on a device. Its methods are safe to call from many goroutines, until it is closed.
type Model struct {
	*model.File
	Device *engine.Device
	Frozen *model.FrozenEncoder
	Work   work.Options

	reading    loader.Reading
	reduce     func(Video) ([]Window, error) // nil keeps a video's windows as they are
	ownsDevice bool
}

// Open loads any model that exchange.Open reads onto a device of its own.
func Open(ctx context.Context, name string, w work.Options) (*Model, error) {
	f, err := exchange.Open(ctx, name, w)
	if err != nil {
		return nil, err
	}
	d, err := w.OpenDevice()
	if err != nil {
		return nil, err
	}
	m, err := On(d, f, w)
	if err != nil {
		d.Close()
		return nil, err
	}
	m.ownsDevice = true
	return m, nil
}

// On puts a model on a device that is already open, and that Close leaves open.
func On(d *engine.Device, f *model.File, w work.Options) (*Model, error) {
	frozen, err := model.Freeze(d, f)
	if err != nil {
		return nil, err
	}
	return &Model{File: f, Device: d, Frozen: frozen, Work: w}, nil
}

// With is the same open model, reading videos in another way. It needs no Close, and lasts until m's.
func (m *Model) With(r loader.Reading) *Model {
	other := *m
	other.reading = r
	return &other
}

// Close releases the model's memory on the device.
func (m *Model) Close() {
	m.Frozen.Free()
	if m.ownsDevice {
		m.Device.Close()
	}
}

// Width is the length of an embedding.
func (m *Model) Width() int { return model.Features(m.Settings.Encoder) }
