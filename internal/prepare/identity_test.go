package prepare

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"cate/internal/dataset"
	"cate/internal/dataset/datasettest"
	"cate/internal/disk"
	"cate/internal/video"
	"cate/internal/work"
)

func contents(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return data
}

func prepared(t *testing.T, source string, o Options) *dataset.Set {
	t.Helper()
	dir := t.TempDir()
	require.Empty(t, mustRun(t, scanned(t, source), dir, o).Problems)
	return scanned(t, dir)
}

func origin(it dataset.Item) string { return fmt.Sprintf("%016x", it.Info.Origin) }

func TestTheSameSourceGivesTheSameBytes(t *testing.T) {
	source, renamed := scanned(t, datasettest.Write(t, "folder")), t.TempDir()
	last := len(source.Items) - 1
	for i, it := range source.Items {
		name := fmt.Sprintf("%02d%s", last-i, filepath.Ext(it.Path))
		require.NoError(t, disk.WriteBytes(filepath.Join(renamed, name), contents(t, it.Path)))
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	first := prepared(t, source.Source(), Options{})
	runtime.GOMAXPROCS(4)
	second := prepared(t, renamed, Options{})
	for i, it := range first.Items {
		require.Equal(t, contents(t, it.Path), contents(t, second.Items[last-i].Path))
	}
}

func TestAPreparedVideoKnowsItsFirstSource(t *testing.T) {
	for _, layout := range []string{"folder", "ssv1"} { // videos, and folders of frames
		source := scanned(t, datasettest.Write(t, layout))
		once := prepared(t, source.Source(), Options{})
		twice := prepared(t, once.Source(), Options{ShortSide: 16})
		for i, it := range source.Items {
			require.Zero(t, it.Info.Origin)
			require.Equal(t, it.Digest(), origin(once.Items[i]))
			require.Equal(t, it.Digest(), origin(twice.Items[i]))
		}
	}
}

// withoutOrigins prepares a folder as the first release did, with bytes that encoding again would not give.
func withoutOrigins(t *testing.T, source string) (dir string) {
	t.Helper()
	set := scanned(t, source)
	dir = t.TempDir()
	mustRun(t, set, dir, Options{})
	for _, it := range set.Items {
		err := video.Transcode(t.Context(), it.Path, filepath.Join(dir, it.Name), video.TranscodeOptions{ShortSide: 30})
		require.NoError(t, err)
	}
	return dir
}

func TestVideosPreparedWithoutOriginsStaySeen(t *testing.T) {
	source := t.TempDir()
	for i, name := range []string{"a.mp4", "b.mp4", "c.mp4"} {
		counter(t, filepath.Join(source, name), 3+i)
	}
	dir := withoutOrigins(t, source)
	before, sources := scanned(t, dir).Items, scanned(t, source).Items
	require.Zero(t, before[0].Info.Origin)

	for _, move := range [][2]string{{"c.mp4", "walk/1.mp4"}, {"walk/1.mp4", "x/2.mp4"}, {"b.mp4", "run/b.mp4"}} {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(source, move[1])), 0o777))
		require.NoError(t, os.Rename(filepath.Join(source, move[0]), filepath.Join(source, move[1])))
		require.Equal(t, Result{Reused: 3}, mustRun(t, scanned(t, source), dir, Options{}))
		for i, it := range scanned(t, dir).Items {
			require.Equal(t, before[i].Digest(), it.Digest())
			require.Equal(t, sources[i].Digest(), origin(it))
		}
	}
}

func TestMovedSourcesOfOneSizeAndTimeAreNotMixedUp(t *testing.T) {
	for _, hasOrigins := range []bool{false, true} {
		source, dir, when := t.TempDir(), t.TempDir(), time.Unix(1e9, 0)
		for i, name := range []string{"a.mp4", "b.mp4"} {
			path := filepath.Join(source, name)
			counter(t, path, 3+i)
			require.NoError(t, os.Truncate(path, 1<<14))
			require.NoError(t, os.Chtimes(path, when, when))
		}
		if hasOrigins {
			mustRun(t, scanned(t, source), dir, Options{})
		} else {
			dir = withoutOrigins(t, source)
		}
		require.NoError(t, os.Rename(filepath.Join(source, "a.mp4"), filepath.Join(source, "d.mp4")))
		require.NoError(t, os.Rename(filepath.Join(source, "b.mp4"), filepath.Join(source, "c.mp4")))
		mustRun(t, scanned(t, source), dir, Options{})
		require.Equal(t, outline(t, scanned(t, source)), outline(t, scanned(t, dir)))
	}
}

func TestAnyNameThatTheFileSystemAllows(t *testing.T) {
	source, dir := filepath.Join(t.TempDir(), "vid\xe9os"), t.TempDir()
	long, wide := strings.Repeat("x", disk.MaxName-4), strings.Repeat("日", (disk.MaxName-4)/3)
	names := []string{
		"a/" + long[6:] + ".mp4", "a/" + long + ".mp4", "a/" + long + ".avi", "a/" + long + "x.ts",
		"a/" + wide + ".mp4", "a/" + wide + ".avi", "a/b.avi", "a/b.mp4/c.mp4",
		"th\xe9/caf\xe9.mp4", "th\xe9/caf\xe8.mp4", "th\xe9/a\x01\r\n.mp4",
		strings.Repeat("\u0958", disk.MaxName/3) + "/d.mp4", // a letter that is twice as long when normalised
	}
	for i, name := range names {
		made := filepath.Join(t.TempDir(), "made.mp4")
		counter(t, made, 2+i)
		require.NoError(t, disk.WriteBytes(filepath.Join(source, name), contents(t, made)))
	}
	require.Equal(t, Result{Written: len(names)}, mustRun(t, scanned(t, source), dir, Options{}))
	require.Equal(t, outline(t, scanned(t, source)), outline(t, scanned(t, dir)))
	require.Equal(t, Result{Reused: len(names)}, mustRun(t, scanned(t, source), dir, Options{}))
}

