package pretrain

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"cate/internal/config"
	"cate/internal/dataset"
	"cate/internal/dataset/datasettest"
	"cate/internal/model"
	"cate/internal/train"
	"cate/internal/video/videotest"
	"cate/internal/work"
)

func TestMain(m *testing.M) { datasettest.Main(m) }

// tiny are the options of a model that trains in a moment, with the settings that a YAML text changes.
func tiny(changes string) Options {
	return Options{Preset: "small", Train: train.Options{Configure: func(s *config.Settings) error {
		s.Frames, s.Stride, s.Size, s.Width = 2, 2, 16, 4
		s.Hidden, s.Layers, s.Out = 16, 1, 8
		s.Batch, s.Steps = 4, 2
		return s.Apply("test", []byte(changes))
	}}}
}

func runOn(ctx context.Context, data, dir string, o Options, w work.Options) (*Result, error) {
	set, err := dataset.Load(ctx, data, dataset.LoadOptions{}, work.Options{})
	if err != nil {
		return nil, err
	}
	w.Device = "cpu"
	return Run(ctx, set, dir, o, w)
}

func runTiny(ctx context.Context, data, dir, changes string, w work.Options) (*Result, error) {
	return runOn(ctx, data, dir, tiny(changes), w)
}

// interrupt stops a run after its first step.
func interrupt(t *testing.T, data, dir string, o Options) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := runOn(ctx, data, dir, o, work.Options{Progress: func(p work.Progress) {
		if p.Metrics != nil {
			cancel()
		}
	}})
	require.ErrorIs(t, err, context.Canceled)
}

func TestAResumedRunRemembersWhatItsParentSaw(t *testing.T) {
	data, parentDir := datasettest.Write(t, "list"), t.TempDir()
	everything := tiny("{}")
	everything.All = true
	parent, err := runOn(t.Context(), data, parentDir, everything, work.Options{})
	require.NoError(t, err)

	child, dir := tiny("steps: 3"), t.TempDir()
	child.Init = parentDir
	interrupt(t, data, dir, child)
	child.Init = ""
	interrupt(t, data, dir, child)
	resumed, err := runOn(t.Context(), data, dir, child, work.Options{})
	require.NoError(t, err)
	require.Less(t, resumed.Videos, parent.Videos)

	saved, err := model.Load(dir)
	require.NoError(t, err)
	require.Equal(t, parent.File.Seen, saved.Seen)
}

func TestAResumedRunRemembersAVideoThatHasGone(t *testing.T) {
	data, dir := datasettest.Write(t, "list"), t.TempDir()
	unbroken, err := runTiny(t.Context(), data, t.TempDir(), "{}", work.Options{})
	require.NoError(t, err)

	interrupt(t, data, dir, tiny("{}"))
	require.NoError(t, os.Remove(filepath.Join(data, "videos/2.mp4")))
	resumed, err := runTiny(t.Context(), data, dir, "{}", work.Options{})
	require.NoError(t, err)
	require.Equal(t, unbroken.File.Seen, resumed.File.Seen)
}

func TestAFinishedRunDoesNotPassForOneOnOtherVideos(t *testing.T) {
	data, finished, unfinished := datasettest.Write(t, "list"), t.TempDir(), t.TempDir()
	_, err := runTiny(t.Context(), data, finished, "{}", work.Options{})
	require.NoError(t, err)
	interrupt(t, data, unfinished, tiny("{}"))

	one, other := filepath.Join(data, "videos/2.mp4"), filepath.Join(data, "videos/7.mp4") // of one length
	for _, move := range [][2]string{{one, one + "~"}, {other, one}, {one + "~", other}} {
		require.NoError(t, os.Rename(move[0], move[1]))
	}
	_, err = runTiny(t.Context(), data, finished, "{}", work.Options{})
	require.ErrorContains(t, err, "videos/2.mp4 and 1 more: other contents")

	var said []string
	listening := work.Options{Notify: func(s string) { said = append(said, s) }}
	_, err = runTiny(t.Context(), data, unfinished, "{}", listening)
	require.NoError(t, err)
	require.Contains(t, said[0], "videos/2.mp4 and 1 more: other bytes")
}

// The first release drew its holdout by names alone, as a set that is loaded unsplit still does.
func TestARunKeepsItsVideosWhenRecordingsAreFound(t *testing.T) {
	data := t.TempDir()
	for i := range 60 {
		name := fmt.Sprintf("%d/day%d_%d.mp4", i%2, i%20, i)
		videotest.Recording{Take: i}.Cut(t, filepath.Join(data, name), 0, 6)
	}
	byNames, err := dataset.LoadUnsplit(t.Context(), data, dataset.Options{}, work.Options{})
	require.NoError(t, err)
	whole, err := Run(t.Context(), byNames, t.TempDir(), tiny("{}"), work.Options{Device: "cpu"})
	require.NoError(t, err)

	dir := t.TempDir()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err = Run(ctx, byNames, dir, tiny("{}"), work.Options{Device: "cpu", Progress: func(work.Progress) { cancel() }})
	require.ErrorIs(t, err, context.Canceled)
	var said []string
	w := work.Options{Notify: func(s string) { said = append(said, s) }}
	resumed, err := runOn(t.Context(), data, dir, tiny("{}"), w)
	require.NoError(t, err)
	require.Contains(t, strings.Join(said, "\n"), "held out now, but the run has trained on it")
	require.Equal(t, whole.File.Weights, resumed.File.Weights)
}
