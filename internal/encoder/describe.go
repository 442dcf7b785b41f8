// Descriptions of videos, which keep where and when.

package encoder

import (
	"slices"

	"cate/internal/loader"
	"cate/internal/measure"
	"cate/internal/model"
)

// Describing is the same open model, whose windows have pooled stages in place of features, and whose videos are
// summed up as descriptions. It needs no Close, and lasts until m's.
func (m *Model) Describing() *Model {
	other := *m
	other.Frozen = m.Frozen.Pooling()
	return &other
}

// Signing is the same open model, whose windows have signatures in place of features. It lasts as Describing's does.
func (m *Model) Signing() *Model {
	other := *m
	other.Frozen = m.Frozen.Signing()
	return &other
}

// RowWidth is the length of a video's Row.
func (m *Model) RowWidth() int {
	if grids := m.Frozen.Grids; grids != nil {
		return grids.PerVideo()
	}
	return m.Width()
}

// Row sums up a video: as the mean of its windows' features, or, if the model is Describing, as its description.
func (m *Model) Row(v Video) ([]float32, error) {
	if m.Frozen.Grids == nil {
		return v.Mean(), nil
	}
	var repeated []Window
	for _, w := range v.Windows {
		repeated = append(repeated, slices.Repeat([]Window{w}, w.Weight)...)
	}
	return m.describe(repeated, loader.Stretch{Ticks: v.Windows[0].Ticks})
}

// summing is the same open model, which gives each video as one window that holds its Row.
func (m *Model) summing() *Model {
	return m.reducing(func(v Video) ([]Window, error) {
		row, err := m.Row(v)
		return []Window{{Ticks: v.Windows[0].Ticks, Weight: 1, Features: row}}, err
	})
}

// describe takes the windows for those of a video that is just the stretch.
func (m *Model) describe(windows []Window, s loader.Stretch) ([]float32, error) {
	pooled, spans := make([]float32, 0, len(windows)*m.Frozen.Grids.PerClip()), []float32{}
	for _, w := range windows {
		from, to := s.Span(w.Start, m.Settings.Clip)
		pooled, spans = append(pooled, w.Features...), append(spans, from, to)
	}
	return m.Frozen.Describe(pooled, spans)
}

// Blocks say which columns of a description hold what. They are nil unless the model is Describing.
func (m *Model) Blocks() (blocks []measure.Block) {
	first := 0
	for _, g := range m.Frozen.Grids {
		for kind, width := range []int{
			measure.Whole: g.PerFrame(), measure.Change: model.Parts * g.PerFrame(), measure.Pairs: g.Pairs(),
		} {
			blocks = append(blocks, measure.Block{
				First: first, End: first + width, Stream: g.Stream, Stage: g.Stage, Kind: measure.Kind(kind),
				Frozen: g.Frozen, Needed: g.Frozen && m.Settings.Adapts(),
			})
			first += width
		}
	}
	return blocks
}

// Classifying is the model as its classifier takes it.
func (m *Model) Classifying() *Model {
	if m.Readout != nil {
		m = m.Describing()
	}
	return m.With(m.Reading)
}
