package main

import (
	"encoding/csv"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"cate/internal/dataset/datasettest"
	"cate/internal/disk"
)

func TestMistakesShowAtOnceAndLoseNothing(t *testing.T) {
	data := datasettest.Write(t, "folder")
	run := pretrainTiny(t, data)
	t.Chdir(t.TempDir())
	require.NoError(t, os.Symlink(data, "data"))
	require.NoError(t, os.Symlink(run, "run"))
	for _, name := range []string{"folder.npy", "folder.csv", "folder.html"} {
		require.NoError(t, os.Mkdir(name, 0o777))
	}
	const list = "path,label\na.mp4,mine\n"
	runJSON(t, "embed", "run", "data", "-o", "mine.npy")
	runJSON(t, "embed", "run", "data", "-o", "good.npy")
	good := readText(t, "good.npy")
	require.NoError(t, os.WriteFile("mine.csv", []byte(list), 0o666))
	require.NoError(t, os.WriteFile("bad.mp4", []byte("junk"), 0o666))

	for line, want := range map[string]string{
		"embed run absent -o folder.npy":          "it is a folder",
		"embed run absent -o bad.mp4/out.npy":     "not a directory",
		"predict run absent -o folder.csv":        "it is a folder",
		"search run absent a.mp4 -o folder.html":  "it is a folder",
		"report run --data absent -o folder.html": "it is a folder",
		"embed run data -o mine.npy":              "would be replaced",
		"embed run data -o data/train.npy":        "names a list of data",
		"embed run bad.mp4 -o good.npy":           "none of the videos",
		"index run bad.mp4 -o index":              "none of the videos",
		"prepare bad.mp4 -o prepared":             "none of the videos",
	} {
		o := runCate(t, strings.Fields(line)...)
		require.Equal(t, 1, o.status, line)
		require.Contains(t, o.stderr, want, line)
	}
	require.Equal(t, list, readText(t, "mine.csv"))
	require.Equal(t, good, readText(t, "good.npy"))
	require.NoFileExists(t, filepath.Join(data, "train.csv"))
	require.Equal(t, 2, runCate(t, "inspect", "data", "--split", "2").status)

	for line, announces := range map[string]bool{
		"embed run data -o data/features.npy": false,
		"index run data -o index":             false,
		"prepare data -o prepared":            false,
		"eval retrieval run data":             true,
	} {
		o := runCate(t, strings.Fields(line)...)
		require.Zero(t, o.status, o.stderr)
		require.Equal(t, announces, strings.Contains(o.stderr, "holding out"), line)
	}
}

// inWorkshop goes to a folder that has data, run, classifier.safetensors, trunk.safetensors and index.
func inWorkshop(t *testing.T) {
	data := datasettest.Write(t, "folder")
	run := pretrainTiny(t, data)
	t.Chdir(t.TempDir())
	require.NoError(t, os.Symlink(data, "data"))
	require.NoError(t, os.Symlink(run, "run"))
	runJSON(t, "eval", "linear", "run", "data", "-o", "classifier.safetensors")
	runJSON(t, "export", "run", "-o", "trunk.safetensors")
	runJSON(t, "index", "run", "data/left", "-o", "index")
}

func requireRefused(t *testing.T, args []string, file string) {
	t.Helper()
	before := readText(t, file)
	o := runCate(t, args...)
	require.Equal(t, 1, o.status, args)
	require.Contains(t, o.stderr, file+" would be replaced")
	require.Contains(t, o.stderr, "--force")
	require.Equal(t, before, readText(t, file))
}

