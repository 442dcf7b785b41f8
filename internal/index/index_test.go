package index

import (
	"math"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"cate/internal/config"
	"cate/internal/dataset"
	"cate/internal/encoder"
	"cate/internal/work"
)

var header = Header{Model: "0123456789abcdef", Width: 4, Hop: 1}

// A test video is text: each letter, a to d, is a window of two seconds that points along one axis.
func features(letter rune) []float32 {
	f := []float32{1, 1, 1, 1}
	f[letter-'a'] = 3
	return f
}

func write(t *testing.T, dir string, videos map[string]string) string {
	require.NoError(t, os.MkdirAll(dir, 0o777))
	for name, text := range videos {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666))
	}
	return dir
}

func plan(t *testing.T, dir, source string) (*Writer, Plan) {
	w, err := OpenWriter(dir, header)
	require.NoError(t, err)
	paths, err := filepath.Glob(filepath.Join(source, "*.txt"))
	require.NoError(t, err)
	var items []dataset.Item
	for _, path := range paths {
		items = append(items, dataset.Item{Path: path, Name: filepath.Base(path)})
	}
	p, err := w.Plan(t.Context(), source, items, config.Clip{}, nil)
	require.NoError(t, err)
	return w, p
}

func add(t *testing.T, w *Writer, p Pending) {
	text, err := os.ReadFile(p.Item.Path)
	require.NoError(t, err)
	var windows []encoder.Window
	for i, letter := range string(text) {
		windows = append(windows, encoder.Window{From: float64(i), To: float64(i + 2), Features: features(letter)})
	}
	require.NoError(t, w.Add(p, windows))
}

// update indexes a folder, and counts the embedded, unchanged and removed videos.
func update(t *testing.T, dir, source string) [3]int {
	w, p := plan(t, dir, source)
	for _, pending := range p.Pending {
		add(t, w, pending)
	}
	require.NoError(t, w.Close())
	return [3]int{len(p.Pending), p.Unchanged, p.Removed}
}

func search(t *testing.T, dir string, letter rune, top int) []Hit {
	r, err := Open(dir)
	require.NoError(t, err)
	defer r.Close()
	hits, err := r.Search(t.Context(), one(features(letter)), top)
	require.NoError(t, err)
	return hits
}

func tempDir(t *testing.T) string {
	dir, err := realPath(t.TempDir())
	require.NoError(t, err)
	return dir
}

func TestHitsAreDistinctMomentsScoredFromTheCentre(t *testing.T) {
	dir, videos := tempDir(t), write(t, tempDir(t), map[string]string{"1.txt": "aaaaabbbba", "2.txt": "cd"})
	update(t, dir, videos)
	hits := search(t, dir, 'a', 10)
	require.Len(t, hits, 3)
	require.Equal(t, []float64{0, 9, 0}, []float64{hits[0].From, hits[1].From, hits[2].From})
	require.InDelta(t, 1, hits[1].Score, 1e-6)
	require.Equal(t, hits[:2], search(t, dir, 'a', 2))

	var ac, aa, cc float64 // the 12 windows sum to (24, 20, 14, 14), before they are scaled alike
	for i, sum := range []float64{24, 20, 14, 14} {
		a, c := float64(features('a')[i])-sum/13, float64(features('c')[i])-sum/13
		ac += a * c
		aa += a * a
		cc += c * c
	}
	require.InDelta(t, ac/math.Sqrt(aa*cc), hits[2].Score, 1e-6)
}

func TestNearlyIdenticalWindowsAreToldApart(t *testing.T) {
	dir := tempDir(t)
	w, p := plan(t, dir, write(t, tempDir(t), map[string]string{"1.txt": "a"}))
	windows := make([]encoder.Window, 20_000)
	for i := range windows {
		nearlyA := []float32{3, 1, 1, 1 + float32(i%2)/500}
		windows[i] = encoder.Window{From: float64(2 * i), To: float64(2*i + 1), Features: nearlyA}
	}
	require.NoError(t, w.Add(p.Pending[0], windows))
	require.NoError(t, w.Close())
	hits := search(t, dir, 'a', len(windows))
	require.InDelta(t, 1, hits[0].Score, 1e-4)
	require.Less(t, hits[len(hits)-1].Score, float32(-0.9))
}

