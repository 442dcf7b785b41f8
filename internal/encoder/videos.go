// Taking the windows of many videos through the encoder in full batches, on one process or several.

package encoder

import (
	"context"
	"slices"

	"cate/internal/dataset"
	"cate/internal/engine"
	"cate/internal/loader"
	"cate/internal/model"
)

// Window is the features of one stretch of a video.
type Window struct {
	Start    int     // in ticks
	Ticks    int     // in the whole video
	From, To float64 // in seconds
	Weight   int     // how many times it was asked for
	Features []float32
}

// Video is all the windows of one item, in the order of their starts. One that could not be read has none.
type Video struct {
	Item     int
	Windows  []Window
	Problems []dataset.Problem
}

// Mean is the features of the whole video.
func (v Video) Mean() []float32 {
	mean, total := make([]float32, len(v.Windows[0].Features)), 0
	for _, w := range v.Windows {
		total += w.Weight
	}
	for _, w := range v.Windows {
		for i, x := range w.Features {
			mean[i] += x * float32(w.Weight) / float32(total)
		}
	}
	return mean
}

// reducing is the same open model, in which the process that reads a video replaces its windows with what reduce
// gives, at least one. Only those are kept and sent to the other processes.
func (m *Model) reducing(reduce func(Video) ([]Window, error)) *Model {
	other := *m
	other.reduce = reduce
	return &other
}

// round is how many items each process embeds before they exchange their results. MPI exchanges under 2 GiB at once.
func (m *Model) round() int {
	const most, rowBytes = 256, 256 << 20
	return min(most, max(1, rowBytes/(4*m.RowWidth()*m.Device.World.Size())))
}

// embedTogether yields every item in order, on every process, though each decodes and encodes only its share.
func (m *Model) embedTogether(
	ctx context.Context, items []dataset.Item, o loader.WindowOptions, yield func(Video) error,
) error {
	world := m.Device.World
	rank, ranks, round := world.Rank(), world.Size(), m.round()
	if ranks == 1 {
		return m.embedAlone(ctx, items, 0, o, yield)
	}
	for first := 0; first < len(items); first += round * ranks {
		count := min(round*ranks, len(items)-first)
		from, to := first+count*rank/ranks, first+count*(rank+1)/ranks
		var mine []Video
		err := m.embedAlone(ctx, items[from:to], from, o, func(v Video) error {
			mine = append(mine, v)
			return nil
		})
		if err := engine.Together(world, err); err != nil {
			return err
		}
		all, err := engine.Gather(world, mine)
		if err != nil {
			return err
		}
		for _, v := range slices.Concat(all...) {
			if err := yield(v); err != nil {
				return err
			}
		}
	}
	return nil
}

// embedAlone embeds items on this process, and numbers them from first. Problems come with their video.
func (m *Model) embedAlone(
	ctx context.Context, items []dataset.Item, first int, o loader.WindowOptions, yield func(Video) error,
) error {
	b := m.newBatcher(first, func(v Video) (err error) {
		if m.reduce != nil && len(v.Windows) > 0 {
			v.Windows, err = m.reduce(v)
		}
		if err != nil {
			return err
		}
		return yield(v)
	})
	if starts := o.Starts; starts != nil {
		o.Starts = func(t loader.Timeline) []int {
			t.Item += first
			return starts(t)
		}
	}
	o.OnProblem = func(item int, p dataset.Problem) {
		v := b.video(first + item)
		v.Problems = append(v.Problems, p)
	}
	err := loader.Windows(ctx, items, o, func(w loader.Window) error {
		w.Item += first
		return b.add(w)
	})
	if err != nil {
		return err
	}
	return b.flush(first + len(items))
}

// batcher fills the encoder's batches across videos, and hands over each video when all its windows are encoded.
type batcher struct {
	encoder *model.FrozenEncoder
	yield   func(Video) error
	pixels  []byte
	waiting []loader.Window // whose pixels those are
	videos  map[int]*Video  // not yet handed over
	next    int             // the first of them
}

func (m *Model) newBatcher(first int, yield func(Video) error) *batcher {
	return &batcher{encoder: m.Frozen, yield: yield, videos: map[int]*Video{}, next: first}
}

func (b *batcher) video(item int) *Video {
	if b.videos[item] == nil {
		b.videos[item] = &Video{Item: item}
	}
	return b.videos[item]
}

func (b *batcher) add(w loader.Window) error {
	b.pixels = append(b.pixels, w.Pixels...)
	b.waiting = append(b.waiting, w)
	if len(b.waiting) < b.encoder.Batch {
		return nil
	}
	return b.flush(w.Item)
}

// flush encodes what is waiting, and hands over the items before end.
func (b *batcher) flush(end int) error {
	features, err := b.encoder.Features(b.pixels)
	if err != nil {
		return err
	}
	for i, w := range b.waiting {
		v, width := b.video(w.Item), len(features)/len(b.waiting)
		own := slices.Clip(features[i*width:][:width])
		v.Windows = append(v.Windows, Window{
			Start: w.Start, Ticks: w.Ticks, From: w.From, To: w.To, Weight: w.Weight, Features: own,
		})
	}
	b.pixels, b.waiting = b.pixels[:0], b.waiting[:0]
	for ; b.next < end; b.next++ {
		v := b.video(b.next)
		if slices.ContainsFunc(v.Problems, func(p dataset.Problem) bool { return p.Skipped }) {
			v.Windows = nil
		}
		delete(b.videos, b.next)
		if err := b.yield(*v); err != nil {
			return err
		}
	}
	return nil
}
