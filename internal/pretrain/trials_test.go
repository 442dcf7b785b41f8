package pretrain

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"cate/internal/dataset/datasettest"
	"cate/internal/disk"
	"cate/internal/work"
)

func TestSearchKeepsOnlyChangesBeyondTheNoise(t *testing.T) {
	for want, scores := range map[string]map[string]float64{ // on 200 videos, the margin is 5 points
		"time":           {"time": 50, "time,crop": 54, "none": 40, "time,flip": 50},
		"none":           {"time": 50, "time,crop": 54, "none": 56, "time,flip": 50},
		"time,crop,flip": {"time": 50, "time,crop": 56, "none": 40, "time,flip": 58, "time,crop,flip": 60},
		"time,flip":      {"time": 50, "time,crop": 56, "none": 40, "time,flip": 58, "time,crop,flip": 57},
	} {
		c, err := search([]string{"time"}, []string{"crop", "time", "flip"}, func(encode []string) (Trial, int, error) {
			require.Contains(t, scores, encodeText(encode))
			return Trial{Encode: encode, Top1: scores[encodeText(encode)]}, 200, nil
		})
		require.NoError(t, err)
		require.Equal(t, want, encodeText(c.Encode))
		require.Len(t, c.Trials, len(scores))
	}
}

func TestAutoStaysWithinTheTrainingSplitAndResumes(t *testing.T) {
	const auto = "{encode: auto, steps: 16, frames: 1, time-shift: false}" // which leaves crop and flip to try
	data, run := datasettest.Write(t, "list"), t.TempDir()
	steps := 0
	counting := work.Options{Progress: func(p work.Progress) {
		if p.Metrics != nil {
			steps++
		}
	}}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := runTiny(ctx, data, run, auto, work.Options{Progress: func(p work.Progress) {
		counting.Progress(p)
		if steps == 2 {
			cancel()
		}
	}})
	require.ErrorIs(t, err, context.Canceled)
	trained, err := runTiny(t.Context(), data, run, auto, counting)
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
	again, err := runTiny(t.Context(), data, run, auto, counting)
	require.NoError(t, err)
	require.Equal(t, c, again.Choice)
	require.Zero(t, steps)

	require.NoError(t, os.RemoveAll(filepath.Join(run, trialsDir)))
	refusal := func(run, changes string) error {
		_, err := runTiny(t.Context(), data, run, changes, work.Options{})
		return err
	}
	require.ErrorContains(t, refusal(run, auto), "not started with --encode auto")
	require.ErrorContains(t, refusal(t.TempDir(), "encode: auto"), "at least 28 steps")
	data = filepath.Join(data, "videos")
	require.ErrorContains(t, refusal(t.TempDir(), auto), "judges its trials by labels")
}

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
