package evaluate

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"cate/internal/dataset"
	"cate/internal/model"
	"cate/internal/prepare"
	"cate/internal/video/videotest"
)

// film replaces the fixture's set with short videos under a fixed camera, so many in each folder.
func (f *fixture) film(counts map[string]int) {
	f.dir = f.TempDir()
	take := 0
	for _, folder := range slices.Sorted(maps.Keys(counts)) {
		for range counts[folder] {
			take++
			videotest.Recording{Take: take}.Cut(f, filepath.Join(f.dir, folder, fmt.Sprint(take, "x.mp4")), 0, 4)
		}
	}
}

func (f *fixture) sides() dataset.Evaluation {
	sides, err := f.data(dataset.Options{}).Evaluation()
	require.NoError(f, err)
	return sides
}

func TestSeenVideosAreLeftOutHoweverMany(t *testing.T) {
	f := newFixture(t, "list", model.Origin{})
	f.film(map[string]int{"train/a": 3, "train/b": 3, "test/a": 15, "test/b": 15})
	test := f.sides().Test
	for _, c := range []struct {
		name   string
		seen   []dataset.Item
		scored int // 0 for a refusal
	}{
		{"a minority", test[:3], 27},
		{"a majority", test[5:25], 10},
		{"all but a few", test[4:25], 0},
		{"all but some of one class", test[:18], 0},
		{"all", test, 0},
	} {
		f.model.Seen = dataset.Seen{}.With(c.seen)
		for _, task := range []string{Linear, Retrieval} {
			if e, err := f.try(task, Options{}); c.scored == 0 {
				require.ErrorIs(t, err, ErrSeen, c.name)
				require.ErrorContains(t, err, "--keep-seen")
			} else {
				require.NoError(t, err, c.name)
				require.Equal(t, c.scored, e.Test, c.name)
			}
		}
		kept := f.evaluate(Linear, Options{KeepSeen: true})
		require.Equal(t, 30, kept.Test)
		require.Contains(t, kept.Notes[0], fmt.Sprintf("trained on %d of the 30 videos that are scored", len(c.seen)))
	}
}

func TestLabelsThatWereLearntAreNotScoredEvenAfterPretrainingOnAll(t *testing.T) {
	f := newFixture(t, "list", model.Origin{All: true})
	f.model.Seen = dataset.Seen{}.With(f.data(dataset.Options{}).Items)
	tuned := t.TempDir()
	require.Equal(t, 3, f.evaluate("finetune", Options{Output: tuned, Train: steps(1)}).Test)
	f.model = f.open(tuned)
	require.Equal(t, 3, f.evaluate(Linear, Options{}).Test)

	for _, move := range [][2]string{{"test", "other"}, {"train", "test"}, {"other", "train"}} {
		require.NoError(t, os.Rename(filepath.Join(f.dir, move[0]+".csv"), filepath.Join(f.dir, move[1]+".csv")))
	}
	_, err := f.try(Linear, Options{})
	require.ErrorIs(t, err, ErrSeen)
}

func TestAHoldoutThatWasSeenIsDrawnAgainFromUnseenVideos(t *testing.T) {
	f := newFixture(t, "list", model.Origin{})
	f.film(map[string]int{"a": 20, "b": 20})
	usual := f.sides()
	f.model.Seen = dataset.Seen{}.With(usual.Test)
	trials, err := New(f.model, f.data(dataset.Options{})).Trials(t.Context(), Linear, Options{})
	require.NoError(t, err)
	require.Len(t, trials[0].Test, len(usual.Test))
	require.Len(t, trials[0].Train, len(usual.Train))
	require.False(t, slices.ContainsFunc(trials[0].Test, f.model.Seen.Has))
}

