// What each setting may be. The upper limits are far above real use; they keep a slip of the finger, or a damaged
// model file, from asking for all the memory there is.

package config

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
)

// MostSteps is the limit on the length of a run.
const MostSteps = 1_000_000_000

// mostClipPixels is 300 times the paper's clip. Whether a smaller one fits is decided when there is a device.
const mostClipPixels = 250_000_000

// Check returns the first thing that is wrong with the settings.
func (s Settings) Check() error {
	faults := s.outOfRange()
	for f := range s.Fields() {
		if err := faults[f.Name]; err != nil {
			return err
		}
	}
	switch pixels := s.Frames * s.Size * s.Size; {
	case pixels > mostClipPixels:
		const format = "frames (%d) and size (%d) make a clip of %d megapixels, and the limit is %d"
		return fmt.Errorf(format, s.Frames, s.Size, pixels/1e6, mostClipPixels/int(1e6))
	case s.Hidden%s.Heads != 0:
		return fmt.Errorf("hidden (%d) must be a multiple of heads (%d)", s.Hidden, s.Heads)
	case s.Motion == 1 && s.Frames == 1:
		return errors.New("a motion of 1 leaves nothing of a clip of one frame")
	case s.Epochs == 0 && s.Steps == 0:
		return errors.New("epochs or steps must be at least 1")
	case s.NormGroup > 0 && s.Batch%s.NormGroup != 0:
		const meaning = "which is the micro-batch on all processes together"
		return fmt.Errorf("batch (%d) must be a multiple of norm-group (%d), %s", s.Batch, s.NormGroup, meaning)
	case len(s.Encode) > 0 && !s.Kind.HasTransformer():
		return fmt.Errorf("the %s head cannot read encodings: set encode to none", s.Kind)
	}
	return s.checkBackbone()
}

// outOfRange checks each setting on its own, and returns the faults by the setting's name.
func (s Settings) outOfRange() map[string]error {
	faults := map[string]error{
		"frames":        within(1, 1024, s.Frames),
		"stride":        within(1, 10000, s.Stride),
		"size":          within(8, 2048, s.Size),
		"fps":           within(0, 100000, s.FPS),
		"aspect":        oneOf(s.Aspect, AspectPixels, AspectFrame),
		"centre":        within(0, 1, s.Centre),
		"resample":      s.Resample.check(),
		"width":         within(1, 2048, s.Width),
		"blocks":        list(4, 1, 100, s.Blocks),
		"mean":          list(3, -1000, 1000, s.Mean),
		"std":           list(3, 1e-4, 1000, s.Std),
		"motion":        within(0, 1, s.Motion),
		"head":          oneOf(s.Kind, Transformer, Linear, MLP, TransformerMLP),
		"hidden":        within(1, 8192, s.Hidden),
		"heads":         within(1, 8192, s.Heads),
		"layers":        within(1, 64, s.Layers),
		"out":           within(1, 8192, s.Out),
		"max-shift":     within(1, 100000, s.MaxShift),
		"dropout":       within(0, 0.99, slices.Collect(maps.Values(s.Dropout))...),
		"views":         within(2, 8, s.Views),
		"crop-area":     list(2, 0.001, 1, s.CropArea),
		"jitter":        within(0, 2.5, s.Jitter),
		"blur":          within(0, 1, s.Blur),
		"epochs":        within(0, 1e9, s.Epochs),
		"steps":         within(0, MostSteps, s.Steps),
		"batch":         within(1, 65536, s.Batch),
		"norm-group":    within(0, 65536, s.NormGroup),
		"lr":            within(0, 1e30, s.LR),
		"warmup-epochs": within(0, 1e9, s.WarmupEpochs),
		"weight-decay":  within(0, 1, s.WeightDecay),
		"decorrelate":   within(0, 1000, s.Decorrelate),
		"temperature":   within(1e-3, 100, s.Temperature),
	}
	if faults["crop-area"] == nil && s.CropArea[0] > s.CropArea[1] {
		faults["crop-area"] = errors.New("must give the least area first")
	}
	for name, err := range faults {
		if err != nil {
			faults[name] = fmt.Errorf("%s %w", name, err)
		}
	}
	return faults
}

func within[N int | float64](low, high N, values ...N) error {
	for _, v := range values {
		if v < low || v > high || math.IsNaN(float64(v)) {
			return fmt.Errorf("must be from %v to %v, not %v", low, high, v)
		}
	}
	return nil
}

func list[N int | float64](length int, low, high N, values []N) error {
	if len(values) != length {
		const advice = "commas separate them, and decimals take a point"
		return fmt.Errorf("takes %d numbers, not the %d of %v: %s", length, len(values), values, advice)
	}
	return within(low, high, values...)
}

func oneOf[S ~string](value S, allowed ...S) error {
	if !slices.Contains(allowed, value) {
		return fmt.Errorf("must be one of %q, not %q", allowed, value)
	}
	return nil
}
