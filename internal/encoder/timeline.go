// Labelling the windows of long videos with a classifier that has learnt from whole clips.

package encoder

import (
	"context"
	"slices"

	"cate/internal/dataset"
	"cate/internal/loader"
)

// pieceFrames bounds how much of a video is in memory at once: pooled stages are far larger than features.
const pieceFrames = 1000

// describeEvery yields a description for a window every hop seconds. Each is that of a stretch around the window, as
// long as the videos that the classifier learnt from.
func (m *Model) describeEvery(
	ctx context.Context, items []dataset.Item, hop float64, yield func(Embedding) error,
) (failed int, err error) {
	type piece struct{ item, nth, of int }
	var pieces []piece
	var repeated []dataset.Item
	for i, it := range items {
		count := 1 + it.Info.Frames/pieceFrames
		for nth := range count {
			pieces, repeated = append(pieces, piece{i, nth, count}), append(repeated, it)
		}
	}
	around := func(start, ticks int) (loader.Stretch, []int) {
		return loader.Around(start, m.Readout.Ticks, ticks, m.Readout.Windows, m.Settings.Clip)
	}
	// A window that gets a row is asked for twice more, so that its Weight tells it from those that only surround one.
	starts := func(t loader.Timeline) []int {
		p, all := pieces[t.Item], slices.Compact(loader.Sliding(hop)(t))
		rows, needed := all[len(all)*p.nth/p.of:len(all)*(p.nth+1)/p.of], []int{}
		for _, start := range rows {
			_, starts := around(start, t.Ticks)
			needed = append(needed, starts...)
		}
		if len(rows) == 0 {
			needed = all[:1]
		}
		slices.Sort(needed)
		return slices.Concat(slices.Compact(needed), rows, rows)
	}
	read := make([]int, len(items)) // pieces
	_, err = m.Each(ctx, "embedding", repeated, m.Windows(starts), func(it dataset.Item, v Video) error {
		read[pieces[v.Item].item]++
		for _, w := range v.Windows {
			if w.Weight == 1 {
				continue
			}
			stretch, starts := around(w.Start, w.Ticks)
			description, err := m.describe(v.at(starts), stretch)
			if err == nil {
				err = yield(Embedding{Path: it.Name, From: w.From, To: w.To, Features: description})
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	for _, p := range pieces {
		if p.nth == 0 && read[p.item] < p.of {
			failed++
		}
	}
	return failed, err
}

// at gives the video's windows that have these starts.
func (v Video) at(starts []int) []Window {
	windows := make([]Window, len(starts))
	for i, start := range starts {
		k, _ := slices.BinarySearchFunc(v.Windows, start, func(w Window, start int) int { return w.Start - start })
		windows[i] = v.Windows[k]
	}
	return windows
}
