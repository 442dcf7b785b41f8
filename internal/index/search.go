// Exact search: every row is compared with the query, on all cores, straight from the page cache.

package index

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"slices"
	"sync"

	"gonum.org/v1/gonum/blas/blas32"

	"cate/internal/disk"
	"cate/internal/work"
)

// nearCentre is the squared distance from the centre below which a row is centred before it is scored.
// The shortcut that scores other rows would lose too much to float32's rounding.
const nearCentre = 1e-3

// Reader is an index as it was when it was opened, whatever a writer does afterwards.
type Reader struct {
	index
	rows []byte // the vectors file, mapped
}

// A Hit is a span of windows that scores higher than all those it overlaps or touches.
type Hit struct {
	Path     string // absolute
	From, To float64
	Score    float32
	Stale    bool // the file has gone, or changed in size, since it was indexed
}

// Open opens an index for searching.
func Open(dir string) (*Reader, error) {
	r, err := open(dir)
	if errors.Is(err, disk.ErrDamaged) { // a writer may have compacted between our two reads
		return open(dir)
	}
	return r, err
}

func open(dir string) (*Reader, error) {
	x, err := load(dir)
	switch {
	case err != nil:
		return nil, err
	case x.noCatalogue:
		return nil, fmt.Errorf("%s is %w in its catalogue: run `cate index` to build it again", dir, disk.ErrDamaged)
	case len(x.Files) == 0:
		return nil, fmt.Errorf("%s holds no videos yet: run `cate index`", dir)
	}
	vectors, err := os.Open(x.vectorsPath(x.Generation))
	if errors.Is(err, fs.ErrNotExist) {
		x.cutTo(0)
		return nil, x.loss(nil)
	} else if err != nil {
		return nil, err
	}
	defer vectors.Close()
	rows, err := x.mapRows(vectors)
	if err != nil {
		return nil, err
	}
	if err := x.loss(nil); err != nil {
		unmap(rows)
		return nil, err
	}
	return &Reader{x, rows}, nil
}

// Close unmaps the rows.
func (r *Reader) Close() { unmap(r.rows) }

// Search gives at most top hits, the best first. It refuses if any row that counts is damaged.
func (r *Reader) Search(ctx context.Context, query Sequence, top int) ([]Hit, error) {
	if top < 1 {
		return nil, work.Usagef("a search must ask for at least one hit, not %d", top)
	}
	cosines, times, err := r.score(ctx, query.Windows)
	if err != nil {
		return nil, err
	}
	scores, count := make([]float32, r.Rows), len(query.Windows)
	for _, f := range r.Files {
		query.follow(cosines[f.First*count:], times[f.First:], scores[f.First:][:f.Rows])
	}
	type peak struct{ file, row int }
	var best []peak
	better := func(a, b peak) int { return cmp.Or(cmp.Compare(scores[b.row], scores[a.row]), a.row-b.row) }
	for i, f := range r.Files {
		for k := range f.Rows {
			p := peak{i, f.First + k}
			amongBest := len(best) < top || better(p, best[top-1]) < 0
			if amongBest && isPeak(scores[f.First:][:f.Rows], times[f.First:], k) {
				at, _ := slices.BinarySearchFunc(best, p, better)
				best = slices.Insert(best, at, p)[:min(len(best)+1, top)]
			}
		}
	}
	hits := make([]Hit, len(best))
	for i, p := range best {
		f := r.Files[p.file]
		now, err := stampOf(r.path(f))
		hits[i] = Hit{
			Path:  r.path(f),
			From:  times[p.row][0],
			To:    times[p.row][1],
			Score: scores[p.row],
			Stale: err != nil || now.Size != f.Stamp.Size,
		}
	}
	return hits, nil
}

// isPeak reports whether window k of a video beats its neighbours in time. The earliest of equals wins.
func isPeak(scores []float32, times [][2]float64, k int) bool {
	for i := k - 1; i >= 0 && times[i][1] >= times[k][0]; i-- {
		if scores[i] >= scores[k] {
			return false
		}
	}
	for i := k + 1; i < len(scores) && times[i][0] <= times[k][1]; i++ {
		if scores[i] > scores[k] {
			return false
		}
	}
	return true
}

// score gives each row's times, and the cosines [rows][queries] between it and the queries as seen from the index's
// centre. Features come out of a ReLU, so from the origin they all point much the same way.
func (r *Reader) score(ctx context.Context, queries [][]float32) (cosines []float32, times [][2]float64, err error) {
	type centred struct {
		blas32.Vector
		qq, qc float32
	}
	centre, qs := vector(r.centre()), make([]centred, len(queries))
	for k, query := range queries {
		q := vector(make([]float32, r.Width))
		if err := setUnit(q.Data, query); err != nil {
			return nil, nil, err
		}
		blas32.Axpy(-1, centre, q)
		qs[k] = centred{q, blas32.Dot(q, q), blas32.Dot(q, centre)}
	}
	cc := blas32.Dot(centre, centre)
	cosines, times = make([]float32, r.Rows*len(qs)), make([][2]float64, r.Rows)
	spare := sync.Pool{New: func() any { return new(vector(make([]float32, r.Width))) }}
	bad, err := r.checkRows(ctx, r.rows, func(i int, window row) {
		times[i] = *window.times()
		// The products q·x and x·x as they would be with x centred, worked out from x's length of 1.
		x, offset := vector(window.features()), float32(1)
		xx := 1 - 2*blas32.Dot(centre, x) + cc
		if xx < nearCentre {
			near := spare.Get().(*blas32.Vector)
			defer spare.Put(near)
			blas32.Copy(x, *near)
			blas32.Axpy(-1, centre, *near)
			x, xx, offset = *near, blas32.Dot(*near, *near), 0
		}
		for k, q := range qs {
			if lengths := math.Sqrt(float64(q.qq) * float64(xx)); lengths > 0 {
				cosines[i*len(qs)+k] = min(1, max(-1, (blas32.Dot(q.Vector, x)-offset*q.qc)/float32(lengths)))
			}
		}
	})
	if err != nil {
		return nil, nil, err
	}
	return cosines, times, r.loss(bad)
}

// centre is the mean of the windows and the origin. Counting the origin keeps the centre from falling on a row when
// the index is tiny.
func (r *Reader) centre() []float32 {
	_, windows := r.Size()
	centre := make([]float32, r.Width)
	for i, sum := range r.Sum {
		centre[i] = float32(sum / float64(windows+1))
	}
	return centre
}
