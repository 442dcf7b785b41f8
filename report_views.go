// The pairs of views in a report, made by the same code that feeds the encoder.

package cate

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/gomlx/gomlx/core/graph"

	"cate/internal/augment"
	"cate/internal/dataset"
	"cate/internal/engine"
	"cate/internal/loader"
	"cate/internal/model"
	"cate/internal/report"
)

const reportPairs = 4

// viewPairs draws pairs as the model's pretraining did, less any augmentations of the caller's own.
func (m *Model) viewPairs(ctx context.Context, items []dataset.Item) (shown []report.Pair, err error) {
	s := m.Settings()
	s.Encode, s.Dropout = nil, nil // they may name such an augmentation, and change no view
	pipeline, err := augment.New(s)
	if err != nil {
		return nil, err
	}
	pairs, err := loader.Pairs(ctx, loader.Instances(items, s.Clip), s, pipeline, reportPairs)
	if err != nil {
		return nil, err
	}
	paint := m.device.Jit("paint", func(_ *graph.Graph, in engine.Nodes) engine.Nodes {
		return engine.Nodes{"views": pipeline.Paint(model.Unit(in["pixels"]), in["tau"])}
	})
	defer paint.Free()
	for _, pair := range pairs {
		pixels, err := m.paint(paint, pair)
		if err != nil {
			return nil, err
		}
		frames := slices.Collect(slices.Chunk(pixels, s.Size*s.Size*3))
		first := report.Clip{Width: s.Size, Height: s.Size, FPS: cmp.Or(s.FPS, untimedFPS) / float64(s.Stride), Frames: frames[:s.Frames]}
		second := first
		second.Frames = frames[s.Frames:]
		shown = append(shown, report.Pair{First: first, Second: second, Tau: describeTau(pipeline, pair.Tau, s.Frames > 1)})
	}
	return shown, nil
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
	for _, v := range views.Data {
		pixels = append(pixels, byte(255*min(max(v, 0), 1)+0.5))
	}
	return pixels, err
}

// describeTau puts τj − τi into words, for the operations that can be encoded.
func describeTau(p *augment.Pipeline, tau [2][]float32, moves bool) (fields []report.Field) {
	delta := func(name string) (d []any) {
		for i, to := p.Span(name); i < to; i++ {
			d = append(d, tau[1][i]-tau[0][i])
		}
		return d
	}
	if moves {
		fields = append(fields, report.Field{Name: "time", Value: fmt.Sprintf("%+.0f frames", delta("time")...)})
	}
	return append(fields, report.Field{Name: "crop", Value: fmt.Sprintf("x\u00a0%+.2f, y\u00a0%+.2f, h\u00a0%+.2f, w\u00a0%+.2f", delta("crop")...)})
}