func TestWideValuesPreparedWithoutOriginsAreEncodedAgain(t *testing.T) {
	source := t.TempDir()
	counter(t, filepath.Join(source, "ordinary.mp4"), 3)
	out, err := exec.Command("ffmpeg", "-nostdin", "-v", "error", "-f", "lavfi", "-i", "testsrc2=s=96x64:r=25:d=0.2",
		"-vf", "format=gray16le", "-c:v", "ffv1", filepath.Join(source, "wide.mkv")).CombinedOutput()
	require.NoError(t, err, string(out))
	dir := t.TempDir()
	mustRun(t, scanned(t, source), dir, Options{})
	for _, name := range []string{"ordinary.mp4", "wide.mp4"} {
		counter(t, filepath.Join(dir, name), 3)
	}
	require.Equal(t, Result{Written: 1, Reused: 1}, mustRun(t, scanned(t, source), dir, Options{}))
	require.Equal(t, Result{Reused: 2}, mustRun(t, scanned(t, source), dir, Options{}))
}

func TestAListWithNoReceiptIsReplacedOnlyIfUnchanged(t *testing.T) {
	source, dir := t.TempDir(), t.TempDir()
	for i := range 24 {
		counter(t, filepath.Join(source, fmt.Sprintf("%d/day%d_%d.mp4", i%2, i%8, i)), 2+i)
	}
	ungrouped, err := dataset.LoadUnsplit(t.Context(), source, dataset.Options{}, work.Options{})
	require.NoError(t, err)
	mustRun(t, ungrouped, dir, Options{})
	list := filepath.Join(dir, "list1.csv")
	before := contents(t, list)
	t.Setenv("CATE_CACHE", t.TempDir())

	require.NoError(t, disk.WriteBytes(list, bytes.Replace(before, []byte(",0,"), []byte(",1,"), 1)))
	_, err = Run(t.Context(), scanned(t, source), dir, Options{})
	require.ErrorIs(t, err, fs.ErrExist)

	require.NoError(t, disk.WriteBytes(list, before))
	require.Equal(t, Result{Reused: 24}, mustRun(t, scanned(t, source), dir, Options{}))
	require.NotEqual(t, before, contents(t, list), "each day is now on one side")
}

func TestAListWithNoReceiptIsKnownAfterItsSourceHasChanged(t *testing.T) {
	for name, change := range map[string]func(source string){
		"more videos": func(source string) { counter(t, filepath.Join(source, "b2.mp4"), 9) },
		"labelled": func(source string) {
			require.NoError(t, os.Mkdir(filepath.Join(source, "walk"), 0o777))
			require.NoError(t, os.Rename(filepath.Join(source, "a.mp4"), filepath.Join(source, "walk", "a.mp4")))
		},
	} {
		source, dir := t.TempDir(), t.TempDir()
		for i, name := range []string{"a.mp4", "b.mp4", "caf\xe9.mp4"} {
			counter(t, filepath.Join(source, name), 3+i)
		}
		mustRun(t, scanned(t, source), dir, Options{})
		list := filepath.Join(dir, "list1.csv")
		before := string(contents(t, list))
		t.Setenv("CATE_CACHE", t.TempDir())
		change(source)

		for _, row := range []string{"", "b.mp4,run,train,\n", "b.mp4,,test,\n", "b.mp4,,train,monday\n"} {
			edited := strings.Replace(before, "b.mp4,,train,\n", row, 1)
			require.NoError(t, disk.WriteBytes(list, []byte(edited)))
			_, err := Run(t.Context(), scanned(t, source), dir, Options{})
			require.ErrorIs(t, err, fs.ErrExist, "%s, %q", name, row)
			require.Equal(t, edited, string(contents(t, list)))
		}
		require.NoError(t, disk.WriteBytes(list, []byte(before)))
		require.Equal(t, 3, mustRun(t, scanned(t, source), dir, Options{}).Reused, name)
		require.Equal(t, outline(t, scanned(t, source)), outline(t, scanned(t, dir)), name)
	}
}

func TestAVideoWithNoOriginThatLostAFrameAtAPauseIsEncodedAgain(t *testing.T) {
	source, dir := t.TempDir(), t.TempDir()
	for _, name := range []string{"short.mkv", "whole.mkv"} {
		out, err := exec.Command("ffmpeg", "-nostdin", "-v", "error", "-f", "lavfi", "-i", "testsrc2=s=64x32:r=10:d=1",
			"-vf", "setpts='PTS+gte(N,5)*7200/TB'", "-c:v", "ffv1", filepath.Join(source, name)).CombinedOutput()
		require.NoError(t, err, string(out))
	}
	mustRun(t, scanned(t, source), dir, Options{})
	counter(t, filepath.Join(dir, "short.mp4"), 9)
	counter(t, filepath.Join(dir, "whole.mp4"), 10)
	require.Equal(t, Result{Written: 1, Reused: 1}, mustRun(t, scanned(t, source), dir, Options{}))
	require.Equal(t, outline(t, scanned(t, source)), outline(t, scanned(t, dir)))
}
