// Fast, paused, time-lapse and wide videos, with what version 2 made of them: a run at 120 ticks a second that stopped
// at step 3 of 4, its model, a classifier with its predictions, and an index. The model's aspect is in pixels.

package endtoend

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"cate"
	"cate/internal/model"
	"cate/internal/rundir"
	"cate/internal/video"
	"cate/internal/video/videotest"
)

const (
	uneven       = "testdata/v2/uneven"
	unevenVideos = uneven + "/videos"
)

func openModel(t *testing.T, path string) *cate.Model {
	m, err := cate.Open(path, cate.Options{Device: "cpu"})
	require.NoError(t, err)
	t.Cleanup(m.Close)
	return m
}

func openData(t *testing.T, path string) *cate.Data {
	data, err := cate.OpenData(t.Context(), path, cate.DataOptions{}, cate.Options{})
	require.NoError(t, err)
	return data
}

func TestAStoredRunKeepsItsClockAndItsPauses(t *testing.T) {
	const itsFlags = "--frames 2 --stride 8 --size 32 --width 2 --hidden 8 --out 4 --max-shift 8 --aspect pixels " +
		"--encode time --jitter 0 --blur 0 --batch 4 --steps 4 --all"
	run, again := storedRun(t, uneven), storedRun(t, uneven)
	start(t, "pretrain", unevenVideos, "-o", run, "--all", "--device=cpu").ends(0, "resuming from step 3")
	start(t, pretrain(unevenVideos, again, itsFlags)...).ends(0, "resuming from step 3")
	requireSameRun(t, run, again)

	require.Equal(t, 4.0/2, metrics(t, run)[3].Epoch, "8 instances, of which the pause makes 3 and the time-lapse 2")
	want := weights(t, uneven)
	lastStep := distance(want, weights(t, checkpoint(run, 3)), ".weight")
	require.Less(t, distance(want, weights(t, run), ".weight"), lastStep/5)
}

func TestANewRunCountsUnevenVideosByTheirFrames(t *testing.T) {
	data := t.TempDir()
	require.NoError(t, os.CopyFS(data, os.DirFS(unevenVideos)))
	const flags = "--all --batch 2 --steps 4 --checkpoint-every 2"
	run := newRun(t)
	start(t, pretrain(data, run, flags)...).ends(0)
	stored, err := rundir.ReadManifest(run)
	require.NoError(t, err)
	require.EqualValues(t, 30, stored.Settings.FPS)
	require.Equal(t, 4.0/2, metrics(t, run)[3].Epoch, "5 instances")

	require.NoError(t, os.Remove(filepath.Join(data, "paused.mkv")))
	run = rewound(t, run, 2)
	start(t, pretrain(data, run, flags)...).ends(0, "gone since the run began")
	require.Equal(t, 4.0/2, metrics(t, run)[3].Epoch, "one that is gone counts as it did")
}

func TestAStoredClassifierPredictsAsItDid(t *testing.T) {
	requireStoredPredictions(t, uneven, unevenVideos, "paused.mkv") // most of whose windows were of one frame, frozen
}

func requireStoredPredictions(t *testing.T, dir, videos, except string) {
	text, err := os.ReadFile(filepath.Join(dir, "predictions.json"))
	require.NoError(t, err)
	var stored struct{ Predictions []cate.Prediction }
	require.NoError(t, json.Unmarshal(text, &stored))
	var got []cate.Prediction
	m := openModel(t, filepath.Join(dir, "classifier.safetensors"))
	_, err = m.Predict(t.Context(), openData(t, videos), cate.PredictOptions{}, func(p cate.Prediction) error {
		got = append(got, p)
		return nil
	})
	require.NoError(t, err)
	require.Len(t, got, len(stored.Predictions))
	for i, want := range stored.Predictions {
		if want.Path != except {
			require.InDeltaMapValues(t, byLabel(want), byLabel(got[i]), 0.02, want.Path)
		}
	}
}

func byLabel(p cate.Prediction) map[string]float64 {
	probabilities := map[string]float64{}
	for _, guess := range p.Labels {
		probabilities[guess.Label] = float64(guess.Probability)
	}
	return probabilities
}

