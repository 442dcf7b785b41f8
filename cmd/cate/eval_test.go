package main

import (
	"cmp"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"cate"
	"cate/internal/dataset/datasettest"
	"cate/internal/demo"
)

func TestEvalRunsEveryTaskAndKeepsItsResult(t *testing.T) {
	data := datasettest.Write(t, "list")
	run := pretrainTiny(t, data)
	flags := map[string][]string{"finetune": {"--steps", "2"}, "few-shot": {"--shots", "2"}}
	scoreKeys := map[string]string{"retrieval": "recall", "equivariance": "equivariance"}
	for _, task := range cate.EvalTasks() {
		args := append([]string{"eval", task, run, data}, flags[task]...)
		result := runJSON(t, args...)
		require.EqualValues(t, datasettest.Classes, result["test"], task)
		require.Contains(t, result, cmp.Or(scoreKeys[task], "top1"), task)
		_, hasTop5 := result["top5"]
		require.Equal(t, task == "time-shift", hasTop5, task)
	}
	linear := runCate(t, "eval", "linear", run, data).stdout
	require.Regexp(t, `^linear on .*: top-1 [\d.]+% \(95% interval [\d.]+ to [\d.]+\), mean over classes [\d.]+%; `+
		`always guessing the commonest gives 33.3%\nLearnt from 12 videos and scored 3 \(test\)\.\n$`, linear)
	equivariance := runCate(t, "eval", "equivariance", run, data).stdout
	require.Regexp(t, `\n  time +R² +-?[\d.]+ \(floor .*with a shuffled one`, equivariance)
	kept, err := cate.ReadEvaluations(run)
	require.NoError(t, err)
	require.Len(t, kept, len(cate.EvalTasks()))

	require.NoError(t, os.RemoveAll(filepath.Join(run, "evaluations")))
	require.NoError(t, os.WriteFile(filepath.Join(run, "evaluations"), nil, 0o600))
	o := runCate(t, "eval", "early", run, data)
	require.Zero(t, o.status)
	require.Contains(t, o.stderr, "the result is not kept")
}

func TestEvalTakesSomethingElsesOwnShots(t *testing.T) {
	data := datasettest.Write(t, "something-else")
	result := runJSON(t, "eval", "few-shot", pretrainTiny(t, data), data, "--shots", "10", "--windows", "1")
	require.EqualValues(t, 10*datasettest.Classes, result["train"])
	require.NotContains(t, result, "parts")
}

func TestEvalRefusesWrongUsageBeforeOpeningAnything(t *testing.T) {
	for want, args := range map[string][]string{
		"choose from linear, finetune, few-shot, early, retrieval, time-shift": {"liner"},
		"unknown protocol":      {"linear", "--protocol", "best"},
		"has no paper protocol": {"equivariance", "--protocol", "paper"},
		"--epochs applies only": {"linear", "--epochs", "3"},
		"early saves no model":  {"early", "-o", "out"},
	} {
		o := runCate(t, append([]string{"eval", args[0], "absent", "absent"}, args[1:]...)...)
		require.Equal(t, 2, o.status, o.stderr)
		require.Contains(t, o.stderr, want)
	}
}

func TestVideosLabelledAfterPretrainingAreNotScored(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, demo.Write(t.Context(), dir, 1, nil))
	run := pretrainTiny(t, dir)
	require.EqualValues(t, 8, runJSON(t, "eval", "linear", run, dir)["test"])

	trainedOn, err := filepath.Glob(filepath.Join(dir, "train", "clockwise", "*"))
	require.NoError(t, err)
	require.NoError(t, os.Rename(trainedOn[0], filepath.Join(dir, "val", "clockwise", "renamed.mp4")))
	later := pretrainTiny(t, dir, "--init", run)
	for _, model := range []string{run, later} {
		result := runJSON(t, "eval", "linear", model, dir)
		require.EqualValues(t, 8, result["test"])
		const note = "1 of the 9 videos to be scored are left out, because the encoder was trained on them"
		require.Contains(t, result["notes"], note)
	}
}

func TestEarlySaysWhatMotionLeavesOfAFrame(t *testing.T) {
	data := datasettest.Write(t, "folder")
	early := func(motion string) outcome {
		return runCate(t, "eval", "early", pretrainTiny(t, data, "--motion", motion), data)
	}
	require.Contains(t, early("0.75").stdout, "keeps 25% of its contrast")
	require.Contains(t, early("1").stderr, "leaves nothing")
}