func TestUpdatesEqualAFreshIndex(t *testing.T) {
	dir, videos := tempDir(t), write(t, tempDir(t), map[string]string{"1.txt": "ab", "2.txt": "cc", "3.txt": "dddd"})
	require.Equal(t, [3]int{3, 0, 0}, update(t, dir, videos))
	require.Equal(t, [3]int{0, 3, 0}, update(t, dir, videos))
	before, err := Open(dir)
	require.NoError(t, err)
	defer before.Close()

	write(t, videos, map[string]string{"1.txt": "ab", "2.txt": "ca", "4.txt": "b"})
	for _, name := range []string{"1.txt", "2.txt"} {
		require.NoError(t, os.Chtimes(filepath.Join(videos, name), time.Time{}, time.Unix(1e9, 0)))
	}
	require.NoError(t, os.Remove(filepath.Join(videos, "3.txt")))
	require.Equal(t, [3]int{2, 1, 1}, update(t, dir, videos))
	fresh := tempDir(t)
	update(t, fresh, videos)
	require.Equal(t, search(t, fresh, 'd', 9), search(t, dir, 'd', 9))
	require.NoFileExists(t, filepath.Join(dir, "vectors-0.bin"), "dropped rows give their space back")

	hits, err := before.Search(t.Context(), one(features('d')), 1)
	require.NoError(t, err)
	require.Equal(t, "3.txt", filepath.Base(hits[0].Path), "a reader keeps what it opened")
	require.True(t, hits[0].Stale)
}

func TestCollectionsKeepApartAndMove(t *testing.T) {
	base := tempDir(t)
	at := func(path string) string { return filepath.Join(base, path) }
	update(t, at("old/index"), write(t, at("old/first"), map[string]string{"1.txt": "a"}))
	second := write(t, at("old/second"), map[string]string{"1.txt": "b"})
	require.Equal(t, [3]int{1, 0, 0}, update(t, at("old/index"), second))

	require.NoError(t, os.CopyFS(at("new"), os.DirFS(at("old"))))
	require.Equal(t, at("new/first/1.txt"), search(t, at("new/index"), 'a', 1)[0].Path)
	t.Chdir(at("new/second"))
	require.Equal(t, [3]int{0, 1, 0}, update(t, "../index", "."))

	require.NoError(t, os.Rename(at("new/index"), at("alone")))
	require.Equal(t, at("new/first/1.txt"), search(t, at("alone"), 'a', 1)[0].Path)

	require.NoError(t, os.RemoveAll(at("new/first")))
	w, _ := plan(t, at("alone"), at("new/second"))
	removed, err := w.Prune()
	require.NoError(t, err)
	require.Equal(t, 1, removed)
	require.NoError(t, w.Close())
	require.Len(t, search(t, at("alone"), 'a', 9), 1)
}

func TestACrashKeepsWhatWasCommitted(t *testing.T) {
	dir, videos := tempDir(t), write(t, tempDir(t), map[string]string{"1.txt": "a", "2.txt": "bbb"})
	w, p := plan(t, dir, videos)
	_, err := OpenWriter(dir, header)
	require.ErrorContains(t, err, "another cate process")
	w.committed = time.Time{} // a commit is due
	add(t, w, p.Pending[0])
	w.committed = time.Now().Add(time.Hour)
	add(t, w, p.Pending[1])
	w.release()

	require.Len(t, search(t, dir, 'b', 9), 1)
	require.Equal(t, [3]int{1, 1, 0}, update(t, dir, videos))
	require.Equal(t, filepath.Join(videos, "2.txt"), search(t, dir, 'b', 1)[0].Path)
}

// storedIndex gives a copy of the fixture of a version, and of its videos.
func storedIndex(t *testing.T, version string) (dir, videos string) {
	base := tempDir(t)
	require.NoError(t, os.CopyFS(base, os.DirFS(filepath.Join("testdata", version))))
	return filepath.Join(base, "index"), filepath.Join(base, "videos")
}

