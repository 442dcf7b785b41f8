package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"cate"
	"cate/internal/dataset/datasettest"
	"cate/internal/video"
	"cate/internal/video/videotest"
)

func TestAblateDoesNothingTwice(t *testing.T) {
	data, other, dir := datasettest.Write(t, "folder"), datasettest.Write(t, "list"), t.TempDir()
	study := func(name string, flags ...string) (table cate.Ablation, stderr string) {
		args := []string{"ablate", name, data, "-o", dir, "--eval", other, "--json"}
		o := runCate(t, slices.Concat(args, tiny, flags)...)
		require.Zero(t, o.status, o.stderr)
		require.NoError(t, json.Unmarshal([]byte(o.stdout), &table))
		require.JSONEq(t, o.stdout, readText(t, filepath.Join(dir, name, "table.json")))
		return table, o.stderr
	}
	first, stderr := study("images", "--seeds", "2", "--seed", "7")
	require.Contains(t, stderr, "pretrain 3/3")
	require.Equal(t, []uint64{7, 8}, first.Seeds)
	score := first.Rows[1].Scores[0]
	require.Nil(t, score.Paper)
	require.InDelta(t, (score.Values[0]+score.Values[1])/2, score.Mean, 1e-9)

	// The link is to the row's run, and the score is what eval gives.
	link := filepath.Join(dir, "images", "crop-seed8")
	require.Regexp(t, `(?s)encode: \[crop\].*seed: 8`, readText(t, filepath.Join(link, "config.yaml")))
	require.InDelta(t, score.Values[1], runJSON(t, "eval", "linear", link, other)["top1"], 1e-9)

	// Another study trains only the row that is new.
	early, _ := study("early", "--seeds", "1", "--seed", "7")
	require.Equal(t, first.Rows[0].Runs[:1], early.Rows[0].Runs)
	runs, err := os.ReadDir(filepath.Join(dir, "runs"))
	require.NoError(t, err)
	require.Len(t, runs, 5)

	// Once a model cannot be read, the table can come only from the scores that were kept.
	require.NoError(t, os.WriteFile(filepath.Join(link, "model.safetensors"), nil, 0o666))
	again, stderr := study("images", "--seeds", "2", "--seed", "7")
	require.Equal(t, first, again)
	require.NotContains(t, stderr, "pretrain")

	// New labels need new scores, and so the model.
	require.NoError(t, os.WriteFile(filepath.Join(other, "test.csv"), []byte("path,label\nvideos/1.mp4,left\n"), 0o666))
	args := []string{"ablate", "images", data, "-o", dir, "--eval", other, "--seeds", "1", "--seed", "8"}
	o := runCate(t, slices.Concat(args, tiny)...)
	require.Equal(t, 1, o.status)
	require.Contains(t, o.stderr, "model.safetensors")
}

func TestAblateFindsMistakesBeforeItTrains(t *testing.T) {
	data, dir := datasettest.Write(t, "folder"), filepath.Join(t.TempDir(), "out")
	for want, args := range map[string][]string{
		`unknown study "head"`:    {"head"},
		"seeds must be":           {"heads", "--seeds", "0"},
		"unknown protocol":        {"heads", "--protocol", "fast"},
		"cannot read encodings":   {"composition", "--head", "mlp"},
		"while time-shift is off": {"composition", "--time-shift=false"},
		"it has no labels":        {"heads", "--eval", filepath.Join(data, "left")},
	} {
		o := runCate(t, slices.Concat([]string{"ablate", args[0], data, "-o", dir}, args[1:])...)
		require.NotZero(t, o.status)
		require.Contains(t, o.stderr, want)
		require.NoDirExists(t, dir)
	}
}

func runStudy(t *testing.T, data, dir string, flags ...string) (table cate.Ablation) {
	args := []string{"ablate", "images", data, "-o", dir, "--seeds", "1", "--json"}
	o := runCate(t, slices.Concat(args, tiny, flags)...)
	require.Zero(t, o.status, o.stderr)
	require.NoError(t, json.Unmarshal([]byte(o.stdout), &table))
	return table
}

// colours writes a set that any encoder tells apart, with black and white videos of fixed names and lengths. Its
// test videos are labelled rightly, or else all wrongly.
func colours(t *testing.T, rightly bool) string {
	dir := t.TempDir()
	for class, name := range []string{"black", "white"} {
		for i, path := range []string{"train/%s/a.mp4", "train/%s/b.mp4", "val/%s/c.mp4"} {
			white := class == 1
			if i == 2 && !rightly {
				white = !white
			}
			level := []byte{10, 30, 20}[i]
			if white {
				level = 255 - level
			}
			path = filepath.Join(dir, fmt.Sprintf(path, name))
			require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o777))
			videotest.Write(t, path, video.WriteOptions{Width: 32, Height: 32, FPS: 12}, 6, func(_ int, rgb []byte) {
				copy(rgb, bytes.Repeat([]byte{level}, len(rgb)))
			})
		}
	}
	return dir
}

func TestAblateTellsApartSetsWithTheSameNamesAndLengths(t *testing.T) {
	right, wrong := colours(t, true), colours(t, false)
	table := runStudy(t, datasettest.Write(t, "folder"), t.TempDir(), "--eval", right, "--eval", wrong)
	for _, row := range table.Rows {
		require.Equal(t, []float64{100, 0}, []float64{row.Scores[0].Mean, row.Scores[1].Mean})
		require.EqualValues(t, 0, runJSON(t, "eval", "linear", row.Runs[0], wrong)["top1"])
	}
}

func TestAblateReusesOnlyRunsOfTheSameVideosMicroBatchAndPrecision(t *testing.T) {
	data, dir := datasettest.Write(t, "list"), t.TempDir()
	firstRun := func(flags ...string) string {
		return runStudy(t, data, dir, append(flags, "--device", "cpu")...).Rows[0].Runs[0]
	}
	halves, whole := firstRun("--micro-batch", "2"), firstRun()
	require.Contains(t, readText(t, filepath.Join(halves, "config.yaml")), "norm-group: 2")
	require.Contains(t, readText(t, filepath.Join(whole, "config.yaml")), "norm-group: 4")
	require.Equal(t, halves, firstRun("--micro-batch", "2"))
	require.Equal(t, whole, firstRun("--precision", "float32"))
	require.NotEqual(t, whole, firstRun("--precision", "bfloat16"))

	one, other := filepath.Join(data, "videos/2.mp4"), filepath.Join(data, "videos/7.mp4") // both for training
	for _, move := range [][2]string{{one, one + "~"}, {other, one}, {one + "~", other}} {
		require.NoError(t, os.Rename(move[0], move[1]))
	}
	require.NotEqual(t, whole, firstRun())
}

func TestAblateWillNotScoreWhatItPretrainsOnUnasked(t *testing.T) {
	data, dir := filepath.Join(datasettest.Write(t, "list"), "videos"), filepath.Join(t.TempDir(), "out")
	args := slices.Concat([]string{"ablate", "time-shift", data, "-o", dir, "--seeds", "1"}, tiny)
	o := runCate(t, args...)
	require.Equal(t, 1, o.status)
	require.Contains(t, o.stderr, "has no split")
	require.NoDirExists(t, dir)
	runJSON(t, append(args, "--keep-seen")...)
}
