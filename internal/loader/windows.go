// Windows: the undistorted views that evaluation, embedding and search see.

package loader

import (
	"context"
	"errors"
	"fmt"
	"image"
	"iter"
	"reflect"
	"slices"

	"cate/internal/augment"
	"cate/internal/config"
	"cate/internal/dataset"
	"cate/internal/video"
)

// WindowOptions say which windows to take.
type WindowOptions struct {
	Clip       config.Clip
	Starts     Starts // nil is Evenly(DefaultWindows); called once an item, in order, on the caller's goroutine
	FirstFrame bool   // treat each video as its first frame, repeated, for early classification
	Workers    int    // 0 is one for each core
	// OnProblem hears of a damaged item, or of one that fails (Skipped). Some of an item's windows may be yielded
	// before it fails, but none after. If OnProblem is nil, Windows returns the failure as its error.
	OnProblem func(item int, p dataset.Problem)
}

// A Window is the test view of a video at one time.
type Window struct {
	Item     int     // index among the items
	Start    int     // in ticks
	From, To float64 // in seconds
	Weight   int     // how many times Starts named it
	Pixels   []byte  // [T, S, S, 3], valid until yield returns
}

// passBytes bounds the pixels of one decoding pass. A video with more windows takes several passes, each over its own
// stretch, so a long one uses every worker and no more memory.
const passBytes = 24 << 20

// A pass is the job of decoding consecutive windows of one item.
type pass struct {
	item    int
	windows []Window
	targets []target
	problem *dataset.Problem
}

// Windows yields the items' windows by item and then by start, decoding ahead in parallel.
// It stops at yield's first error, and returns it.
func Windows(ctx context.Context, items []dataset.Item, o WindowOptions, yield func(Window) error) error {
	workers := workerCount(o.Workers)
	ahead := 2*workers + 1
	var files decoder
	work := func(p *pass) {
		if p.problem == nil {
			p.problem = files.decode(&items[p.item], o.Clip, p.targets)
		}
	}
	lost, damaged := -1, -1 // the last item that was reported as failed, and the last reported as damaged
	for p, err := range inOrder(ctx, o.passes(items, ahead), workers, ahead, work) {
		switch {
		case err != nil:
			return err
		case p.item == lost:
			continue
		case p.problem == nil:
		case p.problem.Skipped && o.OnProblem == nil:
			return fmt.Errorf("%s: %s", p.problem.Path, p.problem.Reason)
		case p.problem.Skipped:
			lost = p.item
			o.OnProblem(p.item, *p.problem)
			continue
		case p.item != damaged && o.OnProblem != nil:
			damaged = p.item
			o.OnProblem(p.item, *p.problem)
		}
		for _, w := range p.windows {
			if err := yield(w); err != nil {
				return err
			}
		}
	}
	return nil
}

// passes lists the work. The passes take their pixels' memory in turn from a ring of the given number of buffers.
func (o WindowOptions) passes(items []dataset.Item, buffers int) iter.Seq[*pass] {
	return func(yield func(*pass) bool) {
		size := clipBytes(o.Clip)
		ring := make([][]byte, buffers)
		next := 0
		for i, item := range items {
			source, windows, err := o.plan(i, item.Info)
			if err != nil {
				problem := &dataset.Problem{Path: item.Path, Reason: err.Error(), Skipped: true}
				if !yield(&pass{item: i, problem: problem}) {
					return
				}
				continue
			}
			for part := range slices.Chunk(windows, max(1, passBytes/size)) {
				ring[next] = slices.Grow(ring[next], len(part)*size)
				p := &pass{item: i, windows: part}
				for k := range part {
					part[k].Pixels = ring[next][k*size : (k+1)*size]
					p.targets = append(p.targets, o.testView(source, part[k]))
				}
				next = (next + 1) % buffers
				if !yield(p) {
					return
				}
			}
		}
	}
}

// plan lists a video's distinct windows in order, without pixels.
func (o WindowOptions) plan(item int, info video.Info) (augment.Source, []Window, error) {
	source := whole(info, o.Clip)
	if o.FirstFrame {
		source = firstFrame(info)
	}
	choose := o.Starts
	if choose == nil {
		choose = Evenly(DefaultWindows)
	}
	t := Timeline{
		Item:      item,
		LastStart: augment.LastStart(source.Ticks, o.Clip.Frames, o.Clip.Stride),
		Ticks:     source.Ticks,
		ClipTicks: clipTicks(o.Clip),
		PerSecond: ticksPerSecond(o.Clip),
	}
	var windows []Window
	for _, start := range slices.Sorted(slices.Values(choose(t))) {
		if start < 0 || start > t.LastStart {
			return source, nil, fmt.Errorf("a window cannot start at tick %d, only from 0 to %d", start, t.LastStart)
		}
		if len(windows) == 0 || windows[len(windows)-1].Start != start {
			from, to := float64(start)/t.PerSecond, float64(min(start+t.ClipTicks, t.Ticks))/t.PerSecond
			windows = append(windows, Window{Item: item, Start: start, From: from, To: to})
		}
		windows[len(windows)-1].Weight++
	}
	if len(windows) == 0 {
		seconds := float64(t.Ticks) / t.PerSecond
		return source, nil, fmt.Errorf("the time asked for is not within its %.2f seconds", seconds)
	}
	return source, windows, nil
}

func (o WindowOptions) testView(source augment.Source, w Window) target {
	box := augment.TestBox(o.Clip.Aspect, source.Width, source.Height)
	return target{augment.View{Source: source, Start: w.Start, Stride: o.Clip.Stride, Box: box}, w.Pixels}
}

// frameSize is the size that all the frames must have.
func frameSize(frames []image.Image) (size image.Point, err error) {
	if len(frames) == 0 {
		return size, errors.New("a video needs at least one frame")
	}
	for i, frame := range frames {
		if v := reflect.ValueOf(frame); frame == nil || v.Kind() == reflect.Pointer && v.IsNil() {
			return size, fmt.Errorf("frame %d is nil", i)
		}
		switch s := frame.Bounds().Size(); {
		case frame.Bounds().Empty():
			return size, fmt.Errorf("frame %d is empty", i)
		case i == 0:
			size = s
		case s != size:
			return size, fmt.Errorf("frame %d is %d×%d, but frame 0 is %d×%d", i, s.X, s.Y, size.X, size.Y)
		}
	}
	return size, nil
}

// FrameWindows is Windows for one video that is held in memory, a frame for each tick.
func FrameWindows(frames []image.Image, o WindowOptions, yield func(Window) error) error {
	size, err := frameSize(frames)
	if err != nil {
		return err
	}
	source, windows, err := o.plan(0, video.Info{Frames: len(frames), Width: size.X, Height: size.Y})
	if err != nil {
		return err
	}
	pixels := make([]byte, clipBytes(o.Clip))
	for _, w := range windows {
		w.Pixels = pixels
		t := o.testView(source, w)
		for i := range o.Clip.Frames {
			tick := tickOf(t.View, i)
			still, err := video.Still(frames[tick])
			if err == nil {
				err = still.Read([]video.Cut{t.cut(o.Clip, i, 0)})
			}
			if err != nil {
				return fmt.Errorf("frame %d: %w", tick, err)
			}
		}
		if err := yield(w); err != nil {
			return err
		}
	}
	return nil
}
