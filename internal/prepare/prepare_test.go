package prepare

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"cate/internal/dataset"
	"cate/internal/dataset/datasettest"
	"cate/internal/video"
	"cate/internal/video/videotest"
)

func TestMain(m *testing.M) { datasettest.Main(m) }

func scanned(t *testing.T, path string) *dataset.Set {
	t.Helper()
	s, err := dataset.Open(path, dataset.Options{})
	require.NoError(t, err)
	require.NoError(t, s.Scan(t.Context(), dataset.ScanOptions{}))
	return s
}

func mustRun(t *testing.T, s *dataset.Set, dir string, o Options) Result {
	t.Helper()
	result, err := Run(t.Context(), s, dir, o)
	require.NoError(t, err)
	return result
}

func counter(t *testing.T, path string, frames int) {
	t.Helper()
	videotest.Counter(t, path, video.WriteOptions{Width: 64, Height: 32, FPS: 10}, frames)
}

// outline is all that preparing must keep.
func outline(t *testing.T, s *dataset.Set) []string {
	t.Helper()
	variants, err := s.Variants()
	require.NoError(t, err)
	var lines []string
	for _, v := range variants {
		require.NoError(t, v.Scan(t.Context(), dataset.ScanOptions{}))
		lines = append(lines, fmt.Sprint(v.Layout, v.Classes, v.OfficialSplits, v.Targets, len(v.Pretraining(false))))
		for _, it := range v.Items {
			lines = append(lines, fmt.Sprint(it.Label, it.Split, it.Group, it.Info.Frames))
		}
	}
	return lines
}

func TestEveryLayoutSurvives(t *testing.T) {
	for _, layout := range datasettest.Layouts() {
		t.Run(layout, func(t *testing.T) {
			source, dir := scanned(t, datasettest.Write(t, layout)), t.TempDir()
			_, err := Run(t.Context(), source, dir, Options{})
			if layout == "dsprites" {
				require.ErrorContains(t, err, "needs no preparing")
				return
			}
			require.NoError(t, err)
			require.Equal(t, outline(t, source), outline(t, scanned(t, dir)))
		})
	}
}

func TestAwkwardNamesStayInsideAndApart(t *testing.T) {
	root := t.TempDir()
	for i, name := range []string{"set/a.mp4", "set/a.avi", "a.mp4", "b.mp4", "set/=c.mp4"} {
		counter(t, filepath.Join(root, name), 3+i)
	}
	require.NoError(t, os.Link(filepath.Join(root, "set/a.mp4"), filepath.Join(root, "set/twin.mp4")))
	list, dir := filepath.Join(root, "set/list.csv"), filepath.Join(root, "set/out")
	rows := "path,label,split,group\n" +
		"a.mp4,=x,test,g\n" +
		"a.avi,NA,train,\n" +
		"../a.mp4,y,train,-1\n" +
		root + "/b.mp4,y,train,\n" +
		"=c.mp4,y,train,\n" +
		"twin.mp4,y,train,"
	require.NoError(t, os.WriteFile(list, []byte(rows), 0o666))

	source := scanned(t, list)
	mustRun(t, source, dir, Options{ShortSide: 16})
	prepared := scanned(t, dir)
	require.Equal(t, outline(t, source), outline(t, prepared))
	for i, name := range []string{"a.mp4", "a~2.mp4", "a~3.mp4", root[1:] + "/b.mp4", "=c.mp4"} {
		it := prepared.Items[i]
		require.Equal(t, filepath.Join(dir, name), it.Path)
		require.Equal(t, []int{32, 16}, []int{it.Info.Width, it.Info.Height})
	}
}

func TestResumesAndSkips(t *testing.T) {
	source, dir := scanned(t, datasettest.Write(t, "folder")), t.TempDir()
	ctx, cancel := context.WithCancel(t.Context())
	_, err := Run(ctx, source, dir, Options{Progress: func(int, int) { cancel() }})
	require.ErrorIs(t, err, context.Canceled)
	_, err = dataset.Open(dir, dataset.Options{})
	require.ErrorContains(t, err, "not completely prepared")

	result := mustRun(t, source, dir, Options{})
	require.Positive(t, result.Reused)
	require.Equal(t, 15, result.Reused+result.Written)

	counter(t, source.Items[0].Path, 9)
	require.NoError(t, os.Remove(filepath.Join(dir, source.Items[1].Name)))
	require.NoError(t, os.Truncate(source.Items[2].Path, 0))
	empty := dataset.Problem{Path: source.Items[2].Path, Reason: "the file is empty", Skipped: true}
	want := Result{Written: 2, Reused: 12, Problems: []dataset.Problem{empty}}
	require.Equal(t, want, mustRun(t, source, dir, Options{}))
	prepared := scanned(t, dir)
	require.Len(t, prepared.Items, 14)
	require.Equal(t, 9, prepared.Items[0].Info.Frames)
}

func TestRefusals(t *testing.T) {
	data, other := filepath.Join(t.TempDir(), "data"), t.TempDir()
	counter(t, filepath.Join(data, "a.mp4"), 3)
	require.NoError(t, os.Symlink(data, filepath.Join(other, "link")))
	source := scanned(t, data)
	smaller, busy, newer := t.TempDir(), t.TempDir(), t.TempDir()
	mustRun(t, source, smaller, Options{ShortSide: 16})
	held, err := openJournal(busy, data, 0)
	require.NoError(t, err)
	defer held.close()
	require.NoError(t, os.WriteFile(filepath.Join(newer, journalName), []byte(`{"version": 2}`), 0o666))

	for dir, message := range map[string]string{
		data:                             "is inside",
		filepath.Join(other, "link/out"): "is inside",
		filepath.Dir(data):               "holds the source",
		other:                            "is not empty",
		smaller:                          "with short side 16",
		busy:                             "another process",
		newer:                            "newer cate",
	} {
		_, err := Run(t.Context(), source, dir, Options{})
		require.ErrorContains(t, err, message)
	}
	left, err := os.ReadDir(data)
	require.NoError(t, err)
	require.Len(t, left, 1)
}

func TestJournalVersion1(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, journalName), []byte(`
{"version":1,"source":"/data","short_side":256}
{"output":"b.mp4","na
{"output":"a.mp4","name":"a.avi","size":10,"modified":20}`), 0o666))
	j, err := openJournal(dir, "/data", 256)
	require.NoError(t, err)
	defer j.close()
	want := entry{Output: "a.mp4", Name: "a.avi", Size: 10, Modified: 20}
	require.Equal(t, map[string]entry{"a.mp4": want}, j.earlier)
}
