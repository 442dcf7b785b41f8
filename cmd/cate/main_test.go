package main

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gomlx/gomlx/core/tensors/numpy"
	"github.com/stretchr/testify/require"

	"cate"
	"cate/internal/dataset/datasettest"
)

func TestMain(m *testing.M) { datasettest.Main(m) }

// tiny are the flags of a model that trains in a moment.
var tiny = strings.Fields(`
	--preset small --frames 2 --stride 1 --size 16 --width 8
	--hidden 16 --heads 2 --layers 1 --out 8
	--batch 4 --steps 3`)

type outcome struct {
	status         int
	stdout, stderr string
}

// runCate runs a command line in this process.
func runCate(t *testing.T, args ...string) outcome {
	var stdout, stderr bytes.Buffer
	a := newApp(&stdout, &stderr, nil)
	status := a.exit(a.run(t.Context(), args))
	return outcome{status, stdout.String(), stderr.String()}
}

// runJSON runs a command line that must succeed, and returns what it prints with --json.
func runJSON(t *testing.T, args ...string) (result map[string]any) {
	t.Helper()
	o := runCate(t, append(args, "--json")...)
	require.Zero(t, o.status, o.stderr)
	require.NoError(t, json.Unmarshal([]byte(o.stdout), &result), o.stdout)
	return result
}

// pretrainTiny returns the folder of a finished run.
func pretrainTiny(t *testing.T, data string, flags ...string) string {
	t.Helper()
	run := filepath.Join(t.TempDir(), "run")
	runJSON(t, append(append([]string{"pretrain", data, "-o", run}, tiny...), flags...)...)
	return run
}

func TestWrongUsageIsStatus2(t *testing.T) {
	data := datasettest.Write(t, "folder")
	run := filepath.Join(t.TempDir(), "run")
	for want, args := range map[string][]string{
		`unknown command "pretrian"`:         {"pretrian"},
		`"output" not set`:                   {"pretrain", data},
		"accepts 1 arg":                      {"inspect"},
		`batch takes a whole number`:         {"pretrain", data, "-o", run, "--batch", "2.5"},
		`unknown device "tpu"`:               {"pretrain", data, "-o", run, "--device", "tpu"},
		`unknown preset "big"`:               {"pretrain", data, "-o", run, "--preset", "big"},
		"crop-area must give the least area": {"pretrain", data, "-o", run, "--crop-area", "0.9,0.2"},
		`"tempo"`:                            {"pretrain", data, "-o", run, "--encode", "tempo"},
	} {
		o := runCate(t, args...)
		require.Equal(t, 2, o.status, o.stderr)
		require.Contains(t, o.stderr, want)
	}
	require.Equal(t, 1, runCate(t, "inspect", filepath.Join(data, "absent")).status)
}

func TestEmbedNamesItsRowsAndSparesOtherLists(t *testing.T) {
	data := datasettest.Write(t, "folder")
	run := pretrainTiny(t, data)
	out := filepath.Join(t.TempDir(), "out")
	files := runJSON(t, "inspect", data, "--files")["files"].([]any)
	for range 2 {
		require.EqualValues(t, len(files), runJSON(t, "embed", run, data, "-o", out+".npy")["rows"])
	}
	features, err := numpy.FromNpyFile(out + ".npy")
	require.NoError(t, err)
	text, err := os.ReadFile(out + ".csv")
	require.NoError(t, err)
	model, err := cate.Open(run, cate.Options{})
	require.NoError(t, err)
	defer model.Close()
	for i, line := range strings.Split(strings.TrimSpace(string(text)), "\n")[1:] {
		name, label, _ := strings.Cut(line, ",")
		require.Equal(t, files[i].(map[string]any)["label"], label)
		alone, err := model.EmbedFile(t.Context(), filepath.Join(data, name))
		require.NoError(t, err)
		require.InDeltaSlice(t, alone, features.Value().([][]float32)[i], 1e-4)
	}

	require.NoError(t, os.Remove(out+".npy"))
	require.NoError(t, os.WriteFile(out+".csv", []byte("path,label\n"), 0o666))
	o := runCate(t, "embed", run, data, "-o", out+".npy")
	require.Equal(t, 1, o.status)
	require.Contains(t, o.stderr, "would be replaced")
}
