// Package loader turns items into views, and views into batches for training or windows for evaluation.
//
// Every draw is a function of the seed, the step and the slot in the global batch, so a run's input does not depend on
// workers, ranks, restarts or the cache.
package loader

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"sync"

	"cate/internal/augment"
	"cate/internal/config"
	"cate/internal/dataset"
)

// Options say how batches are made, and which share of each this process takes.
type Options struct {
	Settings     config.Settings
	Pipeline     *augment.Pipeline
	Views        int // of each video: 2 or more for pretraining, 1 for supervised training
	Anchors      int // the views that differences in τ are taken from; 0 is augment.Anchors(Views)
	MicroBatches int // 0 is 1
	Rank, Ranks  int // 0 ranks is 1
	Workers      int // 0 is one for each core
	// CacheBytes is the memory in which a set that fits is kept decoded, for as long as one call of Batches lasts.
	CacheBytes int64
	// FullSize cuts views from large frames as they are, without scaling those down first.
	FullSize bool
	// Store, if not nil, gives the views in place of the videos.
	Store Store
	// OnProblem hears once of each file that fails or turns out damaged, on the goroutine that takes the batches.
	OnProblem func(dataset.Problem)
}

// A Store holds something that stands in for videos' pixels. It is used from many goroutines.
type Store interface {
	ViewBytes() int
	Cut(in Instance, v augment.View, to []byte) error
}

func (o Options) viewBytes() int {
	if o.Store != nil {
		return o.Store.ViewBytes()
	}
	return o.Settings.ClipBytes()
}

// A Batch is one rank's n = Views·Batch/Ranks clips for one step, in micro-batch order.
type Batch struct {
	Step  int
	Tau   []float32 // [n, Width]
	Delta []float32 // [n, Anchors·Width]: the difference in τ from each of the same video's anchor views
	Row   []int32   // [n]: view·Batch + slot, the clip's row in the global batch
	Label []int32   // [n]

	pixels     []byte // [n, T, S, S, 3]
	microBytes int
}

// Pixels returns one micro-batch, [n/MicroBatches, T, S, S, 3].
func (b *Batch) Pixels(micro int) []byte { return b.pixels[micro*b.microBytes:][:b.microBytes] }

// A Loader makes training batches. It is for one goroutine at a time.
type Loader struct {
	o         Options
	instances []Instance
	videos    int // in this rank's share of a batch
	reported  map[dataset.Problem]bool

	mutex sync.Mutex
	debt  int // how far failed reads have lately outnumbered good ones
}

const (
	// prefetchBytes bounds the batches in memory, though there are always two.
	prefetchBytes = 1 << 30
	// maxDebt is the debt above which the run stops. It is hardly ever reached while fewer than 4 reads in 10 fail.
	maxDebt = 64
)

// New checks that the batch divides among ranks and micro-batches.
func New(instances []Instance, o Options) (*Loader, error) {
	o.MicroBatches = max(1, o.MicroBatches)
	o.Ranks = max(1, o.Ranks)
	switch batch := o.Settings.Batch; {
	case batch < 1 || batch > len(instances):
		return nil, fmt.Errorf("a batch of %d cannot be drawn from %d videos", batch, len(instances))
	case batch%(o.Ranks*o.MicroBatches) != 0:
		const format = "a batch of %d does not divide into %d ranks of %d micro-batches"
		return nil, fmt.Errorf(format, batch, o.Ranks, o.MicroBatches)
	case o.Rank < 0 || o.Rank >= o.Ranks:
		return nil, fmt.Errorf("there is no rank %d among %d", o.Rank, o.Ranks)
	case o.Views < 1:
		return nil, fmt.Errorf("a video cannot have %d views", o.Views)
	}
	return &Loader{
		o:         o,
		instances: instances,
		videos:    o.Settings.Batch / o.Ranks,
		reported:  map[dataset.Problem]bool{},
	}, nil
}

// A sample is the job of filling one slot of a batch.
type sample struct {
	batch      *Batch
	step, slot int
	order      []int // the epoch's permutation of the instances

	problems []dataset.Problem
	err      error
}

