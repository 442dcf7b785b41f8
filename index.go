// Indexing a collection by time windows. docs/search.md describes the index.

package cate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"cate/internal/dataset"
	"cate/internal/encoder"
	"cate/internal/index"
	"cate/internal/loader"
	"cate/internal/model"
)

// IndexOptions say how [Model.Index] works.
type IndexOptions struct {
	Hop   float64 // seconds between the starts of windows; 0 is the index's own, or half a window for a new one
	Prune bool    // also drop other collections' videos whose files no longer exist
}

// Indexed counts the videos that [Model.Index] dealt with, and what the index holds afterwards.
type Indexed struct {
	Added     int `json:"added"`
	Updated   int `json:"updated"`
	Unchanged int `json:"unchanged"`
	Removed   int `json:"removed"`
	Skipped   int `json:"skipped"`

	Videos  int     `json:"videos"`
	Windows int     `json:"windows"`
	Hop     float64 `json:"hop"`
}

// Index brings the index in the folder dir up to date with data: it embeds new and changed videos, and drops those
// that have left. Other collections in the index stay. When ctx ends, the videos that are done are kept.
func (m *Model) Index(ctx context.Context, data *Data, dir string, o IndexOptions) (*Indexed, error) {
	if err := m.holdFor(data); err != nil {
		return nil, err
	}
	defer m.release()
	switch {
	case !(o.Hop >= 0) || math.IsInf(o.Hop, 0):
		return nil, Usage(fmt.Errorf("the hop must be a number of seconds, not %g", o.Hop))
	case m.device.World.Size() > 1:
		return nil, Usage(errors.New("indexing runs as one process"))
	case data.set.Layout == "dsprites":
		return nil, errors.New("dSprites cannot be indexed, because its pictures are not files")
	}
	stored, _ := index.ReadHeader(dir) // OpenWriter says what is wrong with it
	half := max(0.01, math.Round(loader.ClipSeconds(m.file.Settings.Clip)*50)/100)
	w, err := index.OpenWriter(dir, index.Header{Model: m.file.ID(), Width: model.Features(m.file.Settings.Encoder), Hop: cmp.Or(o.Hop, stored.Hop, half)})
	if err != nil {
		return nil, err
	}
	result, err := m.updateIndex(ctx, w, data, o.Prune)
	if err := cmp.Or(w.Close(), err); err != nil {
		return nil, err
	}
	result.Videos, result.Windows = w.Size()
	return result, nil
}

func (m *Model) updateIndex(ctx context.Context, w *index.Writer, data *Data, prune bool) (*Indexed, error) {
	plan, err := w.Plan(ctx, data.set.Source(), data.set.Items, m.options.stage("comparing"))
	if err != nil {
		return nil, err
	}
	r := &Indexed{Unchanged: plan.Unchanged, Removed: plan.Removed, Hop: w.Hop}
	if prune {
		removed, err := w.Prune()
		if r.Removed += removed; err != nil {
			return nil, err
		}
	}
	items := make([]dataset.Item, len(plan.Pending))
	for i, p := range plan.Pending {
		items[i] = p.Item
	}
	failed, err := m.embed(ctx, "indexing", items, m.windows(loader.Sliding(w.Hop)), func(_ dataset.Item, v encoder.Video) error {
		p := plan.Pending[v.Item]
		if p.Replaces {
			r.Updated++
		} else {
			r.Added++
		}
		return w.Add(p, v.Windows)
	})
	if r.Skipped = data.skipped() + failed; errors.Is(err, errNoneRead) && r.Unchanged > 0 {
		return r, nil
	}
	return r, err
}
