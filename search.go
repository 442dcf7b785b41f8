package cate

import (
	"context"

	"cate/internal/encoder"
	"cate/internal/index"
	"cate/internal/mirror"
)

// IndexOptions say how [Model.Index] works.
type IndexOptions struct {
	Hop   float64 // seconds between the starts of windows; 0 is the index's own, or half a window for a new one
	Prune bool    // also drop other collections' videos whose files no longer exist
}

// Indexed counts the videos that [Model.Index] dealt with, and what the index holds afterwards.
type Indexed struct {
	Added     int `json:"added"`     // new to the index
	Updated   int `json:"updated"`   // embedded again, because they had changed
	Repaired  int `json:"repaired"`  // embedded again, because their part of the index was damaged
	Unchanged int `json:"unchanged"` // left as they were
	Removed   int `json:"removed"`   // no longer in their collection
	Skipped   int `json:"skipped"`   // that could not be read

	Videos  int     `json:"videos"`  // in the index
	Windows int     `json:"windows"` // in the index
	Hop     float64 `json:"hop"`     // seconds between their starts
}

// Index brings the index in the folder dir up to date with data: it embeds new and changed videos, and any whose
// part of the index is damaged, and drops those that have left. Other collections in the index stay. When ctx ends, the
// videos that are done are kept.
func (m *Model) Index(ctx context.Context, data *Data, dir string, o IndexOptions) (*Indexed, error) {
	counts, err := useOn(m, data, func(e *encoder.Model) (*index.Counts, error) {
		return index.Update(ctx, e, data.set, dir, index.Options(o))
	})
	return (*Indexed)(counts), err
}

// SearchOptions say what [Model.Search] looks for. The zero value gives ten hits for the whole query.
type SearchOptions struct {
	From, To float64 // the span of the query, in seconds; a To of 0 is its end
	Top      int     // hits at most; 0 is ten
	Page     string  // if set, an .html file to write, with moving thumbnails of the query and the hits
}

// Hit is a moment that a search found.
type Hit struct {
	Path  string  `json:"path"`  // absolute
	From  float64 `json:"start"` // seconds
	To    float64 `json:"end"`   // seconds
	Score float32 `json:"score"` // 1 is the same as the query, and about 0 is as like it as the index's usual window
}

// Search finds the moments that are most like the video query, the best first, in the index that [Model.Index]
// left in dir. No two hits overlap. It may run while the index is being written. It refuses an index whose
// damage could change the hits.
func (m *Model) Search(ctx context.Context, dir, query string, o SearchOptions) ([]Hit, error) {
	moments, err := use(m, func(e *encoder.Model) ([]index.Moment, error) {
		return index.Find(ctx, e, dir, query, index.Query(o))
	})
	return mirror.As[[]Hit](moments), err
}
