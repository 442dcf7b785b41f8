// How the videos of an index, and its queries, become windows.

package index

import (
	"cmp"
	"context"
	"math"

	"cate/internal/encoder"
	"cate/internal/loader"
)

// reader is the model as it must read videos for this index, so that all its vectors are of one kind.
func (h Header) reader(m *encoder.Model) *encoder.Model {
	if h.Signatures {
		m = m.Signing()
	}
	if h.WholeFrames {
		return m
	}
	// On a model's own clock, only time-lapses are read differently, and Plan has those embedded again.
	return m.With(loader.Reading{Central: true, Literal: m.Settings.FPS == 0})
}

// embedQuery gives the windows of a query, and those as the index compares them. Features say nothing of order, so an
// index that holds them is searched by their mean.
func (h Header) embedQuery(
	ctx context.Context, m *encoder.Model, path string, q Query,
) (encoder.Video, Sequence, error) {
	var s Sequence
	whole, hop := loader.Evenly(loader.DefaultWindows), loader.ClipSeconds(m.Settings.Clip)/2
	if h.Signatures {
		whole, hop = loader.Covering(h.Hop), h.Hop
	}
	starts := whole
	if q.From > 0 || q.To > 0 {
		starts = loader.Within(q.From, cmp.Or(q.To, math.Inf(1)), hop)
	}
	if h.Signatures {
		starts = thinned(starts, &s.Step)
	}
	v, err := h.reader(m).EmbedFile(ctx, path, starts)
	if err == nil && !h.Signatures {
		return v, Sequence{Windows: [][]float32{v.Mean()}}, nil
	}
	for _, w := range v.Windows {
		s.Windows = append(s.Windows, w.Features)
	}
	return v, s, err
}
