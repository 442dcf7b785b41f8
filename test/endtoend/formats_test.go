// Files that each version of the formats wrote. They are never made again: a later release must go on reading them.

package endtoend

import (
	"encoding/json"
	"image"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"cate"
	"cate/internal/disk"
	"cate/internal/model"
	"cate/internal/safetensors"
	"cate/internal/video"
)

const storedVideos = "testdata/v1/videos" // of every version's run

// eachVersion gives a folder with a run that stopped at step 3 of 4, the model that it went on to, and that model's
// features.
func eachVersion(t *testing.T, test func(t *testing.T, dir string)) {
	for _, version := range []string{"v1", "v2", "v3"} {
		t.Run(version, func(t *testing.T) { test(t, filepath.Join("testdata", version)) })
	}
}

func storedRun(t *testing.T, dir string) string {
	run := newRun(t)
	require.NoError(t, os.CopyFS(run, os.DirFS(filepath.Join(dir, "run"))))
	return run
}

func TestAStoredRunResumes(t *testing.T) {
	eachVersion(t, func(t *testing.T, dir string) {
		run, want := storedRun(t, dir), weights(t, dir)
		start(t, "pretrain", storedVideos, "-o", run, "--device=cpu").ends(0, "resuming from step 3")
		require.Len(t, metrics(t, run), 4)
		// Another FFmpeg may scale a little differently, so the bar is a share of what the last step changed.
		for _, part := range []string{".weight", "running_"} {
			lastStep := distance(want, weights(t, checkpoint(run, 3)), part)
			require.Less(t, distance(want, weights(t, run), part), lastStep/5, part)
		}
	})
}

const storedLabels = "testdata/v2/labels.csv"

// The stored study has finished its first row, in a batch of two.
func TestAStoredStudyKeepsItsRunsIfTheyAreTheSame(t *testing.T) {
	const stored = "b59eee60ff10"
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/v2/study")))
	firstRun := func(data string, flags ...string) string {
		args := []string{"ablate", "images", data, "-o", dir, "--seeds=1", "--device=cpu", "--batch=2"}
		args = append(args, "--preset=small", "--config=testdata/v2/run/config.yaml")
		start(t, append(args, flags...)...).ends(0)
		run, err := os.Readlink(filepath.Join(dir, "images", "none-seed0"))
		require.NoError(t, err)
		return filepath.Base(run)
	}
	require.Equal(t, stored, firstRun(storedLabels))
	require.Equal(t, weights(t, "testdata/v2/study/runs/"+stored), weights(t, filepath.Join(dir, "runs", stored)))
	require.Equal(t, stored, firstRun(storedLabels, "--micro-batch=2"))
	require.NotEqual(t, stored, firstRun(storedLabels, "--micro-batch=1"))

	copied := t.TempDir()
	require.NoError(t, os.CopyFS(copied, os.DirFS("testdata")))
	videos := filepath.Join(copied, "v1", "videos")
	info, err := video.Probe(filepath.Join(videos, "testsrc.mp4"))
	require.NoError(t, err)
	writeVideo(t, filepath.Join(videos, "testsrc.mp4"), 0, info.Frames)
	require.NotEqual(t, stored, firstRun(filepath.Join(copied, "v2", "labels.csv")))
}

func TestAFinetuningStoredInTheCacheResumes(t *testing.T) {
	t.Setenv("CATE_CACHE", t.TempDir())
	require.NoError(t, os.CopyFS(os.Getenv("CATE_CACHE"), os.DirFS("testdata/v2/cache")))
	run := filepath.Join(os.Getenv("CATE_CACHE"), "training", "da549e55217d758fd7c66e6b")
	start(t, "eval", "finetune", "testdata/v2", storedLabels, "--device=cpu", "--steps=100000", "--keep-seen").
		reaches(run, 1).signal(syscall.SIGINT).ends(130, "resuming from step 288")
}

func TestAStoredModelGivesItsFeatures(t *testing.T) { eachVersion(t, requireStoredFeatures) }

