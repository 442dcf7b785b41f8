package dataset

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"cate/internal/dataset/datasettest"
	"cate/internal/video"
	"cate/internal/video/videotest"
	"cate/internal/work"
)

func TestMain(m *testing.M) { datasettest.Main(m) }

func mustScan(t testing.TB, s *Set) *Set {
	t.Helper()
	require.NoError(t, s.Scan(t.Context(), ScanOptions{}))
	return s
}

func scanned(t testing.TB, path string) *Set {
	t.Helper()
	return mustScan(t, mustOpen(t, path, Options{}))
}

func TestBadFilesAreNamedAndCounted(t *testing.T) {
	dir := datasettest.Write(t, "folder")
	before, err := scanned(t, dir).Evaluation()
	require.NoError(t, err)
	require.NoError(t, os.Truncate(before.Test[0].Path, 0))
	s := mustOpen(t, dir, Options{})
	require.NoError(t, os.Remove(before.Train[0].Path))

	calls := 0
	w := work.Options{Progress: func(p work.Progress) { calls = p.Done }}
	require.NoError(t, s.Scan(t.Context(), ScanOptions{Verify: true, Work: w}))
	require.Equal(t, 15, calls)
	require.ElementsMatch(t, []Problem{
		{before.Test[0].Path, "the file is empty", true},
		{before.Train[0].Path, "no such file or directory", true},
	}, s.Problems)
	after, err := mustScan(t, s).Evaluation()
	require.NoError(t, err)
	require.Equal(t, Evaluation{Train: before.Train[1:], Test: before.Test[1:], Split: Val, Unusable: 1}, after)
}

func TestMostlyMissingShowsAPath(t *testing.T) {
	list := listWith(t, "v/a.mp4\nv/b.mp4")
	err := mustOpen(t, list, Options{}).Scan(t.Context(), ScanOptions{})
	require.ErrorContains(t, err, "2 of the 2 files")
	require.ErrorContains(t, err, filepath.Join(filepath.Dir(list), "v/a.mp4"))
}

func TestScanStopsWhenInterrupted(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	require.ErrorIs(t, mustOpen(t, listWith(t, "a.mp4"), Options{}).Scan(ctx, ScanOptions{}), context.Canceled)
}

func TestCopiesAndLinksDoNotLeak(t *testing.T) {
	dir := datasettest.Write(t, "list")
	file := func(id int) string { return filepath.Join(dir, "videos", fmt.Sprint(id, ".mp4")) }
	copyFile(t, file(1), file(2))
	require.NoError(t, os.Remove(file(7)))
	require.NoError(t, os.Symlink(file(6), file(7)))
	s := scanned(t, dir)
	require.Equal(t, []Problem{
		{Path: file(2), Reason: "in both train and test (as videos/1.mp4), so not trained on"},
		{Path: file(7), Reason: "in both train and test (as videos/6.mp4), so not trained on"},
	}, s.Problems)
	require.Len(t, s.Pretraining(false), 10)
}

func TestCopiesShareASideOfTheHoldout(t *testing.T) {
	dir := datasettest.Write(t, "folder")
	for _, it := range mustOpen(t, dir, Options{}).Items {
		copyFile(t, it.Path, it.Path+" copy.mp4")
	}
	s := scanned(t, dir)
	require.Empty(t, s.Problems)
	require.NotEmpty(t, inSplit(s, Val))
	for i := 0; i < len(s.Items); i += 2 {
		require.Equal(t, s.Items[i].Split, s.Items[i+1].Split)
	}
}

func TestCacheIsUsedUntilAFileChanges(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.mp4")
	write := func(frames int) {
		videotest.Counter(t, path, video.WriteOptions{Width: 32, Height: 32, FPS: 10}, frames)
	}
	write(5)
	first := scanned(t, path)
	require.Equal(t, 5, first.Items[0].Info.Frames)

	stat, err := os.Stat(path)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(path, make([]byte, stat.Size()), 0o666))
	require.NoError(t, os.Chtimes(path, stat.ModTime(), stat.ModTime()))
	require.Equal(t, first.Items, scanned(t, path).Items, "a file of the same size and time is not read")

	write(7)
	longer := scanned(t, path)
	require.Equal(t, 7, longer.Items[0].Info.Frames)
	require.NotEqual(t, Fingerprint(first.Items), Fingerprint(longer.Items))
}

func TestVerifyingSharesTheCache(t *testing.T) {
	dir := datasettest.Write(t, "folder")
	quick := scanned(t, dir)
	require.False(t, openCache(dir).facts[0].Verified)
	require.NoError(t, mustOpen(t, dir, Options{}).Scan(t.Context(), ScanOptions{Verify: true}))
	require.Equal(t, quick.Items, scanned(t, dir).Items)
	require.True(t, openCache(dir).facts[0].Verified, "verifying replaces a probe, and is not replaced by one")
}

func TestCacheTrouble(t *testing.T) {
	dir := datasettest.Write(t, "list")
	sets, errs := make([]*Set, 4), make([]error, 4)
	var scans sync.WaitGroup
	for i := range sets {
		sets[i] = mustOpen(t, dir, Options{})
		scans.Go(func() { errs[i] = sets[i].Scan(t.Context(), ScanOptions{}) })
	}
	scans.Wait()
	require.Equal(t, make([]error, 4), errs)
	cache := openCache(dir)
	require.Len(t, cache.facts, 15)

	require.NoError(t, os.Truncate(cache.path, 100))
	require.Equal(t, sets[0].Items, scanned(t, dir).Items)

	t.Setenv("CATE_CACHE", cache.path) // a file, so nothing can be written under it
	s := scanned(t, dir)
	require.Equal(t, sets[0].Items, s.Items)
	require.Contains(t, s.Notes[0], "the scan is not cached")
}

func TestAMovedSetIsTheSame(t *testing.T) {
	dir, moved := datasettest.Write(t, "folder"), t.TempDir()
	require.NoError(t, os.CopyFS(moved, os.DirFS(dir)))
	require.Equal(t, Fingerprint(scanned(t, dir).Pretraining(false)), Fingerprint(scanned(t, moved).Pretraining(false)))
}

func BenchmarkCachedList(b *testing.B) {
	for _, rows := range []int{25_000, 250_000} {
		b.Run(fmt.Sprint(rows), func(b *testing.B) {
			var contents strings.Builder
			files := make([]string, rows)
			for i := range files {
				files[i] = fmt.Sprintf("videos/%d/%d.mp4", i%400, i)
				fmt.Fprintf(&contents, "%s,class %d\n", files[i], i%400)
			}
			list := listWith(b, contents.String(), files...)
			facts := make([]fact, rows)
			for i, name := range files {
				stat, err := os.Stat(filepath.Join(filepath.Dir(list), name))
				require.NoError(b, err)
				facts[i] = fact{
					Name:     name,
					Modified: stat.ModTime().UnixNano(),
					Info:     video.Info{Frames: 300},
					Digest:   uint64(i),
				}
			}
			require.NoError(b, openCache(list).update(facts))
			b.ReportAllocs()
			for b.Loop() {
				require.Equal(b, rows, len(scanned(b, list).Items))
			}
		})
	}
}