func TestEveryVersionOpensWhole(t *testing.T) {
	for _, name := range []string{"v1", "v2"} {
		dir, videos := storedIndex(t, name)
		fresh := tempDir(t)
		update(t, fresh, videos)
		want, stored := everyHit(t, fresh), filesOf(t, dir)
		require.Equal(t, Hit{Path: filepath.Join(videos, "1.txt"), From: 2, To: 4, Score: want[2][0].Score}, want[2][0])
		require.InDelta(t, 1, want[2][0].Score, 1e-6)
		require.Equal(t, want, everyHit(t, dir))
		require.Equal(t, stored, filesOf(t, dir), "searching changes nothing")

		require.Equal(t, [3]int{0, 2, 0}, update(t, dir, videos), "nothing is embedded again")
		require.Equal(t, want, everyHit(t, dir))
		requireSound(t, dir)

		// A migration that stopped before its last step has the new catalogue and the old header.
		write(t, dir, map[string]string{headerFile: stored[headerFile]})
		require.Equal(t, want, everyHit(t, dir))
		require.Equal(t, [3]int{0, 2, 0}, update(t, dir, videos))
		requireSound(t, dir)
	}
}

func TestTheStoredVersion2HasEveryField(t *testing.T) {
	dir, _ := storedIndex(t, "v2")
	x, err := load(dir)
	require.NoError(t, err)
	require.Empty(t, x.passedOver)
	require.True(t, x.WholeFrames)
	require.Equal(t, []bool{true, true}, []bool{x.Files[0].Current, x.Files[1].Current})
}

func TestNoHitsAndNoWindowsAreErrors(t *testing.T) {
	dir := tempDir(t)
	w, p := plan(t, dir, write(t, tempDir(t), map[string]string{"1.txt": "a", "2.txt": ""}))
	add(t, w, p.Pending[0])
	require.ErrorContains(t, w.Add(p.Pending[1], nil), "2.txt has no windows")
	require.NoError(t, w.Close())
	require.Len(t, search(t, dir, 'a', math.MaxInt), 1)

	r, err := Open(dir)
	require.NoError(t, err)
	defer r.Close()
	for _, top := range []int{0, -1} {
		_, err := r.Search(t.Context(), one(features('a')), top)
		require.ErrorIs(t, err, work.ErrUsage)
	}
}

func TestOtherFilesAreSpared(t *testing.T) {
	site := write(t, tempDir(t), map[string]string{headerFile: `{"pages": []}`})
	_, err := OpenWriter(site, header)
	require.ErrorContains(t, err, "index into a new folder")
	require.Equal(t, map[string]string{headerFile: `{"pages": []}`}, filesOf(t, site))

	dir, videos := storedIndex(t, "v2")
	mine := map[string]string{"vectors-old.bin": "mine", "vectors-1.bin.bak": "mine", "vectors-01.bin": "mine"}
	update(t, write(t, dir, mine), videos)
	require.Subset(t, filesOf(t, dir), mine)
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct {
		want   string
		header Header
		files  map[string]string
	}{
		{"another model (01234567, not other)", Header{Model: "other", Hop: 1}, nil},
		{"a hop of 1 seconds, not 2", Header{Model: header.Model, Hop: 2}, nil},
		{"newer cate", header, map[string]string{headerFile: `{"version": 3, "model": []}`}},
		{"index.json is damaged", header, map[string]string{headerFile: "{"}},
	} {
		dir := t.TempDir()
		require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/v1/index")))
		_, err := OpenWriter(write(t, dir, c.files), c.header)
		require.ErrorContains(t, err, c.want)
	}
	_, err := OpenWriter("testdata/v1/videos", header)
	require.ErrorContains(t, err, "holds other files")
	_, err = Open("testdata/v1/videos")
	require.ErrorContains(t, err, "is not an index")
}

func TestVersion1RowsOfGradedVideosAreMadeAgain(t *testing.T) {
	dir, videos := storedIndex(t, "v1")
	w, _ := plan(t, dir, videos)
	defer w.Close()
	var items []dataset.Item
	for i, f := range w.Files {
		items = append(items, dataset.Item{Path: w.path(f), Graded: i == 0})
	}
	p, err := w.Plan(t.Context(), videos, items, config.Clip{}, nil)
	require.NoError(t, err)
	require.Equal(t, 1, p.Unchanged)
	require.Equal(t, items[0], p.Pending[0].Item)
}