func requireStoredFeatures(t *testing.T, dir string) {
	m, err := cate.Open(dir, cate.Options{Device: "cpu"})
	require.NoError(t, err)
	defer m.Close()
	var frames []image.Image
	for i := range 2 {
		frame := image.NewGray(image.Rect(0, 0, 32, 32))
		for at := range frame.Pix {
			frame.Pix[at] = byte(4*(at/32) + 3*i*(at%32))
		}
		frames = append(frames, frame)
	}
	got, err := m.EmbedFrames(frames)
	require.NoError(t, err)
	text, err := os.ReadFile(filepath.Join(dir, "features.json"))
	require.NoError(t, err)
	var want []float32
	require.NoError(t, json.Unmarshal(text, &want))
	require.InDeltaSlice(t, want, got, 0.01*float64(slices.Max(want)))
}

func TestNewerVersionsAreRefused(t *testing.T) {
	const refusal = "written by a newer cate"
	run := storedRun(t, "testdata/v1")
	manifest := strings.Replace(contents(t, run)["run.json"], `"version": 1`, `"version": 4`, 1)
	require.NoError(t, os.WriteFile(filepath.Join(run, "run.json"), []byte(manifest), 0o666))
	start(t, "pretrain", storedVideos, "-o", run).fails("run.json", refusal)

	run = storedRun(t, "testdata/v1")
	tensors, metadata, err := safetensors.ReadFile(checkpoint(run, 3))
	require.NoError(t, err)
	metadata["cate"] = "4"
	write := func(w io.Writer) error { return safetensors.Write(w, tensors, metadata) }
	require.NoError(t, disk.Write(checkpoint(run, 4), write))
	// Were it taken for damage, it would be replaced.
	start(t, "pretrain", storedVideos, "-o", run).fails(checkpoint(run, 4), refusal)
	start(t, "embed", checkpoint(run, 4), storedVideos, "-o", filepath.Join(run, "out.npy")).fails(refusal)
}

func TestAStoredFinetuningHasLearntTheLabelsOfAllThatItSaw(t *testing.T) {
	tuned, err := model.Load(checkpoint("testdata/v2/cache/training/da549e55217d758fd7c66e6b", 288))
	require.NoError(t, err)
	require.NotEmpty(t, tuned.Taught)
	require.Equal(t, tuned.Seen, tuned.Taught)
	pretrained, err := model.Load("testdata/v2")
	require.NoError(t, err)
	require.Empty(t, pretrained.Taught)
}

// A description's layout is part of the format: the classifier's weights are in its order.
func TestAStoredGridClassifierPredictsAsItDid(t *testing.T) {
	requireStoredPredictions(t, "testdata/v3/grid", storedVideos, "")
}

// Nor may the measurements change that come before a two-stream encoder's weights.
func TestAStoredTwoStreamModelGivesItsFeaturesAndPredictions(t *testing.T) {
	requireStoredFeatures(t, "testdata/v3/flow")
	requireStoredPredictions(t, "testdata/v3/flow", storedVideos, "")
}

// Nor what is made of a backbone's patches, beside an encoder's own streams or in an adapter.
func TestAStoredModelWithABackboneGivesItsPredictions(t *testing.T) {
	for _, dir := range []string{"testdata/v3/backbone", "testdata/v3/adapter"} {
		f, err := model.Load(filepath.Join(dir, "classifier.safetensors"))
		require.NoError(t, err)
		require.NotNil(t, f.Settings.Backbone)
		requireStoredPredictions(t, dir, storedVideos, "")
	}
}

// A signature's layout is part of the format too: a query must get the one that was stored.
func TestAStoredIndexOfSignaturesFindsItsVideos(t *testing.T) {
	query := filepath.Join(storedVideos, "testsrc2.mp4")
	hits, err := openModel(t, "testdata/v3").Search(t.Context(), "testdata/v3/index", query, cate.SearchOptions{})
	require.NoError(t, err)
	require.Equal(t, filepath.Base(query), filepath.Base(hits[0].Path))
	require.InDelta(t, 1, hits[0].Score, 0.05)
}
