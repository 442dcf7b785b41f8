// This file finds nearest neighbours by cosine similarity, one block of the similarity matrix at a time.

package measure

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sort"

	"cate/internal/engine"
)

// RecallRanks are the numbers of neighbours at which the paper gives recall.
var RecallRanks = [...]int{1, 5, 10, 20, 50}

// Neighbour is a row of the gallery, and its cosine similarity to a query.
type Neighbour struct {
	Index      int
	Similarity float32
}

// Nearest returns each query's k most similar rows of the gallery, or all if there are fewer. The best comes first,
// and a tie goes to the earlier row. A vector of zeros has similarity 0 to everything. Progress counts gallery rows.
func Nearest(
	ctx context.Context, dev *engine.Device, queries, gallery Matrix, k int, progress Progress,
) ([][]Neighbour, error) {
	if err := queries.check(); err != nil {
		return nil, err
	}
	if err := gallery.check(); err != nil {
		return nil, err
	}
	switch {
	case queries.Cols != gallery.Cols:
		return nil, fmt.Errorf("queries have %d features, but the gallery has %d", queries.Cols, gallery.Cols)
	case k < 1:
		return nil, fmt.Errorf("the number of neighbours must be at least 1, not %d", k)
	}
	best := make([][]Neighbour, queries.Rows)
	queries = queries.mapRows(normalise)
	space := newWorkspace(dev)
	defer space.free()
	for firstRow, rows := range gallery.chunks() {
		block, err := space.keep(rows.mapRows(normalise))
		if err != nil {
			return nil, err
		}
		for firstQuery, some := range queries.chunks() {
			similarities, err := space.multiply(ctx, aTimesBTransposed, some, block) // [some.Rows, rows.Rows]
			if err != nil {
				return nil, err
			}
			for q := range some.Rows {
				best[firstQuery+q] = keepBest(best[firstQuery+q], k, similarities.Row(q), firstRow)
			}
		}
		space.drop()
		progress.report(firstRow+rows.Rows, gallery.Rows)
	}
	return best, nil
}

// keepBest merges the similarities of the rows from first onwards into a sorted list of at most k.
func keepBest(best []Neighbour, k int, similarities []float32, first int) []Neighbour {
	for i, similarity := range similarities {
		if len(best) == k {
			if similarity <= best[k-1].Similarity {
				continue
			}
			best = best[:k-1]
		}
		place := sort.Search(len(best), func(j int) bool { return best[j].Similarity < similarity })
		best = slices.Insert(best, place, Neighbour{first + i, similarity})
	}
	return best
}

func normalise(dst, src []float32) {
	squares := 0.0
	for _, v := range src {
		squares += float64(v) * float64(v)
	}
	if squares == 0 {
		return
	}
	gain := 1 / math.Sqrt(squares)
	for j, v := range src {
		dst[j] = float32(float64(v) * gain)
	}
}

// Retrieval is the result of looking up labelled queries in a labelled gallery.
type Retrieval struct {
	// Recall maps each of RecallRanks to the percentage of queries with their own class among that many neighbours.
	Recall map[int]float64
	// Neighbours holds each query's neighbours, up to the largest rank.
	Neighbours [][]Neighbour
}

// Retrieve runs the paper's retrieval benchmark, in which the test split queries the training split.
func Retrieve(
	ctx context.Context, dev *engine.Device,
	queries Matrix, queryLabels []int,
	gallery Matrix, galleryLabels []int,
	progress Progress,
) (Retrieval, error) {
	if len(queryLabels) != queries.Rows || len(galleryLabels) != gallery.Rows {
		return Retrieval{}, errors.New("retrieval needs one label for each vector")
	}
	neighbours, err := Nearest(ctx, dev, queries, gallery, slices.Max(RecallRanks[:]), progress)
	if err != nil {
		return Retrieval{}, err
	}
	result := Retrieval{Recall: map[int]float64{}, Neighbours: neighbours}
	for _, rank := range RecallRanks {
		hits := 0
		for q, list := range neighbours {
			sameClass := func(n Neighbour) bool { return galleryLabels[n.Index] == queryLabels[q] }
			if slices.ContainsFunc(list[:min(rank, len(list))], sameClass) {
				hits++
			}
		}
		result.Recall[rank] = percent(hits, queries.Rows)
	}
	return result, nil
}
