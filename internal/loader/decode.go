// From views to pixels, out of files or out of memory.

package loader

import (
	"math"
	"sync"
	"sync/atomic"

	"cate/internal/augment"
	"cate/internal/config"
	"cate/internal/dataset"
	"cate/internal/video"
)

func frameBytes(clip config.Clip) int { return clip.Size * clip.Size * 3 }

// A target is a view and where its pixels go.
type target struct {
	augment.View
	pixels []byte // [T, S, S, 3]
}

func (t target) clip(clip config.Clip) augment.Clip {
	return augment.Clip{Frames: clip.Frames, Size: clip.Size, Pixels: t.pixels}
}

// cut asks for the target's frame i, to be taken from the numbered frame of a video.
func (t target) cut(clip config.Clip, i, frame int) video.Cut {
	return video.Cut{
		Frame: frame,
		Box:   video.Box{X: t.Box.X, Y: t.Box.Y, W: t.Box.W, H: t.Box.H},
		Width: clip.Size, Height: clip.Size,
		RGB: t.pixels[i*frameBytes(clip):][:frameBytes(clip)],
	}
}

// A decoder fills targets from items. Its zero value keeps nothing in memory.
type decoder struct {
	literal bool    // as in a Reading
	stills  bool    // a still image gets its publisher's view
	side    float64 // that large frames are scaled down to; 0 leaves them as they are

	kept map[*dataset.Item]*keptVideo
	free atomic.Int64 // bytes that kept videos may still take
}

type keptVideo struct {
	once   sync.Once
	reader *video.Reader // nil unless it has been kept
}

// maxKeptFrames leaves long recordings on disk: decoding one whole would stall the step that first needs it.
const maxKeptFrames = 3000

// newDecoder keeps the instances' videos decoded, from their first use, if all of them seem to fit in the budget.
func newDecoder(instances []Instance, side float64, budget int64) *decoder {
	d := &decoder{side: side, kept: map[*dataset.Item]*keptVideo{}}
	d.free.Store(budget)
	for _, in := range instances {
		if info := in.Item.Info; d.kept[in.Item] == nil && info.Frames <= maxKeptFrames {
			d.kept[in.Item] = &keptVideo{}
			budget -= int64(float64(info.Frames) * pictureBytes(info) * math.Pow(d.shrinkage(info), 2))
		}
		if budget <= 0 {
			return &decoder{side: side}
		}
	}
	return d
}

// pictureBytes is the size of a decoded frame as 8-bit 4:2:0, the usual format.
func pictureBytes(info video.Info) float64 { return float64(info.Width*info.Height) * 3 / 2 }

// decode fills all the targets in one pass over the item. It returns a problem if the item cannot be read (Skipped),
// or has damage that the scan did not see, and otherwise nil.
func (d *decoder) decode(item *dataset.Item, clip config.Clip, targets []target) *dataset.Problem {
	damage, err := d.read(item, clip, targets)
	switch {
	case err != nil:
		return &dataset.Problem{Path: item.Path, Reason: dataset.Reason(err), Skipped: true}
	case damage != "" && item.Info.Damage == "":
		return &dataset.Problem{Path: item.Path, Reason: damage}
	}
	return nil
}

func failed(p *dataset.Problem) bool { return p != nil && p.Skipped }

// augment is decode for drawn views, whose bytes the pipeline then edits.
func (d *decoder) augment(
	item *dataset.Item, clip config.Clip, p *augment.Pipeline, targets []target,
) *dataset.Problem {
	problem := d.decode(item, clip, targets)
	if !failed(problem) {
		for _, t := range targets {
			p.Edit(t.clip(clip), t.Tau)
		}
	}
	return problem
}

func (d *decoder) read(item *dataset.Item, clip config.Clip, targets []target) (damage string, err error) {
	r, kept, err := d.open(item)
	if err != nil {
		return "", err
	}
	if !kept {
		defer r.Close()
	}
	if d.stills && isStill(item.Info) { // which has one window
		err = readStill(r, clip, targets[0].pixels)
		return r.Info().Damage, err
	}
	c := clockOf(item.Info, clip, d.literal)
	c.follow(r.Times())
	cuts := make([]video.Cut, 0, len(targets)*clip.Frames)
	for _, t := range targets {
		for i := range clip.Frames {
			cuts = append(cuts, t.cut(clip, i, c.frameAt(tickOf(t.View, i))))
		}
	}
	err = r.Read(cuts)
	return r.Info().Damage, err
}

// open returns a reader, which the caller closes unless it is kept.
func (d *decoder) open(item *dataset.Item) (r *video.Reader, kept bool, err error) {
	if entry := d.kept[item]; entry != nil {
		entry.once.Do(func() { entry.reader = d.keep(item) })
		if entry.reader != nil {
			return entry.reader, true, nil
		}
	}
	r, err = d.openFile(item)
	return r, false, err
}

func (d *decoder) openFile(item *dataset.Item) (*video.Reader, error) {
	r, err := item.Open()
	if factor := d.shrinkage(item.Info); err == nil && factor < 1 {
		r.Shrink(factor)
	}
	return r, err
}

// keep decodes a whole video into memory. It returns nil if the video does not fit or cannot be read; the video is
// then read from its file, and any fault is reported there. A damaged video is not kept either: how the decoder
// conceals damage depends on where it starts, and the cache must change no pixel.
func (d *decoder) keep(item *dataset.Item) *video.Reader {
	r, err := d.openFile(item)
	if err != nil {
		return nil
	}
	size := r.KeepSize()
	if d.free.Add(-size) >= 0 {
		if taken, err := r.Keep(); err == nil && r.Info().Damage == "" {
			d.free.Add(size - taken)
			return r
		}
	}
	d.free.Add(size)
	r.Close()
	return nil
}

// close frees the kept videos.
func (d *decoder) close() {
	for _, entry := range d.kept {
		if entry.reader != nil {
			entry.reader.Close()
		}
	}
}
