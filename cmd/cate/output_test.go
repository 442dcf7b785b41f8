package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"cate/internal/dataset/datasettest"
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