func TestEveryOutputFollowsTheRule(t *testing.T) {
	inWorkshop(t)
	study := "ablate images data -o study --seeds 1 " + strings.Join(tiny, " ")
	for line, files := range map[string][]string{
		"predict classifier.safetensors data/left -o labels.csv": {"labels.csv"},
		"embed run data/left -o rows.npy":                        {"rows.npy", "rows.csv"},
		"export run -o out.onnx":                                 {"out.onnx"},
		"export run -o out.safetensors":                          {"out.safetensors"},
		"import trunk.safetensors -o in.safetensors":             {"in.safetensors"},
		"eval linear run data -o linear.safetensors":             {"linear.safetensors"},
		"eval linear run data -o linear":                         {"linear/model.safetensors"},
		"search run index data/left/0.mp4 -o hits.html":          {"hits.html"},
		"prepare data/left -o prepared":                          {"prepared/list1.csv"},
		"report run -o report.html":                              {"report.html"},

		study: {"study/images/table.json", "study/images/table.txt", "study/images/table.csv"},
	} {
		args := strings.Fields(line)
		runJSON(t, args...)
		for _, file := range files {
			edited := readText(t, file) + "\n"
			require.NoError(t, os.WriteFile(file, []byte(edited), 0o666))
			requireRefused(t, args, file)
			runJSON(t, append(args, "--force")...)
			require.NotEqual(t, edited, readText(t, file))
		}
		runJSON(t, args...)
	}

	// One command's output is not another's to replace. The absent inputs show that the refusal comes first.
	for line, file := range map[string]string{
		"embed absent absent -o labels.npy":         "labels.csv",
		"predict absent absent -o rows.csv":         "rows.csv",
		"export absent -o classifier.safetensors":   "classifier.safetensors",
		"import absent -o classifier.safetensors":   "classifier.safetensors",
		"search run absent absent -o report.html":   "report.html",
		"report run --data absent -o hits.html":     "hits.html",
		"eval linear run data -o trunk.safetensors": "trunk.safetensors",
	} {
		requireRefused(t, strings.Fields(line), file)
	}
	o := runCate(t, "predict", "classifier.safetensors", "labels.csv", "-o", "labels.csv", "--force")
	require.Contains(t, o.stderr, "names a list of labels.csv itself")
}

func TestLongAndLatin1NamesPassThrough(t *testing.T) {
	inWorkshop(t)
	names := []string{"caf\xe9.mp4", strings.Repeat("x", 245) + ".mp4"}
	require.NoError(t, os.Mkdir("odd", 0o777))
	t.Chdir("odd")
	for i, name := range names {
		require.NoError(t, os.Rename(filepath.Join("../data", []string{"right", "down"}[i], "0.mp4"), name))
	}
	const model = "../classifier.safetensors"
	// requireBoth wants a list that leads to the two videos, and no others.
	requireBoth := func(list string) {
		t.Helper()
		require.True(t, utf8.ValidString(readText(t, list)), list)
		r := runJSON(t, "embed", model, list, "-o", "../again.npy")
		require.Equal(t, []any{2., 0.}, []any{r["rows"], r["skipped"]}, list)
		require.Equal(t, readText(t, "rows.npy"), readText(t, "../again.npy"), list)
	}
	listOf := func(records any) string {
		var paths []string
		for _, record := range records.([]any) {
			paths = append(paths, record.(map[string]any)["path"].(string))
		}
		slices.Sort(paths)
		var text strings.Builder
		table := slices.Collect(slices.Chunk(append([]string{"path"}, slices.Compact(paths)...), 1))
		require.NoError(t, csv.NewWriter(&text).WriteAll(table))
		require.NoError(t, os.WriteFile("found.csv", []byte(text.String()), 0o666))
		return "found.csv"
	}

	runJSON(t, "embed", model, ".", "-o", "rows.npy")
	requireBoth("rows.csv")
	requireBoth(listOf(runJSON(t, "predict", model, ".", "-o", "labels.csv")["predictions"]))
	requireBoth("labels.csv")
	require.NoError(t, os.WriteFile("printed.csv", []byte(runCate(t, "predict", model, ".").stdout), 0o666))
	requireBoth("printed.csv")

	require.EqualValues(t, 2, runJSON(t, "index", model, ".", "-o", "../odd.index")["added"])
	require.EqualValues(t, 2, runJSON(t, "index", model, "rows.csv", "-o", "../odd.index")["unchanged"])
	for _, name := range names {
		search := []string{"search", model, "../odd.index", name, "--top", "99", "-o", name + ".html"}
		requireBoth(listOf(runJSON(t, search...)["hits"]))
		o := runCate(t, search...)
		require.NotContains(t, o.stdout, string(utf8.RuneError))
		require.NotContains(t, o.stderr, "skipped")
		require.True(t, utf8.ValidString(readText(t, name+".html")))
	}
}

func TestClassifiersAndTablesNeedNoReceipt(t *testing.T) {
	inWorkshop(t)
	study := strings.Fields("ablate images data -o study --seeds 1 " + strings.Join(tiny, " "))
	runJSON(t, study...)
	t.Setenv("CATE_CACHE", t.TempDir())
	for _, file := range []string{"classifier.safetensors", "study/images/table.json", "study/images/table.txt"} {
		require.NoError(t, disk.WriteBytes(file, []byte(readText(t, file)))) // a new file, with no attributes
	}
	runJSON(t, study...)
	runJSON(t, "eval", "linear", "run", "data", "-o", "classifier.safetensors")
}
