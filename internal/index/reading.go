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
		m = m.Signing().With(loader.Reading{AsFrames: true}) // an image is sought among frames
	}
	if h.WholeFrames {
		return m
	}
	// On a model's own clock, only time-lapses are read differently, and Plan has those embedded again.
	return m.With(loader.Reading{Central: true, Literal: m.Settings.FPS == 0})
}

// embedQuery gives the times that a query covers, and its windows as the index compares them. Features say nothing of
// order, so an index that holds them is searched by their mean.
func (h Header) embedQuery(ctx context.Context, m *encoder.Model, path string, q Query) ([2]float64, Sequence, error) {
	choose, hop := loader.Evenly(loader.DefaultWindows), loader.ClipSeconds(m.Settings.Clip)/2
	if h.Signatures {
		choose, hop = loader.Covering(h.Hop), h.Hop
	}
	if q.From > 0 || q.To > 0 {
		choose = loader.Within(q.From, cmp.Or(q.To, math.Inf(1)), hop)
	}
	s := Sequence{Phases: 1}
	var moments, starts []int
	v, err := h.reader(m).EmbedFile(ctx, path, func(t loader.Timeline) []int {
		moments = choose(t)
		if !h.Signatures {
			return moments
		}
		moments, s.Step = thinned(moments)
		starts, s.Phases = inPhases(moments, t), phases
		return starts
	})
	if err != nil {
		return [2]float64{}, s, err
	}
	for _, w := range v.At(starts) {
		s.Windows = append(s.Windows, w.Features)
	}
	if !h.Signatures {
		s.Windows = [][]float32{v.Mean()}
	}
	ends := v.At([]int{moments[0], moments[len(moments)-1]})
	return [2]float64{ends[0].From, ends[1].To}, s, nil
}
