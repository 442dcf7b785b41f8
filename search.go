// Finding the moments in an index that look and move like a query.

package cate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"strings"
	"sync"

	"cate/internal/dataset"
	"cate/internal/disk"
	"cate/internal/index"
	"cate/internal/loader"
	"cate/internal/page"
	"cate/internal/video"
)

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
	To    float64 `json:"end"`
	Score float32 `json:"score"` // 1 is the same as the query, and about 0 is as like it as the index's usual window
}

func (o SearchOptions) check() error {
	switch ext := strings.ToLower(filepath.Ext(o.Page)); {
	case o.Top < 0:
		return errors.New("top cannot be negative")
	case !(o.From >= 0) || o.To != 0 && !(o.To > o.From):
		return fmt.Errorf("a span cannot run from %g to %g seconds", o.From, o.To)
	case o.Page != "" && ext != ".html" && ext != ".htm":
		return fmt.Errorf("the page must end in .html, which %s does not", o.Page)
	}
	return nil
}

// Search finds the moments that are most like the video query, the best first, in the index that [Model.Index]
// left in dir. No two hits overlap. It may run while the index is being written.
func (m *Model) Search(ctx context.Context, dir, query string, o SearchOptions) ([]Hit, error) {
	if err := m.hold(); err != nil {
		return nil, err
	}
	defer m.release()
	if err := o.check(); err != nil {
		return nil, Usage(err)
	}
	if o.Page != "" {
		if err := disk.CheckWritable(o.Page); err != nil {
			return nil, err
		}
	}
	id := sync.OnceValue(m.file.ID)
	go id() // hashing the weights goes on beside reading the query
	r, err := index.Open(dir)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	var starts loader.Starts
	if o.From > 0 || o.To > 0 {
		starts = loader.Within(o.From, cmp.Or(o.To, math.Inf(1)), loader.ClipSeconds(m.file.Settings.Clip)/2)
	}
	v, err := m.embedFile(ctx, query, starts)
	if err := cmp.Or(r.CheckModel(dir, id()), err); err != nil {
		return nil, err
	}
	found, err := r.Search(ctx, v.Mean(), cmp.Or(o.Top, 10))
	if err != nil {
		return nil, err
	}
	hits, warned := make([]Hit, len(found)), map[string]bool{}
	for i, h := range found {
		if hits[i] = (Hit{h.Path, h.From, h.To, h.Score}); h.Stale && !warned[h.Path] {
			m.options.report(Problem{Path: h.Path, Reason: "it has gone or changed since it was indexed"})
			warned[h.Path] = true
		}
	}
	if o.Page != "" {
		err = m.writeHits(ctx, o.Page, page.Moment{File: query, Start: v.Windows[0].From, End: v.Windows[len(v.Windows)-1].To}, hits)
	}
	return hits, err
}

// writeHits writes the page. A moment that cannot be read shows as a blank.
func (m *Model) writeHits(ctx context.Context, path string, query page.Moment, hits []Hit) error {
	shown := page.Search{Query: query, Hits: make([]page.Hit, len(hits))}
	moments := []*page.Moment{&shown.Query}
	for i, h := range hits {
		shown.Hits[i] = page.Hit{Moment: page.Moment{File: h.Path, Start: h.From, End: h.To}, Score: float64(h.Score)}
		moments = append(moments, &shown.Hits[i].Moment)
	}
	err := dataset.Each(ctx, len(moments), m.options.stage("drawing"), func(i int) error {
		moment := moments[i]
		clip, err := thumbnail(dataset.Item{Path: moment.File, Info: video.Info{FPS: m.file.Settings.FPS}}, moment.Start, moment.End)
		if err != nil {
			m.options.report(Problem{Path: moment.File, Reason: "no thumbnail: " + dataset.Reason(err)})
		} else {
			moment.Clip = clip
		}
		moment.File = disk.Nearby(moment.File)
		return nil
	})
	if err != nil {
		return err
	}
	return disk.Write(path, func(w io.Writer) error { return page.WriteSearch(w, shown) })
}