func TestAHoldoutLeavesOutTheRecordingsOfLearntLabels(t *testing.T) {
	f := newFixture(t, "list", model.Origin{})
	f.dir = t.TempDir()
	for i := range 60 {
		name := fmt.Sprintf("%d/day%d_%d.mp4", i%2, i%20, i)
		videotest.Recording{Take: i}.Cut(t, filepath.Join(f.dir, name), 0, 4)
	}
	test := f.sides().Test
	f.model.Taught = dataset.Seen{}.With(test[:1])
	e := f.evaluate(Linear, Options{})
	require.Equal(t, len(test)-3, e.Test)
	require.Contains(t, e.Notes[0], "trained on them or their recordings")
	f.usePrepared()
	require.Equal(t, len(test)-3, f.evaluate(Linear, Options{}).Test)
}

// usePrepared replaces the fixture's set with its prepared form.
func (f *fixture) usePrepared() {
	source := f.data(dataset.Options{})
	f.dir = f.TempDir()
	_, err := prepare.Run(f.Context(), source, f.dir, prepare.Options{})
	require.NoError(f, err)
}

func TestAPreparedHoldoutThatWasSeenIsDrawnAgain(t *testing.T) {
	f := newFixture(t, "list", model.Origin{})
	f.film(map[string]int{"a": 20, "b": 20})
	usual := f.sides().Test
	f.model.Seen = dataset.Seen{}.With(usual)
	f.usePrepared()
	require.Empty(t, without(f.sides().Test, f.model.Seen.Has), "the source's holdout")
	require.Equal(t, len(usual), f.evaluate(Linear, Options{}).Test)
}

func TestAHoldoutIsNotDrawnAgainFromTooFewUnseenVideos(t *testing.T) {
	f := newFixture(t, "list", model.Origin{})
	f.film(map[string]int{"a": 20, "b": 20})
	all, train := f.data(dataset.Options{}).Items, f.sides().Train
	for name, unseen := range map[string][]dataset.Item{
		"one of each class": {train[0], train[len(train)-1]},
		"one class":         train[:10],
	} {
		f.model.Seen = dataset.Seen{}.With(without(all, dataset.Seen{}.With(unseen).Has))
		_, err := f.try(Linear, Options{})
		require.ErrorIs(t, err, ErrSeen, name)
	}
}

func TestAPreparedVideoCountsAsItsSource(t *testing.T) {
	f := newFixture(t, "list", model.Origin{})
	source := f.data(dataset.Options{})
	prepared := func(shortSide int) *dataset.Set {
		f.dir = t.TempDir()
		_, err := prepare.Run(t.Context(), source, f.dir, prepare.Options{ShortSide: shortSide})
		require.NoError(t, err)
		return f.data(dataset.Options{})
	}
	forms := []*dataset.Set{source, prepared(16), prepared(24)}
	for _, trainedOn := range forms {
		f.model.Seen = dataset.Seen{}.With(trainedOn.Items)
		for _, scored := range forms {
			_, err := New(f.model, scored).Run(t.Context(), Linear, Options{})
			require.ErrorIs(t, err, ErrSeen)
		}
	}
}

func TestAnUnevenTestSetShowsWhatGuessingGives(t *testing.T) {
	f := newFixture(t, "list", model.Origin{})
	f.film(map[string]int{"train/a": 8, "train/b": 2, "test/a": 32, "test/b": 1})
	e := f.evaluate(Linear, Options{})
	require.InDelta(t, 100*32.0/33, *e.Commonest, 1e-9)
	require.InDelta(t, 50*(float64(e.Confusion[0][0])/32+float64(e.Confusion[1][1])), *e.MeanClass, 1e-9)
	require.Less(t, e.Interval[0], *e.Top1-5)
	require.GreaterOrEqual(t, e.Interval[1], *e.Top1)

	drawn := f.evaluate("few-shot", Options{Shots: 1, Draws: 2})
	require.InDelta(t, *e.Commonest, *drawn.Commonest, 1e-9)
	require.InDelta(t, (*drawn.Parts[0].MeanClass+*drawn.Parts[1].MeanClass)/2, *drawn.MeanClass, 1e-9)
	require.InDelta(t, (drawn.Parts[0].Interval[0]+drawn.Parts[1].Interval[0])/2, drawn.Interval[0], 1e-9)
}
