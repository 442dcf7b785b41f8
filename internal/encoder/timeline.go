// Labelling the windows of long videos with a classifier that has learnt from whole clips.

package encoder

import (
	"context"
	"slices"

	"cate/internal/dataset"
	"cate/internal/loader"
)

// pieceTicks bounds how much of a video is in memory at once: pooled stages are far larger than features.
const pieceTicks = 1000

// A piece is the nth of so many equal shares of an item's rows.
type piece struct{ item, nth, of int }

// classifyEvery yields a window every hop seconds, with probabilities in place of its features. They are those of a
// stretch around the window, as long as the videos that the classifier learnt from. A video fails, and yields nothing,
// if any piece of it cannot be read or it has more than most rows.
func (m *Model) classifyEvery(
	ctx context.Context, items []dataset.Item, hop float64, most int, yield func(path string, w Window) error,
) (failed int, err error) {
	o := m.Windows(nil)
	var pieces []piece
	var repeated []dataset.Item
	for i, it := range items {
		count := 1 + min(o.Ticks(it.Info)/pieceTicks, it.Info.Frames)
		for nth := range count {
			pieces, repeated = append(pieces, piece{i, nth, count}), append(repeated, it)
		}
	}
	o.Most = most
	o.Starts = func(t loader.Timeline) []int {
		p, all := pieces[t.Item], slices.Compact(loader.Sliding(hop)(t))
		switch {
		case len(all) <= most:
			return m.startsFor(all[len(all)*p.nth/p.of:len(all)*(p.nth+1)/p.of], t.Ticks)
		case p.nth == 0:
			return all // which the loader refuses
		}
		return m.startsFor(nil, t.Ticks)
	}
	var rows []Window
	item, read, done := -1, 0, 0
	_, err = m.reducing(m.classifyRows).Each(ctx, "embedding", repeated, o, func(it dataset.Item, v Video) error {
		p := pieces[v.Item]
		if p.item != item {
			item, read, rows = p.item, 0, nil
		}
		read, rows = read+1, append(rows, slices.DeleteFunc(v.Windows, onlySurrounds)...)
		if read < p.of {
			return nil
		}
		done++
		for _, w := range rows {
			if err := yield(it.Name, w); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil && done == 0 {
		err = dataset.ErrNoneRead
	}
	return len(items) - done, err
}

func (m *Model) around(start, ticks int) (loader.Stretch, []int) {
	return loader.Around(start, m.Readout.Ticks, ticks, m.Readout.Windows, m.Settings.Clip)
}

// startsFor asks once for each window that surrounds a row, and twice more for the row's own, so that its Weight tells
// it from them. With no rows it asks for one window, since a piece with none would fail.
func (m *Model) startsFor(rows []int, ticks int) (needed []int) {
	if len(rows) == 0 {
		return []int{0}
	}
	for _, start := range rows {
		_, starts := m.around(start, ticks)
		needed = append(needed, starts...)
	}
	slices.Sort(needed)
	return slices.Concat(slices.Compact(needed), rows, rows)
}

func onlySurrounds(w Window) bool { return w.Weight == 1 }

// classifyRows gives a piece's windows: the rows with their probabilities, and the rest with nothing.
func (m *Model) classifyRows(v Video) ([]Window, error) {
	windows := slices.Clone(v.Windows)
	for i, w := range v.Windows {
		windows[i].Features = nil
		if onlySurrounds(w) {
			continue
		}
		stretch, starts := m.around(w.Start, w.Ticks)
		description, err := m.describe(v.At(starts), stretch)
		if err == nil {
			windows[i].Features, err = m.probabilities(description)
		}
		if err != nil {
			return nil, err
		}
	}
	return windows, nil
}

// At gives the video's windows that have these starts.
func (v Video) At(starts []int) []Window {
	windows := make([]Window, len(starts))
	for i, start := range starts {
		k, _ := slices.BinarySearchFunc(v.Windows, start, func(w Window, start int) int { return w.Start - start })
		windows[i] = v.Windows[k]
	}
	return windows
}
