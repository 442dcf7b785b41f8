// The frozen encoder, from pixels to features, a batch at a time.

package model

import (
	"github.com/gomlx/gomlx/core/graph"

	"cate/internal/config"
	"cate/internal/engine"
)

// FrozenEncoder runs f with batch norm folded in. It is safe for concurrent use.
type FrozenEncoder struct {
	// Batch is the number of clips that suits the device.
	Batch int

	device   *engine.Device
	clip     config.Clip
	weights  engine.Arrays
	function *engine.Function
}

// Freeze puts a model's encoder on the device.
func Freeze(d *engine.Device, f *File) (*FrozenEncoder, error) {
	weights, err := d.UploadAll(Part("encoder", f.Weights))
	if err != nil {
		return nil, err
	}
	s := f.Settings
	budget := min(d.Memory/4, 1<<30) // on a CPU, more clips at once only cost memory
	if d.GPU {
		budget = min(d.Memory/4, 16<<30)
	}
	e := &FrozenEncoder{Batch: int(min(max(3*budget/TrainingBytes(s, d.Ops), 1), 128)), device: d, clip: s.Clip, weights: weights}
	e.function = d.Jit("encoder", func(_ *graph.Graph, in engine.Nodes) engine.Nodes {
		return engine.Nodes{"features": Encode(NewScope(d.Ops, Frozen, in), s.Encoder, Unit(in["pixels"]))}
	})
	return e, nil
}

// ClipBytes is the size of one clip's pixels.
func (e *FrozenEncoder) ClipBytes() int { return e.clip.Frames * e.clip.Size * e.clip.Size * 3 }

// Features takes any number of clips [N, T, S, S, 3] and gives [N, F]. Each N is compiled once, so callers with
// many clips should pass Batch at a time, and few other numbers.
func (e *FrozenEncoder) Features(pixels []byte) ([]float32, error) {
	clips, err := e.device.Upload(pixels, len(pixels)/e.ClipBytes(), e.clip.Frames, e.clip.Size, e.clip.Size, 3)
	if err != nil {
		return nil, err
	}
	defer clips.Free()
	out, err := e.function.Call(engine.Merge(e.weights, engine.Arrays{"pixels": clips}))
	if err != nil {
		return nil, err
	}
	defer out.Free()
	features, err := out["features"].Download()
	return features.Data, err
}

// Free releases the encoder's memory on the device.
func (e *FrozenEncoder) Free() {
	e.function.Free()
	e.weights.Free()
}
