// The features of a file, of frames in memory, or of each video of a set.

package encoder

import (
	"cmp"
	"context"
	"fmt"
	"image"

	"cate/internal/dataset"
	"cate/internal/engine"
	"cate/internal/loader"
	"cate/internal/model"
	"cate/internal/video"
	"cate/internal/work"
)

// EmbedFile embeds the windows of one video, image or folder of frames. Without starts, they are evenly spaced.
func (m *Model) EmbedFile(ctx context.Context, path string, starts loader.Starts) (Video, error) {
	info, err := video.Probe(path)
	if err != nil {
		return Video{}, err
	}
	if info.Damage != "" {
		m.Work.Say(dataset.Problem{Path: path, Reason: info.Damage}.Notice())
	}
	var embedded Video
	items := []dataset.Item{{Path: path, Name: path, Label: dataset.NoLabel, Info: info}}
	err = m.embedAlone(ctx, items, 0, m.Windows(starts), func(v Video) error {
		if len(v.Windows) == 0 {
			return fmt.Errorf("%s: %s", path, v.Problems[len(v.Problems)-1].Reason)
		}
		for _, p := range v.Problems {
			m.Work.Say(p.Notice())
		}
		embedded = v
		return nil
	})
	return embedded, err
}

// EmbedFrames embeds one video that is in memory.
func (m *Model) EmbedFrames(frames []image.Image) (Video, error) {
	var embedded Video
	b := m.newBatcher(0, func(v Video) error {
		embedded = v
		return nil
	})
	if err := loader.FrameWindows(frames, m.Windows(nil), b.add); err != nil {
		return Video{}, err
	}
	err := b.flush(1)
	return embedded, err
}

// EmbedOptions say which rows Embed gives.
type EmbedOptions struct {
	Windows int     // evenly spaced, and averaged into one row for each video; 0 is eight
	Hop     float64 // if not 0, give a row for each window instead, one starting every Hop seconds
}

// mostAveraged is far more windows than it takes to see all of a video.
const mostAveraged = 100_000

// Check returns a usage error if an option is out of range.
func (o EmbedOptions) Check() error {
	switch {
	case o.Windows < 0 || !(o.Hop >= 0):
		return work.Usagef("windows and hop cannot be negative")
	case o.Windows > mostAveraged:
		return work.Usagef("windows must be at most %d, not %d", mostAveraged, o.Windows)
	}
	return nil
}

// Embedding is the features of a video, or of one window.
type Embedding struct {
	Path, Label string  // as the set names them
	From, To    float64 // seconds
	Features    []float32
}

// Embed yields embeddings in the set's order. It leaves out videos that cannot be read, and counts them.
func (m *Model) Embed(
	ctx context.Context, set *dataset.Set, o EmbedOptions, yield func(Embedding) error,
) (skipped int, err error) {
	if err := set.CheckUsable(); err != nil {
		return 0, err
	}
	if err := o.Check(); err != nil {
		return 0, err
	}
	if yield == nil {
		return 0, work.Usagef("there is no function to yield embeddings to")
	}
	starts := loader.Sliding(o.Hop)
	if o.Hop == 0 {
		m, starts = m.summing(), loader.Evenly(cmp.Or(o.Windows, loader.DefaultWindows))
	}
	failed, err := m.Each(ctx, "embedding", set.Items, m.Windows(starts), func(it dataset.Item, v Video) error {
		if o.Hop == 0 {
			v.Windows[0].To = it.Info.Seconds
		}
		for _, w := range v.Windows {
			row := Embedding{Path: it.Name, Label: set.ClassOf(it), From: w.From, To: w.To, Features: w.Features}
			if err := yield(row); err != nil {
				return err
			}
		}
		return nil
	})
	return set.Skipped() + failed, err
}

// Windows are the options that cut this model's clips at the given starts.
func (m *Model) Windows(starts loader.Starts) loader.WindowOptions {
	return loader.WindowOptions{
		Clip: m.Settings.Clip, Reading: m.reading, Starts: starts, Workers: m.Work.Workers, Most: m.mostWindows(),
		StartStep: m.Settings.StartStep(),
	}
}

// mostWindows is how many windows of one video there is memory for. Their features are held together, whoever gets
// them makes a copy, and Go's collector lets garbage grow to as much again.
func (m *Model) mostWindows() int {
	const share, bookkeeping = 6, 256 // bytes for each window
	width := max(m.Width(), model.SignatureWidth, m.Frozen.Grids.PerClip())
	return int(engine.HostMemory() / share / int64(4*width+bookkeeping))
}

// Each yields the items that could be read, in order and on every process. It tells the caller of its progress and of
// problems, and counts the items that failed. If all of them did, the error is dataset.ErrNoneRead.
func (m *Model) Each(
	ctx context.Context, stage string, items []dataset.Item, o loader.WindowOptions,
	yield func(dataset.Item, Video) error,
) (failed int, err error) {
	progress := m.Work.Stage(stage)
	progress(0, len(items))
	var said dataset.Problem // the pieces of a long video are items, and often have the same problem
	err = m.embedTogether(ctx, items, o, func(v Video) error {
		for _, p := range v.Problems {
			if p != said {
				m.Work.Say(p.Notice())
			}
			said = p
			if p.Skipped {
				failed++
			}
		}
		progress(v.Item+1, len(items))
		if len(v.Windows) == 0 {
			return nil
		}
		return yield(items[v.Item], v)
	})
	if err == nil && failed > 0 && failed == len(items) {
		err = dataset.ErrNoneRead
	}
	return failed, err
}
