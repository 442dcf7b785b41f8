package loader

import (
	"context"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"cate/internal/augment"
	"cate/internal/dataset"
)

func TestDeltaDescribesThePixels(t *testing.T) {
	s := settings()
	o := options(t, s)
	o.MicroBatches = 2
	crop, _ := o.Pipeline.Span("crop")
	time, _ := o.Pipeline.Span("time")
	signs := map[bool]int{}
	for _, clips := range collect(t, Instances(tellingSet(t, 5), s.Clip), o, 0, 8) {
		for slot := range s.Batch {
			first, second := clips[slot], clips[s.Batch+slot]
			require.Equal(t, first.Label, second.Label)
			require.Equal(t, make([]float32, o.Pipeline.Width()), first.Delta)

			start := int(first.Tau[time])
			require.Equal(t, []int{start, start + 2, start + 4, start + 6}, framesShown(first.Pixels, s.Clip))
			shift := framesShown(second.Pixels, s.Clip)[0] - start
			require.EqualValues(t, shift, second.Delta[time])
			signs[shift < 0]++

			for frame := range s.Frames {
				at := frame * frameBytes(s.Clip)
				a, b := boxShown(first.Pixels[at:], s.Size), boxShown(second.Pixels[at:], s.Size)
				for k := range 4 {
					require.InDelta(t, a[k], first.Tau[crop+k], 0.03)
					require.InDelta(t, b[k]-a[k], second.Delta[crop+k], 0.04)
				}
			}
		}
	}
	require.Len(t, signs, 2, "shifts go both ways")
}

func TestInputDependsOnSeedStepAndSlotAlone(t *testing.T) {
	s := settings()
	s.Batch, s.Jitter, s.Blur = 8, 1, 0.5
	instances := Instances(tellingSet(t, 17), s.Clip)
	base := options(t, s)
	base.MicroBatches = 2
	want := collect(t, instances, base, 0, 6)
	for name, change := range map[string]func(*Options){
		"one worker":   func(o *Options) { o.Workers = 1 },
		"many workers": func(o *Options) { o.Workers = 20 },
		"two ranks":    func(o *Options) { o.Ranks = 2 },
		"four ranks":   func(o *Options) { o.Ranks = 4 },
		"cache":        func(o *Options) { o.CacheBytes = 1 << 30 },
		"small cache":  func(o *Options) { o.CacheBytes = 1 << 20 },
	} {
		o := base
		change(&o)
		require.Equal(t, want, collect(t, instances, o, 0, 6), name)
	}
	require.Equal(t, want[3:], collect(t, instances, base, 3, 6), "restart in the middle of an epoch")

	require.Equal(t, 16, distinct(labels(slices.Concat(want[0], want[1]))), "an epoch repeats no video")
	require.NotEqual(t, labels(want[0]), labels(want[2]), "epochs differ")
	s.Seed++
	require.NotEqual(t, labels(want[0]), labels(collect(t, instances, options(t, s), 0, 1)[0]), "seeds differ")
}

func TestSharingAMicroBatchSaysNothingOfBeingAPair(t *testing.T) {
	s := settings()
	s.Batch = 16
	o := options(t, s)
	o.MicroBatches = 4
	l, err := New(make([]Instance, 16), o)
	require.NoError(t, err)
	const steps, clipsInMicroBatch = 250, 8
	together := 0.0
	for step := range steps {
		for slot := range s.Batch {
			if l.position(step, slot, 0)/clipsInMicroBatch == l.position(step, slot, 1)/clipsInMicroBatch {
				together++
			}
		}
	}
	require.InDelta(t, 0.25, together/(steps*16), 0.03)
}

func TestVanishedFilesAreReportedOnceAndReplaced(t *testing.T) {
	s, items := settings(), tellingSet(t, 12)
	require.NoError(t, os.Remove(items[3].Path))
	require.NoError(t, os.Remove(items[7].Path))
	var problems []dataset.Problem
	o := options(t, s)
	o.OnProblem = func(p dataset.Problem) { problems = append(problems, p) }

	steps := collect(t, Instances(items, s.Clip), o, 0, 12)
	require.ElementsMatch(t, []dataset.Problem{
		{Path: items[3].Path, Reason: "no such file", Skipped: true},
		{Path: items[7].Path, Reason: "no such file", Skipped: true},
	}, problems)
	for _, clips := range steps {
		require.Equal(t, s.Batch, distinct(labels(clips)))
		require.NotContains(t, labels(clips), 3)
		require.NotContains(t, labels(clips), 7)
	}
	o.Ranks, o.Workers, o.CacheBytes = 2, 1, 1<<30
	require.Equal(t, steps, collect(t, Instances(items, s.Clip), o, 0, 12))
}

