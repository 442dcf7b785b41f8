// Searching an index by a video, and the page of its hits.

package index

import (
	"cmp"
	"context"
	"io"
	"path/filepath"
	"sync"

	"cate/internal/dataset"
	"cate/internal/disk"
	"cate/internal/encoder"
	"cate/internal/page"
	"cate/internal/video"
	"cate/internal/work"
)

const defaultTop = 10

// Query says what Find looks for in a video. The zero value gives ten moments for the whole of it.
type Query struct {
	From, To float64 // in seconds; a To of 0 is the video's end
	Top      int     // moments at most; 0 is ten
	Page     string  // if set, an .html file to write, with moving thumbnails of the query and the moments
}

// Moment is a stretch of an indexed video that is like the query.
type Moment struct {
	Path  string  `json:"path"`  // absolute
	From  float64 `json:"start"` // seconds
	To    float64 `json:"end"`
	Score float32 `json:"score"`
}

func (q Query) page(w work.Options) disk.Output {
	return disk.Output{Path: q.Page, Kind: "search", Force: w.Force}
}

func (q Query) check(w work.Options) error {
	switch {
	case q.Top < 0:
		return work.Usagef("top cannot be negative")
	case !(q.From >= 0) || q.To != 0 && !(q.To > q.From):
		return work.Usagef("a span cannot run from %g to %g seconds", q.From, q.To)
	case q.Page == "":
		return nil
	case !q.page(w).Suits(".html", ".htm"):
		return work.Usagef("the page must end in .html, which %s does not", q.Page)
	}
	return q.page(w).Check()
}

// Find gives the moments of the index in dir that are most like the video at path, the best first.
func Find(ctx context.Context, m *encoder.Model, dir, path string, q Query) ([]Moment, error) {
	if err := q.check(m.Work); err != nil {
		return nil, err
	}
	id := sync.OnceValue(m.ID)
	go id() // hashing the weights goes on beside reading the query
	r, err := Open(dir)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	for _, name := range r.passedOver {
		m.Work.Sayf("warning: %s is damaged or absent, so its copy is used: `cate index` restores it",
			filepath.Join(dir, name))
	}
	times, sequence, unread := r.embedQuery(ctx, m, path, q)
	if err := r.CheckModel(dir, id()); err != nil {
		return nil, err
	}
	if unread != nil {
		return nil, unread
	}
	hits, err := r.Search(ctx, sequence, cmp.Or(q.Top, defaultTop))
	if err != nil {
		return nil, err
	}
	moments, warned := make([]Moment, len(hits)), map[string]bool{}
	for i, h := range hits {
		moments[i] = Moment{Path: h.Path, From: h.From, To: h.To, Score: h.Score}
		if h.Stale && !warned[h.Path] {
			m.Work.Say(dataset.Problem{Path: h.Path, Reason: "it has gone or changed since it was indexed"}.Notice())
			warned[h.Path] = true
		}
	}
	if q.Page != "" {
		span := page.Moment{File: path, Start: times[0], End: times[1]}
		err = writeMoments(ctx, m, q.page(m.Work), span, moments)
	}
	return moments, err
}

// writeMoments writes the page. A moment that cannot be read shows as a blank.
func writeMoments(ctx context.Context, m *encoder.Model, file disk.Output, query page.Moment, found []Moment) error {
	search := page.Search{Query: query, Hits: make([]page.Hit, len(found))}
	shown := []*page.Moment{&search.Query}
	for i, f := range found {
		search.Hits[i] = page.Hit{Moment: page.Moment{File: f.Path, Start: f.From, End: f.To}, Score: float64(f.Score)}
		shown = append(shown, &search.Hits[i].Moment)
	}
	err := work.Each(ctx, len(shown), m.Work.Stage("drawing"), func(i int) error {
		moment := shown[i]
		item := dataset.Item{Path: moment.File, Info: video.Info{FPS: m.Settings.FPS}}
		if clip, err := page.Thumbnail(item, moment.Start, moment.End); err != nil {
			m.Work.Say(dataset.Problem{Path: moment.File, Reason: "no thumbnail: " + dataset.Reason(err)}.Notice())
		} else {
			moment.Clip = clip
		}
		moment.File = dataset.Legible(disk.Nearby(moment.File))
		return nil
	})
	if err != nil {
		return err
	}
	return file.Write(func(w io.Writer) error { return page.WriteSearch(w, search) })
}
