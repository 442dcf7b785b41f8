// How the videos of an index, and its queries, become windows.

package index

import (
	"cate/internal/encoder"
	"cate/internal/loader"
)

// reader is the model as it must read videos for this index, so that all its vectors are of one kind.
func (h Header) reader(m *encoder.Model) *encoder.Model {
	if h.WholeFrames {
		return m
	}
	// On a model's own clock, only time-lapses are read differently, and Plan has those embedded again.
	return m.With(loader.Reading{Central: true, Literal: m.Settings.FPS == 0})
}
