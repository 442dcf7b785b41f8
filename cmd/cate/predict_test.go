package main

import (
	"encoding/csv"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"cate/internal/dataset/datasettest"
)

func TestPredictAgreesWithEvalAndSparesLists(t *testing.T) {
	data := datasettest.Write(t, "folder")
	t.Chdir(data)
	require.NoError(t, os.Rename("left", "=left"))
	scored := "path,label\n=left/0.mp4,=left\nright/0.mp4,right\ndown/0.mp4,down\ndown/1.mp4,down\n"
	require.NoError(t, os.WriteFile("test.csv", []byte(scored), 0o666))
	fitted := strings.NewReplacer("0.", "2.", "1.", "3.").Replace(scored)
	require.NoError(t, os.WriteFile("train.csv", []byte(fitted), 0o666))
	run := pretrainTiny(t, data)
	classifier := filepath.Join(t.TempDir(), "classifier.safetensors")
	require.Contains(t, runCate(t, "predict", run, data).stderr, "cate eval linear")
	top1 := runJSON(t, "eval", "linear", run, data, "-o", classifier)["top1"]

	right := 0.
	for _, row := range runJSON(t, "predict", classifier, "test.csv", "--top", "0")["predictions"].([]any) {
		p := row.(map[string]any)
		total := 0.
		for rank, entry := range p["labels"].([]any) {
			guess := entry.(map[string]any)
			total += guess["probability"].(float64)
			if rank == 0 && guess["label"] == filepath.Dir(p["path"].(string)) {
				right += 25
			}
		}
		require.InDelta(t, 1, total, 1e-5)
	}
	require.InDelta(t, top1, right, 1e-6)

	for range 2 { // the second replaces the first
		runJSON(t, "predict", classifier, "test.csv", "--hop", "1", "-o", "out.csv")
	}
	text, err := os.ReadFile("out.csv")
	require.NoError(t, err)
	table, err := csv.NewReader(strings.NewReader(string(text))).ReadAll()
	require.NoError(t, err)
	header := strings.Fields("path start end label probability label_2 probability_2 label_3 probability_3")
	require.Equal(t, header, table[0])
	require.Len(t, table, 1+4*3)
	require.Equal(t, []string{"'=left/0.mp4", "1.000", "1.167"}, table[2][:3])
	require.Contains(t, table[2], "'=left")
	require.Equal(t, string(text), runCate(t, "predict", classifier, "test.csv", "--hop", "1").stdout)

	for _, c := range []struct{ data, out string }{
		{"test.csv", "test.csv"},
		{data, "test.csv"},
		{data, "val.csv"},
		{"down", "test.csv"},
		{"out.csv", "out.csv"},
	} {
		o := runCate(t, "predict", classifier, c.data, "-o", c.out)
		require.Equal(t, 1, o.status, c)
		require.Contains(t, o.stderr, "choose another name")
	}
	after, err := os.ReadFile("test.csv")
	require.NoError(t, err)
	require.Equal(t, scored, string(after))
}
