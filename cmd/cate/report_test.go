package main

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"cate/internal/dataset/datasettest"
	"cate/internal/demo"
)

func readText(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

func TestReport(t *testing.T) {
	data := datasettest.Write(t, "folder")
	out := filepath.Join(t.TempDir(), "report.html")
	require.NoError(t, os.Rename(filepath.Join(data, "left"), filepath.Join(data, "<script>")))
	run := pretrainTiny(t, data, "--jitter", "1", "--blur", "0.5", "--checkpoint-every", "1")
	page := func(sections []string, flags ...string) string {
		t.Helper()
		runJSON(t, append([]string{"report", run, "-o", out}, flags...)...)
		text := readText(t, out)
		var found []string
		for _, id := range []string{"results", "training", "confusion", "tsne", "retrieval", "pairs", "settings"} {
			if strings.Contains(text, `<section id="`+id+`"`) {
				found = append(found, id)
			}
		}
		require.Equal(t, sections, found)
		return text
	}
	all := strings.Fields("results training confusion tsne retrieval pairs settings")
	withoutVideos := strings.Fields("results training settings")

	top1 := runJSON(t, "eval", "linear", run, data)["top1"]
	text := page(all)
	require.Contains(t, text, fmt.Sprintf("<th>Linear top-1</th><td>%.1f (", top1))
	require.Contains(t, text, fmt.Sprintf("<th>linear on %s: top-1</th><td>%.1f (", filepath.Base(data), top1))
	require.Contains(t, text, "&lt;script&gt;")
	require.NotContains(t, text, "<script>")
	require.NotContains(t, text, filepath.Dir(data))
	require.Contains(t, page(all, "--max-videos", "6"), "9 of 15 videos are used")
	withoutLabels := strings.Fields("results training retrieval pairs settings")
	require.Contains(t, page(withoutLabels, "--data", filepath.Join(data, "right")), "no labelled videos")

	for want, args := range map[string][]string{
		`no class "up"`:       {run, "-o", out, "--classes", "right,up"},
		"must end in .html":   {run, "-o", filepath.Join(run, "config.yaml")},
		"is not a run folder": {data, "-o", out},
		"absent":              {run, "-o", out, "--data", "absent"},
	} {
		o := runCate(t, append([]string{"report"}, args...)...)
		require.NotZero(t, o.status)
		require.Contains(t, o.stderr, want)
	}

	require.NoError(t, os.Remove(filepath.Join(run, "model.safetensors")))
	require.Contains(t, page(all), "is unfinished")
	moved := filepath.Join(run, "..", filepath.Base(data))
	require.NoError(t, os.Rename(data, moved))
	page(all)
	t.Chdir(moved)
	require.Contains(t, page(all, "--data", "."), "are from "+filepath.Base(data)+":")
	require.NoError(t, os.RemoveAll("right")) // which makes it another set
	require.Contains(t, page(withoutVideos), "are gone")
	require.NoError(t, os.RemoveAll(filepath.Join(run, "checkpoints")))
	require.Contains(t, page(withoutVideos), "no checkpoint yet")
}

func TestReportScoresTheVideosThatEvalDoes(t *testing.T) {
	dir, out := t.TempDir(), filepath.Join(t.TempDir(), "report.html")
	require.NoError(t, demo.Write(t.Context(), dir, 2, nil))
	run := pretrainTiny(t, dir)
	for _, class := range []string{"clockwise", "anticlockwise", "up-then-right"} {
		trainedOn, err := filepath.Glob(filepath.Join(dir, "train", class, "*"))
		require.NoError(t, err)
		require.NoError(t, os.Rename(trainedOn[0], filepath.Join(dir, "val", class, "seen.mp4")))
	}
	runJSON(t, "report", run, "-o", out)
	page := readText(t, out)
	require.Contains(t, page, "16 videos of its val split")
	require.Contains(t, page, "3 of the 19 videos to be scored are left out")
	require.NotContains(t, page, "seen.mp4")

	top1 := runJSON(t, "eval", "linear", run, dir)["top1"]
	require.Contains(t, page, fmt.Sprintf("<th>Linear top-1</th><td>%.1f (", top1))
	recall := runJSON(t, "eval", "retrieval", run, dir)["recall"].(map[string]any)
	require.Contains(t, page, fmt.Sprintf("<th>Recall at 1</th><td>%.1f</td>", recall["1"]))
}

func TestReportComparesRunsOnTheSameVideos(t *testing.T) {
	dir, out := t.TempDir(), filepath.Join(t.TempDir(), "report.html")
	require.NoError(t, demo.Write(t.Context(), dir, 2, nil))
	stranger, familiar := pretrainTiny(t, datasettest.Write(t, "folder")), pretrainTiny(t, dir)
	trainedOn, err := filepath.Glob(filepath.Join(dir, "train", "clockwise", "*"))
	require.NoError(t, err)
	require.NoError(t, os.Rename(trainedOn[0], filepath.Join(dir, "val", "clockwise", "seen.mp4")))
	runJSON(t, "report", stranger, familiar, "-o", out, "--data", dir)
	require.Contains(t, readText(t, out), "16 videos of its val split")
	require.Contains(t, readText(t, out), "1 of the 17 videos to be scored are left out, because another encoder")

	hmdb := datasettest.Write(t, "hmdb51")
	runJSON(t, "report", stranger, pretrainTiny(t, hmdb, "--split", "2"), "-o", out, "--data", hmdb)
	require.Contains(t, readText(t, out), "(split 2): ")
	require.Contains(t, readText(t, out), "scoring split 2 alone: another model was trained")
}

func TestReportNeedsTheListsOfOneSplitAlone(t *testing.T) {
	run, data := pretrainTiny(t, datasettest.Write(t, "folder")), datasettest.Write(t, "hmdb51")
	require.NoError(t, filepath.WalkDir(data, func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, "split2.txt") {
			return os.Remove(path)
		}
		return err
	}))
	out := filepath.Join(t.TempDir(), "report.html")
	runJSON(t, "report", run, "-o", out, "--data", data)
	top1 := runJSON(t, "eval", "linear", run, data, "--split", "1")["top1"]
	require.Contains(t, readText(t, out), fmt.Sprintf("<th>Linear top-1</th><td>%.1f (", top1))
}

func TestReportScoresNothingWhereEvalRefuses(t *testing.T) {
	data, out := datasettest.Write(t, "list"), filepath.Join(t.TempDir(), "report.html")
	run := pretrainTiny(t, filepath.Join(data, "videos"))
	o := runCate(t, "eval", "linear", run, data)
	require.Equal(t, 1, o.status)
	require.Contains(t, o.stderr, "training has used 3 of the 3 in the test split")
	runJSON(t, "report", run, "-o", out, "--data", data)
	require.Contains(t, readText(t, out), "too few videos to score that were not trained on")
	require.NotContains(t, readText(t, out), "Linear top-1")

	require.EqualValues(t, 3, runJSON(t, "eval", "linear", run, data, "--keep-seen")["test"])
	runJSON(t, "report", run, "-o", out, "--data", data, "--keep-seen")
	require.Contains(t, readText(t, out), "Linear top-1")
}
