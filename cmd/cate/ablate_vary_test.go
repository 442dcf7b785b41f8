package main

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"cate"
	"cate/internal/dataset/datasettest"
	"cate/internal/evaluate"
)

func runOwnStudy(t *testing.T, data, dir, flags string) (table cate.Ablation) {
	t.Helper()
	o := runCate(t, slices.Concat([]string{"ablate", data, "-o", dir, "--json"}, tiny, strings.Fields(flags))...)
	require.Zero(t, o.status, o.stderr)
	require.NoError(t, json.Unmarshal([]byte(o.stdout), &table))
	return table
}

func TestVaryComparesValuesWithAnUntrainedControl(t *testing.T) {
	data, dir := datasettest.Write(t, "list"), t.TempDir()
	table := runOwnStudy(t, data, dir, "--vary encode=none,crop+time --encode arrow --seeds 2")
	folder := filepath.Join(dir, "vary-encode")
	lines, err := csv.NewReader(strings.NewReader(readText(t, filepath.Join(folder, "table.csv")))).ReadAll()
	require.NoError(t, err)
	require.Len(t, lines, 1+3*2)
	for i, want := range [][3]string{
		{"untrained", "", "lr: 0\n"},
		{"encode=none", "none", "encode: []"},
		{"encode=crop+time", "crop+time", "encode: [crop, time]"},
	} {
		link, score := filepath.Join(folder, want[0]+"-seed1"), table.Rows[i].Scores[0]
		require.Contains(t, readText(t, filepath.Join(link, "config.yaml")), want[2])
		require.InDelta(t, runJSON(t, "eval", "linear", link, data)["top1"], score.Values[1], 1e-9)
		line := []string{want[0], want[1], data, "", "linear", "grid", "top1", "1"}
		line = append(line, fmt.Sprintf("%.2f", score.Values[1]))
		require.Equal(t, line, lines[2+2*i][:len(line)])
	}
	require.Contains(t, readText(t, filepath.Join(folder, "table.txt")), "Varying encode\n")

	// A named study shares the run, and keeps to the mean.
	named := runStudy(t, data, dir).Rows[0]
	require.Equal(t, table.Rows[1].Runs[0], named.Runs[0])
	require.Equal(t, "mean", named.Scores[0].Readout)
	require.FileExists(t, filepath.Join(dir, "images", "table.csv"))
}

func TestAKeptScoreServesOnlyItsOwnReadout(t *testing.T) {
	data, dir := datasettest.Write(t, "list"), t.TempDir()
	readout := func(flags string) (used, run string) {
		table := runOwnStudy(t, data, dir, "--vary lr=0.1 --seeds 1 "+flags)
		return table.Rows[1].Scores[0].Readout, table.Rows[1].Runs[0]
	}
	used, run := readout("")
	require.Equal(t, "grid", used)

	// As on a machine with too little memory, the default has given way to the mean.
	kept, err := filepath.Glob(filepath.Join(run, "ablate", "*"))
	require.NoError(t, err)
	results, err := evaluate.Read(kept[0])
	require.NoError(t, err)
	require.NoError(t, os.RemoveAll(kept[0]))
	results[0].Readout = evaluate.Mean
	require.NoError(t, results[0].Save(kept[0]))
	for _, want := range []string{"grid", "mean"} {
		used, _ = readout("--readout " + want)
		require.Equal(t, want, used)
	}
	used, _ = readout("")
	require.Equal(t, "grid", used)

	require.NoError(t, os.WriteFile(filepath.Join(run, "model.safetensors"), nil, 0o666))
	for _, want := range []string{"grid", "mean"} {
		used, _ = readout("--readout " + want)
		require.Equal(t, want, used)
	}
}

