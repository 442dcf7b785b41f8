package main

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"cate/internal/dataset/datasettest"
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
