// Windows: the views, with no augmentation, that evaluation, embedding and search see.

package loader

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"iter"
	"math"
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
	Reading    Reading
	Starts     Starts // nil is Evenly(DefaultWindows); called once an item, in order, on the caller's goroutine
	FirstFrame bool   // treat each video as its first frame, repeated, for early classification
	Workers    int    // 0 is one for each core
	Most       int    // windows of one video that the caller has memory for; 0 is no limit
	StartStep  int    // a window shows the frames from the last multiple of this, at or before its start; 0 is 1
	// OnProblem hears of a damaged item, or of one that fails (Skipped). Some of an item's windows may be yielded
	// before it fails, but none after. If OnProblem is nil, Windows returns the failure as its error.
	OnProblem func(item int, p dataset.Problem)
}

// A Window is the test view of a video at one time.
type Window struct {
	Item     int     // index among the items
	Start    int     // in ticks
	Ticks    int     // in the whole video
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
	workers := workerCount(o.Workers, slices.Values(items), 2*max(passBytes, o.Clip.ClipBytes()))
	ahead := 2*workers + 1
	files := decoder{literal: o.Reading.Literal, stills: o.Reading.publishesStills(o.Clip)}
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
		size := o.Clip.ClipBytes()
		ring := make([][]byte, buffers)
		next := 0
		for i, item := range items {
			source, windows, err := o.plan(i, item)
			if err != nil {
				problem := &dataset.Problem{Path: item.Path, Reason: dataset.Reason(err), Skipped: true}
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
func (o WindowOptions) plan(index int, item dataset.Item) (augment.Source, []Window, error) {
	c, err := o.clock(item)
	if err != nil {
		return augment.Source{}, nil, err
	}
	source := c.whole()
	if o.FirstFrame {
		source = firstFrame(item.Info)
	}
	choose := o.Starts
	if choose == nil {
		choose = Evenly(DefaultWindows)
	}
	t := Timeline{
		Item:      index,
		LastStart: augment.LastStart(source.Ticks, o.Clip.Frames, o.Clip.Stride),
		Ticks:     source.Ticks,
		ClipTicks: clipTicks(o.Clip),
		clock:     c, setPerSecond: ticksPerSecond(o.Clip), most: cmp.Or(o.Most, math.MaxInt),
	}
	windows, err := t.windows(choose(t))
	return source, windows, err
}

// clock gives true times. It opens only a video whose ticks are uneven in time.
func (o WindowOptions) clock(item dataset.Item) (clock, error) {
	c := clockOf(item.Info, o.Clip, o.Reading.Literal)
	if c.isSteady() {
		return c, nil
	}
	r, err := item.Open()
	if err != nil {
		return c, err
	}
	defer r.Close()
	c.follow(r.Times())
	return c, nil
}

// windows gives one for each distinct start, in order.
func (t Timeline) windows(starts []int) (windows []Window, err error) {
	if len(starts) == 0 {
		return nil, fmt.Errorf("the time asked for is not within its %.2f seconds", t.clock.secondsAfter(t.Ticks-1))
	}
	for _, start := range slices.Sorted(slices.Values(starts)) {
		if start < 0 || start > t.LastStart {
			return nil, fmt.Errorf("a window cannot start at tick %d, only from 0 to %d", start, t.LastStart)
		}
		if len(windows) == 0 || windows[len(windows)-1].Start != start {
			from, to := t.clock.secondsAt(start), t.clock.secondsAfter(min(start+t.ClipTicks, t.Ticks)-1)
			windows = append(windows, Window{Item: t.Item, Start: start, Ticks: t.Ticks, From: from, To: to})
		}
		windows[len(windows)-1].Weight++
	}
	if len(windows) > t.most {
		const advice = "ask for fewer, or a longer hop"
		return nil, fmt.Errorf("it has more than the %d windows whose features fit in memory: %s", t.most, advice)
	}
	return windows, nil
}

func (o WindowOptions) testView(source augment.Source, w Window) target {
	box := o.Reading.box(o.Clip, source)
	start := w.Start - w.Start%max(o.StartStep, 1)
	return target{augment.View{Source: source, Start: start, Stride: o.Clip.Stride, Box: box}, w.Pixels}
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
	info := video.Info{Frames: len(frames), Width: size.X, Height: size.Y}
	source, windows, err := o.plan(0, dataset.Item{Info: info})
	if err != nil {
		return err
	}
	if o.Reading.publishesStills(o.Clip) && isStill(info) {
		return stillWindow(frames[0], o.Clip, windows[0], yield)
	}
	pixels := make([]byte, o.Clip.ClipBytes())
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
