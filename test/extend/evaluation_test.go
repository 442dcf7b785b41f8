// A new evaluation: each video gets the class whose mean features are nearest.

package extend

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"cate"
	"cate/internal/dataset/datasettest"
	"cate/internal/evaluate"
	"cate/internal/measure"
)

func init() {
	evaluate.Register(evaluate.Task{
		Name: "nearest-mean", About: "the class with the nearest mean", Place: 15, Cached: nearestMean, AllSplits: true,
	})
}

func nearestMean(ctx context.Context, j *evaluate.Job, trials []evaluate.Trial) ([]evaluate.Result, error) {
	table, err := j.Embed(ctx, trials...)
	if err != nil {
		return nil, err
	}
	results := make([]evaluate.Result, len(trials))
	for i, t := range trials {
		train, test := table.Examples(t.Train), table.Examples(t.Test)
		classes := len(t.Set.Classes)
		// Being nearest to a mean μ is having the greatest μ·x − |μ|²/2.
		c := measure.Classifier{Weight: measure.NewMatrix(classes, train.Cols), Bias: make([]float32, classes)}
		counts := make([]float32, classes)
		for _, label := range train.Labels {
			counts[label]++
		}
		for at, x := range train.Data {
			label := train.Labels[at/train.Cols]
			c.Weight.Data[label*train.Cols+at%train.Cols] += x / counts[label]
		}
		for at, mean := range c.Weight.Data {
			c.Bias[at/train.Cols] -= mean * mean / 2
		}
		results[i] = t.Result(train.Rows, test.Rows)
		if err := results[i].Score(c, test); err != nil {
			return nil, err
		}
	}
	return results, nil
}

func TestANewEvaluationGetsSplitsChecksAndAPlaceInReports(t *testing.T) {
	require.Equal(t, []string{"linear", "nearest-mean", "finetune"}, cate.EvalTasks()[:3])
	data := openData(t, datasettest.Write(t, "list"))
	run := pretrain(t, data, tiny(func(*cate.Settings) {}))
	m := openModel(t, run)

	e, err := m.Evaluate(t.Context(), "nearest-mean", data, cate.EvalOptions{})
	require.NoError(t, err)
	require.Equal(t, []int{12, 3}, []int{e.Train, e.Test})
	require.Len(t, e.Confusion, datasettest.Classes)

	hmdb := openData(t, datasettest.Write(t, "hmdb51"))
	splits, err := m.Evaluate(t.Context(), "nearest-mean", hmdb, cate.EvalOptions{})
	require.NoError(t, err)
	require.Len(t, splits.Parts, 3)
	_, err = m.Evaluate(t.Context(), "nearest-mean", data, cate.EvalOptions{Protocol: "paper"})
	require.ErrorContains(t, err, "nearest-mean has no paper protocol")

	require.NoError(t, e.Save(run))
	file := filepath.Join(t.TempDir(), "report.html")
	require.NoError(t, cate.WriteReport(t.Context(), []string{run}, file, cate.ReportOptions{Options: cpu}))
	page, err := os.ReadFile(file)
	require.NoError(t, err)
	require.Regexp(t, `nearest-mean on \w+: top-1`, string(page))
}
