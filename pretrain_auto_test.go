package cate

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"cate/internal/disk"
	"cate/internal/model"
)

func TestSearchKeepsOnlyChangesBeyondTheNoise(t *testing.T) {
	for want, scores := range map[string]map[string]float64{ // on 200 videos, the margin is 5 points
		"time":           {"time": 50, "time,crop": 54, "none": 40, "time,flip": 50},
		"none":           {"time": 50, "time,crop": 54, "none": 56, "time,flip": 50},
		"time,crop,flip": {"time": 50, "time,crop": 56, "none": 40, "time,flip": 58, "time,crop,flip": 60},
		"time,flip":      {"time": 50, "time,crop": 56, "none": 40, "time,flip": 58, "time,crop,flip": 57},
	} {
		c, err := search([]string{"time"}, []string{"crop", "time", "flip"}, 200, func(encode []string) (Trial, error) {
			require.Contains(t, scores, encodeText(encode))
			return Trial{Encode: encode, Top1: scores[encodeText(encode)]}, nil
		})
		require.NoError(t, err)
		require.Equal(t, want, encodeText(c.Encode))
		require.Len(t, c.Trials, len(scores))
	}
}

func TestAutoStaysWithinTheTrainingSplitAndResumes(t *testing.T) {
	const auto = "{encode: auto, steps: 16, frames: 1, time-shift: false}" // which leaves crop and flip to try
	f, run := newEvalFixture(t, "list", model.Origin{}), t.TempDir()
	steps := 0
	counting := Options{Progress: func(p Progress) {
		if p.Metrics != nil {
			steps++
		}
	}}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := f.pretrainUntil(ctx, run, auto, Options{Progress: func(p Progress) {
		if counting.Progress(p); steps == 2 {
			cancel()
		}
	}})
	require.ErrorIs(t, err, context.Canceled)
	trained, err := f.pretrain(run, auto, counting)
	require.NoError(t, err)
	c := trained.Choice
	require.Equal(t, 16+len(c.Trials), steps, "no step is taken twice")
	require.Equal(t, encodeText(c.Encode), encodeText(trained.Settings.Encode))
	require.Equal(t, []int{12, 3}, []int{trained.Videos, c.Videos})
	for _, trial := range c.Trials {
		roster, err := os.ReadFile(filepath.Join(run, trialsDir, trial.Run, "videos.jsonl"))
		require.NoError(t, err)
		require.Equal(t, 12-3, strings.Count(string(roster), "\n"))
		require.NotRegexp(t, `videos/(1|6|11)\.mp4`, string(roster), "the test split")
	}

	steps = 0
	again, err := f.pretrain(run, auto, counting)
	require.NoError(t, err)
	require.Equal(t, c, again.Choice)
	require.Zero(t, steps)

	require.NoError(t, os.RemoveAll(filepath.Join(run, trialsDir)))
	require.ErrorContains(t, errorFrom(f.pretrain(run, auto, Options{})), "not started with --encode auto")
	require.ErrorContains(t, errorFrom(f.pretrain(t.TempDir(), "encode: auto", Options{})), "at least 28 steps")
	f.dir = filepath.Join(f.dir, "videos")
	require.ErrorContains(t, errorFrom(f.pretrain(t.TempDir(), auto, Options{})), "judges its trials by labels")
}

func errorFrom(_ *Trained, err error) error { return err }

func TestAStoredChoiceHasAVersion(t *testing.T) {
	c, err := readChoice("testdata/trials")
	require.NoError(t, err)
	require.Contains(t, c.String(), "   50.0%  time,flip\nChose time,flip.")
	dir := t.TempDir()
	c.Version++
	require.NoError(t, c.write(dir))
	_, err = readChoice(dir)
	require.ErrorIs(t, err, disk.ErrNewer)
}
