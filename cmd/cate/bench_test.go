package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"cate/internal/dataset/datasettest"
	"cate/internal/model"
	"cate/internal/model/modeltest"
)

func TestBenchCountsTwoClipsAVideo(t *testing.T) {
	data := datasettest.Write(t, "folder")
	for _, job := range [][]string{{"step"}, {"step", "--micro-batch", "2"}, {"embed"}, {"files", data}} {
		r := runJSON(t, append(append([]string{"bench"}, job...), tiny...)...)
		require.EqualValues(t, 3, r["steps"], job)
		require.InDelta(t, 8, r["clips_per_second"].(float64)*r["step_seconds"].(float64), 1e-6, job)
	}
	require.Equal(t, 2, runCate(t, "bench", "files").status)
}

func TestBenchShowsThePlanBesideItsResult(t *testing.T) {
	o := runCate(t, append([]string{"bench", "step", "--plan", "--json"}, tiny...)...)
	require.Zero(t, o.status, o.stderr)
	require.True(t, json.Valid([]byte(o.stdout)))
	require.Regexp(t, `(?s)the training step.*ms/call.* loop +[\d.]+ .*the update`, o.stderr)
}

func TestBenchTimesAnAdaptersStepWithoutItsBackboneAndItsFeaturesWithIt(t *testing.T) {
	s, path := modeltest.Adapter(t, 2, 1).Settings, filepath.Join(t.TempDir(), "config.yaml")
	s.Batch, s.Steps = 2, 2
	require.NoError(t, os.WriteFile(path, s.YAML(), 0o666))
	cost, err := model.CostOf(s)
	require.NoError(t, err)
	frame, err := model.CostOf(modeltest.Published(t, 1).Settings)
	require.NoError(t, err)
	for job, macs := range map[string]int64{"step": 3 * (cost.MACs - 2*frame.MACs), "embed": cost.MACs} {
		r := runJSON(t, "bench", job, "--config", path, "--device", "cpu")
		require.InEpsilon(t, 2*macs, 1e9*r["gflops"].(float64)/r["clips_per_second"].(float64), 1e-6, job)
	}
	require.Contains(t, runCate(t, "bench", "embed", "--config", path, "--plan", "--device", "cpu").stderr, "backbone")
	require.Contains(t, runCate(t, "bench", "files", datasettest.Write(t, "folder"), "--config", path).stderr,
		"decode nothing")
}