// Batches yields the batches of steps fromStep to toStep−1, and decodes later ones meanwhile.
// A Batch is valid until the next is asked for. An error ends the sequence.
func (l *Loader) Batches(ctx context.Context, fromStep, toStep int) iter.Seq2[*Batch, error] {
	return func(yield func(*Batch, error) bool) {
		side := neededSide(l.o.Settings)
		if l.o.FullSize {
			side = 0
		}
		d := newDecoder(l.instances, side, l.o.CacheBytes)
		defer d.close()
		l.debt = 0
		workers := workerCount(l.o.Workers, itemsOf(l.instances), 0)
		// One batch is in use while the others fill. Small batches need several to give every worker something to do.
		batchBytes := l.o.Views * l.videos * l.o.viewBytes()
		depth := max(2, min(3+2*workers/l.videos, prefetchBytes/batchBytes))
		samples := l.samples(fromStep, toStep, depth)
		ahead := (depth-1)*l.videos + 1

		for s, err := range inOrder(ctx, samples, workers, ahead, func(s *sample) { s.err = l.load(d, s) }) {
			if err == nil {
				l.report(s.problems)
				err = s.err
			}
			if err != nil {
				yield(nil, err)
				return
			}
			if (s.slot+1)%l.videos == 0 {
				s.batch.Step = s.step
				if !yield(s.batch, nil) {
					return
				}
			}
		}
	}
}

// samples lists this rank's slots, step after step, in a ring of depth batches.
func (l *Loader) samples(fromStep, toStep, depth int) iter.Seq[*sample] {
	return func(yield func(*sample) bool) {
		ring := make([]*Batch, depth)
		var order []int
		for step := fromStep; step < toStep; step++ {
			if step == fromStep || step%l.stepsPerEpoch() == 0 {
				order = l.epochOrder(step)
			}
			if ring[step%depth] == nil {
				ring[step%depth] = l.newBatch()
			}
			for i := range l.videos {
				if !yield(&sample{batch: ring[step%depth], step: step, slot: l.o.Rank*l.videos + i, order: order}) {
					return
				}
			}
		}
	}
}

func (l *Loader) anchors() int { return cmp.Or(l.o.Anchors, augment.Anchors(l.o.Views)) }

func (l *Loader) newBatch() *Batch {
	n := l.o.Views * l.videos
	width := l.o.Pipeline.Width()
	size := l.o.viewBytes()
	return &Batch{
		Tau:        make([]float32, n*width),
		Delta:      make([]float32, n*l.anchors()*width),
		Row:        make([]int32, n),
		Label:      make([]int32, n),
		pixels:     make([]byte, n*size),
		microBytes: n / l.o.MicroBatches * size,
	}
}

// load fills a slot from the first of its candidates that can be read.
func (l *Loader) load(d *decoder, s *sample) error {
	for instance := range l.candidates(s) {
		problem := l.fill(d, s, instance)
		if problem != nil {
			s.problems = append(s.problems, *problem)
		}
		hopeless := l.tally(failed(problem))
		if !failed(problem) {
			return nil
		}
		if hopeless {
			return fmt.Errorf("most videos can no longer be read, such as %s: %s", problem.Path, problem.Reason)
		}
	}
	first := s.problems[0]
	return fmt.Errorf("%s: %s, and no readable video outside the batch can take its place", first.Path, first.Reason)
}

// fill draws the views of an instance, decodes them together, and writes them to the sample's places in its batch.
func (l *Loader) fill(d *decoder, s *sample, instance Instance) *dataset.Problem {
	b, size := s.batch, l.o.viewBytes()
	width, anchors := l.o.Pipeline.Width(), l.anchors()
	targets := make([]target, l.o.Views)
	for view := range targets {
		targets[view].View = l.o.Pipeline.Draw(instance.Source, s.step, s.slot, view)
	}
	for view, t := range targets {
		at := l.position(s.step, s.slot, view)
		targets[view].pixels = b.pixels[at*size:][:size:size]
		b.Row[at] = int32(view*l.o.Settings.Batch + s.slot)
		b.Label[at] = int32(instance.Item.Label)
		copy(b.Tau[at*width:], t.Tau)
		for i, anchor := range targets[:anchors] {
			copy(b.Delta[(at*anchors+i)*width:], l.o.Pipeline.Delta(anchor.View, t.View))
		}
	}
	if l.o.Store == nil {
		return d.augment(instance.Item, l.o.Settings.Clip, l.o.Pipeline, targets)
	}
	for _, t := range targets {
		if err := l.o.Store.Cut(instance, t.View, t.pixels); err != nil {
			return &dataset.Problem{Path: instance.Item.Path, Reason: err.Error(), Skipped: true}
		}
	}
	return nil
}

// tally counts a read, and reports whether most reads are failing.
func (l *Loader) tally(failed bool) (hopeless bool) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if failed {
		l.debt++
	} else {
		l.debt = max(0, l.debt-1)
	}
	return l.debt > maxDebt
}

func (l *Loader) report(problems []dataset.Problem) {
	for _, p := range problems {
		key := dataset.Problem{Path: p.Path, Skipped: p.Skipped}
		if !l.reported[key] && l.o.OnProblem != nil {
			l.o.OnProblem(p)
		}
		l.reported[key] = true
	}
}
