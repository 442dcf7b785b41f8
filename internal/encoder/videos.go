// Package encoder runs a frozen encoder over the windows of many videos, on one process or several.
package encoder

import (
	"bytes"
	"context"
	"encoding/gob"
	"image"
	"slices"

	"cate/internal/dataset"
	"cate/internal/engine"
	"cate/internal/loader"
	"cate/internal/model"
)

// Window is the features of one stretch of a video.
type Window struct {
	Start    int     // in ticks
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

// round is how many items each process embeds before they exchange their results.
const round = 256

// Videos yields every item in order, on every process, though each decodes and encodes only its share.
// o.OnProblem is not used: problems come with their video.
func Videos(ctx context.Context, e *model.FrozenEncoder, world engine.World, items []dataset.Item, o loader.WindowOptions, yield func(Video) error) error {
	if world.Size() == 1 {
		return share(ctx, e, items, 0, o, yield)
	}
	for first := 0; first < len(items); first += round * world.Size() {
		count := min(round*world.Size(), len(items)-first)
		from, to := first+count*world.Rank()/world.Size(), first+count*(world.Rank()+1)/world.Size()
		var mine []Video
		err := share(ctx, e, items[from:to], from, o, func(v Video) error {
			mine = append(mine, v)
			return nil
		})
		if err := engine.Together(world, err); err != nil {
			return err
		}
		all, err := exchange(world, mine)
		for i := 0; i < len(all) && err == nil; i++ {
			err = yield(all[i])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func exchange(world engine.World, mine []Video) (all []Video, err error) {
	var message bytes.Buffer
	if err := gob.NewEncoder(&message).Encode(mine); err != nil {
		return nil, err
	}
	messages, err := world.Exchange(message.Bytes())
	for i := 0; i < len(messages) && err == nil; i++ {
		var theirs []Video
		err = gob.NewDecoder(bytes.NewReader(messages[i])).Decode(&theirs)
		all = append(all, theirs...)
	}
	return all, err
}

// share embeds items, of which the first has the given number.
func share(ctx context.Context, e *model.FrozenEncoder, items []dataset.Item, first int, o loader.WindowOptions, yield func(Video) error) error {
	b := batcher{encoder: e, next: first, videos: map[int]*Video{}, yield: yield}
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

// Frames embeds one video that is in memory.
func Frames(e *model.FrozenEncoder, frames []image.Image, o loader.WindowOptions) (v Video, err error) {
	b := batcher{encoder: e, videos: map[int]*Video{}, yield: func(done Video) error {
		v = done
		return nil
	}}
	if err := loader.FrameWindows(frames, o, b.add); err != nil {
		return v, err
	}
	err = b.flush(1)
	return v, err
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

func (b *batcher) video(item int) *Video {
	if b.videos[item] == nil {
		b.videos[item] = &Video{Item: item}
	}
	return b.videos[item]
}

func (b *batcher) add(w loader.Window) error {
	b.pixels, b.waiting = append(b.pixels, w.Pixels...), append(b.waiting, w)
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
		v.Windows = append(v.Windows, Window{w.Start, w.From, w.To, w.Weight, features[i*width : (i+1)*width : (i+1)*width]})
	}
	b.pixels, b.waiting = b.pixels[:0], b.waiting[:0]
	for ; b.next < end && err == nil; b.next++ {
		v := b.video(b.next)
		if slices.ContainsFunc(v.Problems, func(p dataset.Problem) bool { return p.Skipped }) {
			v.Windows = nil
		}
		delete(b.videos, b.next)
		err = b.yield(*v)
	}
	return err
}
