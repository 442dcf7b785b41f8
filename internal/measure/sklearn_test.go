// These tests compare with scikit-learn, through the answers that testdata/sklearn_cases.py recorded.

package measure

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"cate/internal/engine"
)

type sklearnCases struct {
	Probes map[string]struct {
		Train, Test, Probabilities Matrix
		TrainLabels, TestLabels    []int
		Neighbours                 [][]int
		Recall                     map[int]float64
	}
	Metrics map[string]struct {
		Scores Matrix
		Labels []int
		Want   Metrics
	}
}

func readSklearn(t *testing.T) (cases sklearnCases) {
	t.Helper()
	text, err := os.ReadFile("testdata/sklearn.json")
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &cases))
	require.NotEmpty(t, cases.Probes)
	require.NotEmpty(t, cases.Metrics)
	return cases
}

func openCPU(t testing.TB) *engine.Device {
	t.Helper()
	dev, err := engine.Open(engine.Options{Device: "cpu"})
	require.NoError(t, err)
	t.Cleanup(dev.Close)
	return dev
}

func TestProbeMatchesSklearn(t *testing.T) {
	dev := openCPU(t)
	for name, c := range readSklearn(t).Probes {
		classifier, err := FitProbe(t.Context(), dev, c.Train, c.TrainLabels, c.Probabilities.Cols, nil)
		require.NoError(t, err, name)
		got, err := classifier.Probabilities(c.Test)
		require.NoError(t, err, name)
		require.InDeltaSlice(t, c.Probabilities.Data, got.Data, 3e-4, name)
	}
}

func TestRetrievalMatchesSklearn(t *testing.T) {
	dev := openCPU(t)
	for name, c := range readSklearn(t).Probes {
		got, err := Retrieve(t.Context(), dev, c.Test, c.TestLabels, c.Train, c.TrainLabels, nil)
		require.NoError(t, err, name)
		require.InDeltaMapValues(t, c.Recall, got.Recall, 1e-9, name)
		for q, want := range c.Neighbours {
			require.Equal(t, want, indices(got.Neighbours[q][:len(want)]), name)
		}
	}
}

func indices(neighbours []Neighbour) (rows []int) {
	for _, n := range neighbours {
		rows = append(rows, n.Index)
	}
	return rows
}

func TestMetricsMatchSklearn(t *testing.T) {
	for name, c := range readSklearn(t).Metrics {
		got, err := Score(c.Scores, c.Labels)
		require.NoError(t, err, name)
		require.InDelta(t, c.Want.Top1, got.Top1, 1e-9, name)
		require.InDelta(t, c.Want.Top5, got.Top5, 1e-9, name)
		require.Equal(t, c.Want.Confusion, got.Confusion, name)
		require.InDeltaSlice(t, c.Want.AveragePrecision, got.AveragePrecision, 1e-9, name)
		require.InDelta(t, c.Want.MeanAveragePrecision, got.MeanAveragePrecision, 1e-9, name)
	}
}
