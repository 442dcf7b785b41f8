package main

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"cate/internal/dataset/datasettest"
)

func TestATrainedFolderIsAModelForEveryCommand(t *testing.T) {
	data := datasettest.Write(t, "folder")
	t.Chdir(t.TempDir())
	const run = "-Ann's $run"
	args := append([]string{"train", data, "--output=" + run, "--init", "none"}, tiny...)
	o := runCate(t, args...)
	require.Zero(t, o.status, o.stderr)
	require.Contains(t, o.stdout, "95% interval")
	require.Contains(t, o.stdout, "commonest gives 33.3%")
	require.Equal(t, o.stdout, runCate(t, args...).stdout)

	_, next, _ := strings.Cut(o.stdout, "\n  cate ")
	words, err := exec.Command("sh", "-c", `printf '%s\n' `+next).Output()
	require.NoError(t, err)
	runJSON(t, strings.Split(strings.TrimSpace(string(words)), "\n")...)
	require.Contains(t, readText(t, "predictions.csv"), "left")

	model, result := "./"+run, runJSON(t, args...)
	require.InDelta(t, 100.0/3, result["commonest"], 1e-6)
	require.Equal(t, result["top1"], runJSON(t, "eval", "linear", model, data)["top1"])
	runJSON(t, "embed", model, data, "-o", "out.npy")
	runJSON(t, "export", model, "-o", "out.onnx")
	runJSON(t, "index", model, data, "-o", "index")
	runJSON(t, "report", model, "-o", "out.html")
	require.Contains(t, readText(t, "out.html"), "linear on "+filepath.Base(data))
	pretrained := pretrainTiny(t, data, "--init", model)

	for _, other := range [][]string{
		append([]string{"pretrain", data}, tiny...),
		{"eval", "linear", pretrained, data, "--force"},
		{"eval", "finetune", pretrained, data},
	} {
		require.Contains(t, runCate(t, append(other, "-o", model)...).stderr, "belongs to `cate train`")
	}
	require.Contains(t, runCate(t, "train", data, "-o", pretrained).stderr, "holds a pretrain run")
}

func TestTrainRefusesWrongUsage(t *testing.T) {
	data := datasettest.Write(t, "folder")
	for want, flag := range map[string]string{
		"missing unit": "--time=10", "time must be from 0": "--time=-1m", "too short": "--time=1ns",
		"is for `cate pretrain`": "--encode=auto", `"tempo"`: "--encode=tempo",
	} {
		o := runCate(t, "train", data, "-o", t.TempDir(), flag)
		require.Equal(t, 2, o.status, o.stderr)
		require.Contains(t, o.stderr, want)
	}
}
