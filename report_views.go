// The pairs of views in a report, made by the same code that feeds the encoder.

package cate

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/gomlx/gomlx/core/graph"

	"cate/internal/augment"
	"cate/internal/dataset"
	"cate/internal/engine"
	"cate/internal/loader"
	"cate/internal/model"
	"cate/internal/page"
)

const reportPairs = 4

// viewPairs draws pairs as the model's pretraining did, less any augmentations of the caller's own.
func (m *Model) viewPairs(ctx context.Context, items []dataset.Item) (shown []page.Pair, err error) {
	s := m.Settings()
	pipeline, _, err := augment.BuiltIn(s)
	if err != nil {
		return nil, err
	}
	pairs, err := loader.Pairs(ctx, loader.Instances(items, s.Clip), s, pipeline, reportPairs)
	if err != nil {
		return nil, err
	}
	paint := m.painter(pipeline)
	defer paint.Free()
	for _, pair := range pairs {
		pixels, err := m.paint(paint, pair)
		if err != nil {
			return nil, err
		}
		frames := slices.Collect(slices.Chunk(pixels, s.Size*s.Size*3))
		first := page.Clip{Width: s.Size, Height: s.Size, FPS: cmp.Or(s.FPS, untimedFPS) / float64(s.Stride), Frames: frames[:s.Frames]}
		second := first
		second.Frames = frames[s.Frames:]
		shown = append(shown, page.Pair{First: first, Second: second, Tau: describeTau(pipeline, pair, s.Frames > 1)})
	}
	return shown, nil
}

// painter compiles the function that paint takes.
func (m *Model) painter(p *augment.Pipeline) *engine.Function {
	return m.device.Jit("paint", func(_ *graph.Graph, in engine.Nodes) engine.Nodes {
		return engine.Nodes{"views": p.Paint(model.Unit(in["pixels"]), in["tau"])}
	})
}

// paint gives both views after the operations that run on the device: RGB [2, T, S, S, 3].
func (m *Model) paint(f *engine.Function, pair loader.Pair) (pixels []byte, err error) {
	in, clip := engine.Arrays{}, pair.Clips[0]
	if in["pixels"], err = m.device.Upload(slices.Concat(clip.Pixels, pair.Clips[1].Pixels), 2, clip.Frames, clip.Size, clip.Size, 3); err != nil {
		return nil, err
	}
	defer in["pixels"].Free()
	if in["tau"], err = m.device.Upload(slices.Concat(pair.Tau[:]...), 2, len(pair.Tau[0])); err != nil {
		return nil, err
	}
	defer in["tau"].Free()
	out, err := f.Call(in)
	if err != nil {
		return nil, err
	}
	defer out.Free()
	views, err := out["views"].Download()
	pixels = make([]byte, len(views.Data))
	for i, v := range views.Data {
		pixels[i] = byte(min(max(int(255*v+0.5), 0), 255))
	}
	return pixels, err
}

// describeTau puts what the head can be told about a pair into words.
func describeTau(p *augment.Pipeline, pair loader.Pair, moves bool) (fields []page.Field) {
	amounts := func(name, format string, count int) {
		if from, to := p.Span(name); from < to {
			var values []any
			for _, d := range pair.Delta[from : from+count] {
				values = append(values, d)
			}
			fields = append(fields, page.Field{Name: name, Value: fmt.Sprintf(format, values...)})
		}
	}
	if moves {
		amounts("time", "%+.0f frames", 1)
	}
	amounts("crop", "x\u00a0%+.2f, y\u00a0%+.2f, h\u00a0%+.2f, w\u00a0%+.2f", 4)
	if at, to := p.Span("speed"); at < to {
		fields = append(fields, page.Field{Name: "speed", Value: fmt.Sprintf("×%.3g", math.Exp2(float64(pair.Delta[at])))})
	}
	for _, name := range []string{"reverse", "flip"} {
		if at, to := p.Span(name); at < to {
			which := []string{"neither", "the first", "the second", "both"}[int(pair.Tau[0][at]+2*pair.Tau[1][at])]
			fields = append(fields, page.Field{Name: name, Value: which})
		}
	}
	amounts("colour", "brightness\u00a0%+.2f, contrast\u00a0%+.2f, saturation\u00a0%+.2f, hue\u00a0%+.2f", 4)
	return fields
}
