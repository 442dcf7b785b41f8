// Bringing an index up to date with a set of videos.

package index

import (
	"cmp"
	"context"
	"errors"
	"math"
	"path/filepath"

	"cate/internal/dataset"
	"cate/internal/encoder"
	"cate/internal/loader"
	"cate/internal/model"
	"cate/internal/work"
)

// Options say how Update works.
type Options struct {
	Hop   float64 // seconds between the starts of windows; 0 is the index's own, or half a window for a new one
	Prune bool    // also drop other collections' videos whose files no longer exist
}

// Counts are of the videos that Update dealt with, and of what the index holds afterwards.
type Counts struct {
	Added     int `json:"added"`
	Updated   int `json:"updated"`
	Repaired  int `json:"repaired"`
	Unchanged int `json:"unchanged"`
	Removed   int `json:"removed"`
	Skipped   int `json:"skipped"`

	Videos  int     `json:"videos"`
	Windows int     `json:"windows"`
	Hop     float64 `json:"hop"`
}

// Update embeds the set's new, changed and damaged videos into the index in dir, and drops those that have left.
// Other collections in the index stay. When ctx ends, the videos that are done are kept.
func Update(ctx context.Context, m *encoder.Model, set *dataset.Set, dir string, o Options) (*Counts, error) {
	if err := set.CheckUsable(); err != nil {
		return nil, err
	}
	switch {
	case !(o.Hop >= 0) || math.IsInf(o.Hop, 0):
		return nil, work.Usagef("the hop must be a number of seconds, not %g", o.Hop)
	case m.Work.Ranks() > 1:
		return nil, work.Usagef("indexing runs as one process")
	case set.Layout == "dsprites":
		return nil, errors.New("dSprites cannot be indexed, because its pictures are not files")
	}
	stored, _ := load(dir) // OpenWriter says what is wrong with it
	half := max(0.01, math.Round(loader.ClipSeconds(m.Settings.Clip)*50)/100)
	header := Header{
		Model: m.ID(), Width: model.SignatureWidth, Hop: cmp.Or(o.Hop, stored.Hop, half),
		WholeFrames: true, Signatures: true,
	}
	w, err := OpenWriter(dir, header)
	if err != nil {
		return nil, err
	}
	w.sayMended(m.Work)
	counts, err := w.embedChanges(ctx, m, set, o.Prune)
	unsaved := w.Close()
	if err := cmp.Or(unsaved, err); err != nil {
		return nil, err
	}
	if err := w.loss(nil); err != nil { // in other collections
		m.Work.Sayf("warning: %v; or give --prune if they are gone", err)
	}
	counts.Videos, counts.Windows = w.Size()
	return counts, nil
}

func (w *Writer) sayMended(to work.Options) {
	for _, name := range w.passedOver {
		to.Sayf("%s was damaged or absent, and is restored from its copy", filepath.Join(w.dir, name))
	}
	if w.noCatalogue {
		to.Sayf("warning: the catalogue of %s is damaged, so it starts empty: index any other collections again", w.dir)
	}
}

func (w *Writer) embedChanges(ctx context.Context, m *encoder.Model, set *dataset.Set, prune bool) (*Counts, error) {
	lost := map[string]bool{}
	for _, f := range w.Files {
		if f.isLost() {
			lost[w.path(f)] = true
		}
	}
	plan, err := w.Plan(ctx, set.Source(), set.Items, m.Settings.Clip, m.Work.Stage("comparing"))
	if err != nil {
		return nil, err
	}
	c := &Counts{Unchanged: plan.Unchanged, Removed: plan.Removed, Hop: w.Hop}
	if prune {
		pruned, err := w.Prune()
		if err != nil {
			return nil, err
		}
		c.Removed += pruned
	}
	items := make([]dataset.Item, len(plan.Pending))
	for i, p := range plan.Pending {
		items[i] = p.Item
	}
	m = w.reader(m)
	windows := m.Windows(loader.Covering(w.Hop))
	failed, err := m.Each(ctx, "indexing", items, windows, func(_ dataset.Item, v encoder.Video) error {
		p := plan.Pending[v.Item]
		switch {
		case lost[w.path(p.file)]:
			c.Repaired++
		case p.Replaces:
			c.Updated++
		default:
			c.Added++
		}
		return w.Add(p, v.Windows)
	})
	c.Skipped = set.Skipped() + failed
	if errors.Is(err, dataset.ErrNoneRead) && c.Unchanged > 0 { // only the new ones are bad
		return c, nil
	}
	return c, err
}
