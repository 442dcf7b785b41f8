// The pairs of views in a report, made by the same code that feeds the encoder.

package report

import (
	"cmp"
	"context"
	"slices"

	"cate/internal/augment"
	"cate/internal/config"
	"cate/internal/dataset"
	"cate/internal/encoder"
	"cate/internal/loader"
	"cate/internal/page"
)

const pairsShown = 4

// viewPairs draws pairs as pretraining with the settings did, less any augmentations of the caller's own.
func viewPairs(
	ctx context.Context, m *encoder.Model, s config.Settings, items []dataset.Item,
) (shown []page.Pair, err error) {
	pipeline, _, err := augment.BuiltIn(s)
	if err != nil {
		return nil, err
	}
	pairs, err := loader.Pairs(ctx, loader.Instances(items, s.Clip), s, pipeline, pairsShown)
	if err != nil {
		return nil, err
	}
	painter := m.NewPainter(pipeline)
	defer painter.Free()
	fps := cmp.Or(s.FPS, page.UntimedFPS) / float64(s.Stride)
	clip := func(frames [][]byte) page.Clip {
		return page.Clip{Width: s.Size, Height: s.Size, FPS: fps, Frames: frames}
	}
	for _, pair := range pairs {
		pixels, err := painter.Paint(pair)
		if err != nil {
			return nil, err
		}
		frames := slices.Collect(slices.Chunk(pixels, s.Size*s.Size*3))
		p := page.Pair{First: clip(frames[:s.Frames]), Second: clip(frames[s.Frames:])}
		for _, caption := range pipeline.Describe(pair.Tau[0], pair.Tau[1], pair.Delta) {
			p.Tau = append(p.Tau, page.Field{Name: caption.Name, Value: caption.Text})
		}
		shown = append(shown, p)
	}
	return shown, nil
}
