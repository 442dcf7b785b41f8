// Views as the encoder sees them in pretraining.

package encoder

import (
	"slices"

	"github.com/gomlx/gomlx/core/graph"

	"cate/internal/augment"
	"cate/internal/engine"
	"cate/internal/loader"
	"cate/internal/model"
)

// A Painter applies the augmentations that run on the device.
type Painter struct {
	device   *engine.Device
	function *engine.Function
}

// NewPainter returns a painter that the caller must free.
func (m *Model) NewPainter(p *augment.Pipeline) Painter {
	return Painter{m.Device, m.Device.Jit("paint", func(_ *graph.Graph, in engine.Nodes) engine.Nodes {
		return engine.Nodes{"views": p.Paint(model.Unit(in["pixels"]), in["tau"])}
	})}
}

// Free releases the painter's code.
func (p Painter) Free() { p.function.Free() }

// Paint gives both views of a pair: RGB [2, T, S, S, 3].
func (p Painter) Paint(pair loader.Pair) ([]byte, error) {
	first, second := pair.Clips[0], pair.Clips[1]
	both := slices.Concat(first.Pixels, second.Pixels)
	clips, err := p.device.Upload(both, 2, first.Frames, first.Size, first.Size, 3)
	if err != nil {
		return nil, err
	}
	defer clips.Free()
	tau, err := p.device.Upload(slices.Concat(pair.Tau[:]...), 2, len(pair.Tau[0]))
	if err != nil {
		return nil, err
	}
	defer tau.Free()
	out, err := p.function.Call(engine.Arrays{"pixels": clips, "tau": tau})
	if err != nil {
		return nil, err
	}
	defer out.Free()
	views, err := out["views"].Download()
	pixels := make([]byte, len(views.Data))
	for i, v := range views.Data {
		pixels[i] = byte(min(max(int(255*v+0.5), 0), 255))
	}
	return pixels, err
}