func TestValidateKeepsToTheTrainingSplitAndItsGroups(t *testing.T) {
	data, dir := datasettest.Write(t, "list"), t.TempDir()
	rows := strings.Fields(readText(t, filepath.Join(data, "train.csv")))[1:]
	list := "path,label,group\n"
	for i, row := range rows {
		list += fmt.Sprintf("%s,person%d\n", row, i%4)
	}
	require.NoError(t, os.WriteFile(filepath.Join(data, "train.csv"), []byte(list), 0o666))
	const flags = "--vary lr=0.1 --seeds 2 --validate"
	table := runOwnStudy(t, data, dir, flags)
	require.True(t, table.Validated)
	require.NoDirExists(t, filepath.Join(dir, "vary-lr"))
	require.FileExists(t, filepath.Join(dir, "vary-lr-validate", "table.csv"))
	for seed, run := range table.Rows[1].Runs {
		roster := readText(t, filepath.Join(run, "videos.jsonl"))
		require.Equal(t, roster, readText(t, filepath.Join(table.Rows[0].Runs[seed], "videos.jsonl")))
		require.Equal(t, 9, strings.Count(roster, "\n"))
		var held []int
		for i, row := range rows {
			path, _, _ := strings.Cut(row, ",")
			if !strings.Contains(roster, path) {
				held = append(held, i%4)
			}
		}
		require.Equal(t, []int{held[0], held[0], held[0]}, held, "one person")

		kept, err := filepath.Glob(filepath.Join(run, "ablate", "*"))
		require.NoError(t, err)
		results, err := evaluate.Read(kept[0])
		require.NoError(t, err)
		require.Equal(t, []int{9, 3}, []int{results[0].Train, results[0].Test})
		require.NoDirExists(t, filepath.Join(run, "evaluations"))
		require.NoError(t, os.WriteFile(filepath.Join(run, "model.safetensors"), nil, 0o666))
	}

	// With no model left to read, the same table shows that nothing depends on the test split.
	require.NoError(t, os.WriteFile(filepath.Join(data, "test.csv"), []byte("path,label\nvideos/1.mp4,left\n"), 0o666))
	again := runOwnStudy(t, data, dir, flags)
	require.Equal(t, table, again)
}

func TestVaryFindsMistakesBeforeItTrains(t *testing.T) {
	data, dir := datasettest.Write(t, "list"), filepath.Join(t.TempDir(), "out")
	refusal := func(data, line string) outcome {
		o := runCate(t, slices.Concat([]string{"ablate", "-o", dir}, tiny, strings.Fields(line), []string{data})...)
		require.NoDirExists(t, dir, line)
		return o
	}
	for set, cases := range map[string]map[string]string{
		"absent": { // these need no scan
			"":                               "give a STUDY and DATA",
			"--vary lr":                      "such as lr=0.1,0.3",
			"--vary lr=0.1,":                 "lr takes a number",
			"--vary moton=0,1":               `did you mean "motion"`,
			"--vary lr=0.1,.10":              "the value 0.1 twice",
			"--vary lr=1 --vary LR=2":        "varied twice",
			"--vary crop-area=0.5,1":         "2 numbers joined by +",
			"--vary seed=1,2":                "--seeds",
			"--vary lr=1 heads":              "cannot go with the study",
			"--vary lr=1 --readout max":      "unknown read-out",
			"time-shift --readout grid":      "the grid read-out is for",
			"heads --validate --eval absent": "[eval validate] were all set",

			"--vary lr=1 --readout grid --protocol paper": "outside the paper's protocol",
		},
		data: {
			"--vary motion=0,2":                     "motion must be from 0 to 1",
			"--vary head=transformer,mlp":           "row head=mlp: the mlp head cannot read",
			"--vary encode=time,tempo":              `"tempo"`,
			"--vary encode=time,auto":               "cannot leave encode to auto",
			"--vary optimiser=lars,../adam":         "row optimiser=../adam",
			"--vary batch=64,128":                   "nothing to compare",
			"--vary dropout=crop=0.1,crop=0.2":      "nothing to compare",
			"--vary norm-group=2,4 --micro-batch 2": "nothing to compare",
		},
	} {
		for line, want := range cases {
			o := refusal(set, line)
			require.Equal(t, 2, o.status, o.stderr)
			require.Contains(t, o.stderr, want)
		}
	}
	require.Contains(t, refusal(filepath.Join(data, "videos"), "--vary lr=1 --validate").stderr, "too few labels")
}
