package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"cate/internal/dataset/datasettest"
	"cate/internal/engine/enginetest"
	"cate/internal/video/videotest"
)

func TestIndexThenSearch(t *testing.T) {
	data := datasettest.Write(t, "folder")
	run := pretrainTiny(t, data)
	index := filepath.Join(t.TempDir(), "index")
	counts := func(data string, flags ...string) []any {
		r := runJSON(t, append([]string{"index", run, data, "-o", index}, flags...)...)
		return []any{r["added"], r["updated"], r["unchanged"], r["removed"], r["videos"], r["hop"]}
	}
	require.Equal(t, []any{5., 0., 0., 0., 5., .5}, counts(filepath.Join(data, "left"), "--hop", "0.5"))
	require.Equal(t, []any{5., 0., 0., 0., 10., .5}, counts(filepath.Join(data, "down")))
	require.NoError(t, os.Rename(filepath.Join(data, "left/0.mp4"), filepath.Join(data, "left/1.mp4")))
	require.Equal(t, []any{5., 1., 8., 0., 15., .5}, counts(data), "the first collection still holds left/0.mp4")
	require.Equal(t, []any{0., 0., 14., 1., 14., .5}, counts(data, "--prune"))

	t.Chdir(data)
	span := []string{"search", run, index, "down/2.mp4", "--from", "1", "--to", "1.17", "--top", "3"}
	hits := runJSON(t, span...)["hits"].([]any)
	require.Len(t, hits, 3)
	best := hits[0].(map[string]any)
	require.True(t, strings.HasSuffix(best["path"].(string), "down/2.mp4"), best)
	require.InDelta(t, 1, best["start"], 1e-9)
	require.InDelta(t, 1, best["score"], 1e-3)

	printed := runCate(t, append(span, "-o", "hits.html")...).stdout
	require.Contains(t, printed, "1.000      1.00      1.17  down/2.mp4\n")
	page, err := os.ReadFile("hits.html")
	require.NoError(t, err)
	require.Equal(t, 4, strings.Count(string(page), "data:image/jpeg"))

	other := pretrainTiny(t, data, "--seed", "1")
	for _, c := range []struct {
		status int
		want   string
		args   []string
	}{
		{1, "another model", []string{"search", other, index, "down/2.mp4"}},
		{1, "another model", []string{"index", other, data, "-o", index}},
		{1, "hop of 0.5 seconds, not 1", []string{"index", run, data, "-o", index, "--hop", "1"}},
		{1, "not an index", []string{"search", run, data, "down/2.mp4"}},
		{1, "not within its 2.00 seconds", []string{"search", run, index, "down/2.mp4", "--from", "9"}},
		{2, "from 2 to 1", []string{"search", run, index, "down/2.mp4", "--from", "2", "--to", "1"}},
		{2, "must end in .html", []string{"search", run, index, "down/2.mp4", "-o", "down/2.mp4"}},
	} {
		o := runCate(t, c.args...)
		require.Equal(t, c.status, o.status, o.stderr)
		require.Contains(t, o.stderr, c.want)
	}
}

func TestSearchRefusesDamageThatIndexMends(t *testing.T) {
	inWorkshop(t)
	search := []string{"search", "run", "index", "data/left/0.mp4", "--top", "3"}
	update := []string{"index", "run", "data/left", "-o", "index"}
	want := runCate(t, search...).stdout
	damage := func(file string) {
		data := []byte(readText(t, file))
		data[len(data)/2] ^= 0x40
		require.NoError(t, os.WriteFile(file, data, 0o666))
	}

	damage("index/vectors-0.bin")
	o := runCate(t, search...)
	require.Equal(t, 1, o.status)
	require.Contains(t, o.stderr, "index is damaged in the windows of 1 of its 5 videos: run `cate index` on")
	r := runJSON(t, update...)
	require.Equal(t, []any{1., 0., 4.}, []any{r["repaired"], r["updated"], r["unchanged"]})

	damage("index/catalogue.gob")
	o = runCate(t, search...)
	require.Equal(t, want, o.stdout)
	require.Contains(t, o.stderr, "catalogue.gob is damaged")
	require.Contains(t, runCate(t, update...).stderr, "restored from its copy")
	require.Equal(t, outcome{stdout: want}, runCate(t, search...))
}

func TestSearchTellsLeftFromRight(t *testing.T) {
	data, index, r := t.TempDir(), t.TempDir(), rand.New(rand.NewPCG(enginetest.Seed(t), 0))
	ways := []string{"right", "left"}
	for i := range 12 {
		videotest.Swipes(t, r, filepath.Join(data, ways[i%2], fmt.Sprint(i, "x.mp4")), i%2)
	}
	// This encoder sees one frame at a time, and has learnt nothing.
	run := pretrainTiny(t, data, "--temporal=false", "--motion=0", "--frames=6", "--stride=1", "--size=32", "--lr=0")
	runJSON(t, "index", run, data, "-o", index)
	for way, name := range ways {
		query := filepath.Join(t.TempDir(), "query.mp4")
		videotest.Swipes(t, r, query, way)
		for _, span := range [][]string{nil, {"--from=0.75", "--to=1.25"}} {
			hits := runJSON(t, append([]string{"search", run, index, query, "--top=3"}, span...)...)["hits"].([]any)
			require.Len(t, hits, 3)
			for _, hit := range hits {
				require.Equal(t, name, filepath.Base(filepath.Dir(hit.(map[string]any)["path"].(string))), span)
			}
		}
	}
}

func TestASpanBetweenTheIndexsWindowsFindsItself(t *testing.T) {
	data, index := filepath.Join(t.TempDir(), "long.mp4"), t.TempDir()
	videotest.Recording{}.Cut(t, data, 0, 600)
	run := pretrainTiny(t, data, "--frames=7", "--stride=2", "--size=32", "--lr=0") // windows of 0.65 s
	runJSON(t, "index", run, data, "-o", index, "--hop=0.3")
	for i := range 10 {
		from := 2.7*float64(i) + 0.1
		span := []string{fmt.Sprint("--from=", from), fmt.Sprint("--to=", from+0.65)}
		hit := runJSON(t, append([]string{"search", run, index, data}, span...)...)["hits"].([]any)[0].(map[string]any)
		require.InDelta(t, from-0.1, hit["start"], 1e-6)
		require.InDelta(t, 1, hit["score"], 1e-3)
	}
}