// removeMidRun removes the items' files after the first batch, and returns the error that ends the run, if any.
func removeMidRun(t *testing.T, instances []Instance, o Options) error {
	t.Helper()
	l, err := New(instances, o)
	require.NoError(t, err)
	for b, err := range l.Batches(t.Context(), 0, 30) {
		if err != nil {
			return err
		}
		if b.Step == 0 {
			for _, in := range instances {
				require.NoError(t, os.RemoveAll(in.Item.Path))
			}
		}
	}
	return nil
}

func TestLosingTheDataStopsTheRunUnlessItIsCached(t *testing.T) {
	s := settings()
	o := options(t, s)
	many := slices.Repeat(Instances(tellingSet(t, 1), s.Clip), 500)
	err := removeMidRun(t, many, o)
	require.EqualError(t, err, "most videos can no longer be read, such as "+many[0].Item.Path+": no such file")
	err = removeMidRun(t, Instances(tellingSet(t, 4), s.Clip), o)
	require.ErrorContains(t, err, ".mp4: no such file, and no readable video")

	o.CacheBytes = 1 << 30
	require.NoError(t, removeMidRun(t, Instances(tellingSet(t, 4), s.Clip), o))
}

func TestCancellingEndsTheBatches(t *testing.T) {
	s := settings()
	l, err := New(Instances(tellingSet(t, 4), s.Clip), options(t, s))
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var got []error
	for _, err := range l.Batches(ctx, 0, 1000) {
		got = append(got, err)
		cancel()
	}
	require.Equal(t, []error{nil, context.Canceled}, got)
}

func TestNewRefusesABatchThatCannotBeMade(t *testing.T) {
	o := options(t, settings())
	_, err := New(make([]Instance, 3), o)
	require.EqualError(t, err, "a batch of 4 cannot be drawn from 3 videos")
	o.Ranks = 3
	_, err = New(make([]Instance, 9), o)
	require.ErrorContains(t, err, "does not divide into 3 ranks")
}

func TestCustomAugmentationEditsBatchesAndPairs(t *testing.T) {
	s := settings()
	o := options(t, s, augment.Custom{
		Name: "stamp", Width: 1,
		Draw:  func(r *rand.Rand, tau []float32) { tau[0] = float32(r.IntN(256)) },
		Apply: func(c augment.Clip, tau []float32) { c.Pixels[c.Frames*c.Size*c.Size*3-1] = byte(tau[0]) },
	})
	stamp, _ := o.Pipeline.Span("stamp")
	time, _ := o.Pipeline.Span("time")
	instances := Instances(tellingSet(t, 4), s.Clip)
	for _, c := range collect(t, instances, o, 0, 1)[0] {
		require.EqualValues(t, c.Tau[stamp], c.Pixels[len(c.Pixels)-1])
	}

	require.NoError(t, os.Remove(instances[0].Item.Path))
	pairs, err := Pairs(t.Context(), instances, s, o.Pipeline, 10)
	require.NoError(t, err)
	require.Len(t, pairs, 3)
	for _, pair := range pairs {
		for view, c := range pair.Clips {
			require.EqualValues(t, pair.Tau[view][stamp], c.Pixels[len(c.Pixels)-1])
			require.EqualValues(t, pair.Tau[view][time], framesShown(c.Pixels, s.Clip)[0])
		}
	}
}

func TestFirstFramesRepeatTheFirstFrame(t *testing.T) {
	s := settings()
	o := options(t, s)
	o.Views = 1
	for _, c := range collect(t, FirstFrames(tellingSet(t, 4)), o, 0, 1)[0] {
		require.Equal(t, []int{0, 0, 0, 0}, framesShown(c.Pixels, s.Clip))
	}
}

func TestDamageIsReportedOnceAndTheCacheChangesNoPixel(t *testing.T) {
	s, item := settings(), tellingVideo(t, 0, 40, 30)
	data, err := os.ReadFile(item.Path)
	require.NoError(t, err)
	for i := len(data) / 2; i < len(data)*3/4; i += 20 {
		data[i] ^= 0x55
	}
	require.NoError(t, os.WriteFile(item.Path, data, 0o600))
	s.Batch = 1
	instances := Instances([]dataset.Item{item}, s.Clip)
	o := options(t, s)
	var problems []dataset.Problem
	o.OnProblem = func(p dataset.Problem) { problems = append(problems, p) }

	steps := collect(t, instances, o, 0, 20)
	require.Len(t, problems, 1)
	require.False(t, problems[0].Skipped)
	o.CacheBytes = 1 << 30
	require.Equal(t, steps, collect(t, instances, o, 0, 20))
}