func TestAStoredIndexKeepsItsCropAndLosesItsFrozenWindows(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS(uneven)))
	index, videos, m := filepath.Join(dir, "index"), filepath.Join(dir, "videos"), openModel(t, uneven)
	requireFindsItself := func(index, name string) {
		query := cate.SearchOptions{To: 0.075, Top: 100} // the first window
		hits, err := m.Search(t.Context(), index, filepath.Join(videos, name), query)
		require.NoError(t, err)
		require.Equal(t, name, filepath.Base(hits[0].Path))
		require.InDelta(t, 1, hits[0].Score, 1e-3)
	}
	update := func(index string) cate.Indexed {
		counts, err := m.Index(t.Context(), openData(t, videos), index, cate.IndexOptions{Hop: 2})
		require.NoError(t, err)
		return *counts
	}
	requireFindsItself(index, "fast2.mp4")

	writeEdge(t, filepath.Join(videos, "new.mp4"), 200)
	want := cate.Indexed{Added: 1, Updated: 2, Unchanged: 3, Videos: 6, Windows: 11, Hop: 2}
	require.Equal(t, want, update(index))
	require.Equal(t, 6, update(index).Unchanged)
	requireFindsItself(index, "fast2.mp4")
	requireFindsItself(index, "new.mp4")

	fresh := filepath.Join(dir, "fresh")
	require.Equal(t, want.Windows, update(fresh).Windows)
	requireFindsItself(fresh, "new.mp4")
}

// writeEdge makes a wide video that is black but for its left quarter.
func writeEdge(t *testing.T, path string, brightness byte) {
	const width, height = 128, 36
	videotest.Write(t, path, video.WriteOptions{Width: width, Height: height, FPS: 10}, 4, func(_ int, rgb []byte) {
		for i := range rgb {
			if i/3%width < width/4 {
				rgb[i] = brightness
			}
		}
	})
}

func TestEveryModelEmbedsTheEdgeOfAWideFrame(t *testing.T) {
	dir := t.TempDir()
	edge, black := filepath.Join(dir, "edge.mp4"), filepath.Join(dir, "black.mp4")
	writeEdge(t, edge, 200)
	writeEdge(t, black, 0)
	for _, path := range []string{uneven, filepath.Join(uneven, "classifier.safetensors")} {
		m := openModel(t, path)
		lit, err := m.EmbedFile(t.Context(), edge)
		require.NoError(t, err)
		dark, err := m.EmbedFile(t.Context(), black)
		require.NoError(t, err)
		require.NotEqual(t, dark, lit, path)
	}
}

// The classes differ only outside the central square.
func TestOnlyThePapersProtocolIsBlindToTheEdge(t *testing.T) {
	dir := t.TempDir()
	for _, split := range []string{"train", "test"} {
		for i := range 4 {
			for class, brightness := range map[string]int{"dark": 0, "lit": 200} {
				shade := brightness + 4*i + 16*(len(split)-len("test"))
				writeEdge(t, filepath.Join(dir, split, class, fmt.Sprint(split, class, i, ".mp4")), byte(shade))
			}
		}
	}
	m, data := openModel(t, uneven), openData(t, dir)
	for protocol, want := range map[string]float64{"": 100, "paper": 50} {
		r, err := m.Evaluate(t.Context(), "retrieval", data, cate.EvalOptions{Protocol: protocol})
		require.NoError(t, err)
		require.Equal(t, want, r.Recall["1"], protocol)
	}

	for _, c := range []struct {
		task, protocol, aspect string
		central                bool
	}{
		{"linear", "", "pixels", false}, {"finetune", "", "frame", false},
		{"linear", "paper", "pixels", true}, {"finetune", "paper", "pixels", true},
	} {
		o := cate.EvalOptions{Protocol: c.protocol, Output: filepath.Join(t.TempDir(), "out.safetensors")}
		o.Configure = func(s *cate.Settings) error { return s.Set("steps", "1") }
		_, err := m.Evaluate(t.Context(), c.task, data, o)
		require.NoError(t, err)
		saved, err := model.Load(o.Output)
		require.NoError(t, err)
		require.EqualValues(t, c.aspect, saved.Settings.Aspect, c)
		require.Equal(t, c.central, saved.Reading.Central, c)
	}
}

func TestARunOnOneLongRecordingResumes(t *testing.T) {
	data := t.TempDir()
	writeVideo(t, filepath.Join(data, "long.mp4"), 0, 400) // four instances
	const flags = "--all --batch 4 --steps 4 --checkpoint-every 2"
	whole := newRun(t)
	start(t, pretrain(data, whole, flags)...).ends(0)
	run := rewound(t, whole, 2)
	start(t, pretrain(data, run, flags)...).ends(0, "resuming from step 2")
	requireSameRun(t, whole, run)
}
