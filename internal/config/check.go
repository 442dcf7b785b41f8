// What each setting may be. The upper limits are far above real use; they keep a slip of the finger, or a damaged
// model file, from asking for all the memory there is.

package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// Check returns the first thing that is wrong with the settings.
func (s Settings) Check() error {
	err := cmp.Or(
		within("frames", 1, 1024, s.Frames), within("stride", 1, 10000, s.Stride), within("size", 8, 2048, s.Size),
		within("fps", 0, 100000, s.FPS), oneOf("aspect", s.Aspect, AspectPixels, AspectFrame),
		within("width", 1, 512, s.Width), list("blocks", 4, 1, 100, s.Blocks),
		list("mean", 3, -1000, 1000, s.Mean), list("std", 3, 1e-4, 1000, s.Std),
		oneOf("head", s.Kind, Transformer, Linear, MLP, TransformerMLP),
		within("hidden", 1, 8192, s.Hidden), within("heads", 1, s.Hidden, s.Heads), within("layers", 1, 64, s.Layers),
		within("out", 1, 8192, s.Out), within("max-shift", 1, 100000, s.MaxShift),
		list("crop-area", 2, 0.001, 1, s.CropArea), within("jitter", 0, 2.5, s.Jitter), within("blur", 0, 1, s.Blur),
		within("epochs", 0, 1e9, s.Epochs), within("steps", 0, 1e9, s.Steps), within("batch", 1, 65536, s.Batch),
		within("norm-group", 0, s.Batch, s.NormGroup), within("lr", 0, 1e30, s.LR), within("warmup-epochs", 0, 1e9, s.WarmupEpochs),
		within("weight-decay", 0, 1, s.WeightDecay), within("temperature", 1e-3, 100, s.Temperature),
	)
	for name, rate := range s.Dropout {
		err = cmp.Or(err, within("dropout of "+name, 0, 0.99, rate))
	}
	switch {
	case err != nil:
		return err
	case s.CropArea[0] > s.CropArea[1]:
		return errors.New("crop-area must give the least area first")
	case s.Hidden%s.Heads != 0:
		return fmt.Errorf("hidden (%d) must be a multiple of heads (%d)", s.Hidden, s.Heads)
	case s.Epochs == 0 && s.Steps == 0:
		return errors.New("epochs or steps must be at least 1")
	case s.NormGroup > 0 && s.Batch%s.NormGroup != 0:
		return fmt.Errorf("batch (%d) must be a multiple of norm-group (%d), which is the micro-batch on all processes together", s.Batch, s.NormGroup)
	case len(s.Encode) > 0 && !s.Kind.HasTransformer():
		return fmt.Errorf("the %s head cannot read encodings: set encode to none", s.Kind)
	}
	return nil
}

func within[N int | float64](name string, low, high N, values ...N) error {
	for _, v := range values {
		if !(v >= low && v <= high) { // NaN fails both
			return fmt.Errorf("%s must be from %v to %v, not %v", name, low, high, v)
		}
	}
	return nil
}

func list[N int | float64](name string, length int, low, high N, values []N) error {
	if len(values) != length {
		return fmt.Errorf("%s takes %d numbers, not %d", name, length, len(values))
	}
	return within(name, low, high, values...)
}

func oneOf[S ~string](name string, value S, allowed ...S) error {
	if !slices.Contains(allowed, value) {
		return fmt.Errorf("%s must be one of %q, not %q", name, allowed, value)
	}
	return nil
}
