package index

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"cate/internal/disk"
)

const firstVectors = "vectors-0.bin"

// filesOf gives the contents of an index's files, but for the lock.
func filesOf(t *testing.T, dir string) map[string]string {
	paths, err := filepath.Glob(filepath.Join(dir, "[^.]*"))
	require.NoError(t, err)
	files := map[string]string{}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		require.NoError(t, err)
		files[filepath.Base(path)] = string(data)
	}
	return files
}

// tryEveryHit searches for each letter.
func tryEveryHit(t *testing.T, dir string) (all [4][]Hit, err error) {
	r, err := Open(dir)
	if err != nil {
		return all, err
	}
	defer r.Close()
	for i, letter := range "abcd" {
		if all[i], err = r.Search(t.Context(), one(features(letter)), 99); err != nil {
			return all, err
		}
	}
	return all, nil
}

func everyHit(t *testing.T, dir string) [4][]Hit {
	all, err := tryEveryHit(t, dir)
	require.NoError(t, err)
	return all
}

// requireSound wants the present version, with nothing left to mend.
func requireSound(t *testing.T, dir string) {
	t.Helper()
	x, err := load(dir)
	require.NoError(t, err)
	require.Equal(t, version, x.Version)
	require.Empty(t, x.passedOver)
	files := filesOf(t, dir)
	require.Equal(t, files[catalogueFiles[0]], files[catalogueFiles[1]])
}

// requireSameHits allows equal scores any order, since mending puts a video's rows last.
func requireSameHits(t *testing.T, want [4][]Hit, dir string) {
	t.Helper()
	for i, hits := range everyHit(t, dir) {
		require.ElementsMatch(t, want[i], hits)
	}
}

func flip(text string, at int, bit uint) string {
	data := []byte(text)
	data[at] ^= 1 << bit
	return string(data)
}

func zero(text string, from, to int) string {
	return text[:from] + strings.Repeat("\x00", to-from) + text[to:]
}

// threeVideos have the rows 0 and 1, 2 to 4, and 5 to 8, of 32 bytes each.
func threeVideos(t *testing.T) (dir, videos string) {
	dir, videos = tempDir(t), write(t, tempDir(t), map[string]string{"1.txt": "ab", "2.txt": "ccd", "3.txt": "dabb"})
	update(t, dir, videos)
	return dir, videos
}

func TestNoFlippedBitChangesTheHits(t *testing.T) {
	dir, _ := threeVideos(t)
	want := everyHit(t, dir)
	for name, text := range filesOf(t, dir) {
		file, err := os.OpenFile(filepath.Join(dir, name), os.O_WRONLY, 0)
		require.NoError(t, err)
		for at := range len(text) {
			_, err := file.WriteAt([]byte(flip(text, at, uint(at%8))), 0)
			require.NoError(t, err)
			hits, err := tryEveryHit(t, dir)
			switch {
			case name == firstVectors:
				require.ErrorContains(t, err, "damaged in the windows of 1 of its 3 videos", at)
			case name == headerFile && err != nil: // the version's digit
				require.ErrorIs(t, err, disk.ErrNewer)
			default:
				require.NoError(t, err, name, at)
				require.Equal(t, want, hits, name, at)
			}
		}
		require.NoError(t, file.Close())
		write(t, dir, map[string]string{name: text})
	}
}

func TestIndexingAgainEmbedsJustWhatIsDamaged(t *testing.T) {
	const removed = "removed"
	flipLast := func(text string) string { return flip(text, len(text)-9, 0) }
	remove := func(string) string { return removed }
	for name, c := range map[string]struct {
		files  []string
		damage func(string) string
		embeds int
	}{
		"a bit of a row":  {[]string{firstVectors}, flipLast, 1},
		"zeroed rows":     {[]string{firstVectors}, func(s string) string { return zero(s, 40, 100) }, 2},
		"swapped rows":    {[]string{firstVectors}, func(s string) string { return s[32:64] + s[:32] + s[64:] }, 1},
		"rows cut short":  {[]string{firstVectors}, func(s string) string { return s[:150] }, 2},
		"no rows":         {[]string{firstVectors}, remove, 3},
		"the catalogue":   {catalogueFiles[:1], flipLast, 0},
		"its copy":        {catalogueFiles[1:], flipLast, 0},
		"both catalogues": {catalogueFiles, flipLast, 3},
		"an empty one":    {catalogueFiles[:1], func(string) string { return "" }, 0},
		"no header":       {[]string{headerFile, catalogueFiles[0]}, remove, 0},
		"the model":       {[]string{headerFile}, strings.NewReplacer("0123", "1123").Replace, 0},
	} {
		t.Run(name, func(t *testing.T) {
			dir, videos := threeVideos(t)
			want := everyHit(t, dir)
			for _, file := range c.files {
				damaged := c.damage(filesOf(t, dir)[file])
				write(t, dir, map[string]string{file: damaged})
				if damaged == removed {
					require.NoError(t, os.Remove(filepath.Join(dir, file)))
				}
			}
			if c.embeds > 0 {
				_, err := tryEveryHit(t, dir)
				require.ErrorIs(t, err, disk.ErrDamaged)
			} else {
				require.Equal(t, want, everyHit(t, dir))
			}
			require.Equal(t, [3]int{c.embeds, 3 - c.embeds, 0}, update(t, dir, videos))
			requireSameHits(t, want, dir)
			requireSound(t, dir)
		})
	}
}

func TestDamageInAnotherCollectionIsNotForgotten(t *testing.T) {
	dir, first := threeVideos(t)
	second := write(t, tempDir(t), map[string]string{"4.txt": "ac"})
	update(t, dir, second)
	want := everyHit(t, dir)
	write(t, dir, map[string]string{firstVectors: zero(filesOf(t, dir)[firstVectors], 64, 288)})

	require.Equal(t, [3]int{0, 1, 0}, update(t, dir, second))
	_, err := tryEveryHit(t, dir)
	require.ErrorContains(t, err, "2 of its 4 videos: run `cate index` on "+first+" to")
	require.Equal(t, [3]int{2, 1, 0}, update(t, dir, first))
	requireSameHits(t, want, dir)
}

func TestDamageToDroppedRowsIsHarmless(t *testing.T) {
	dir, videos := threeVideos(t)
	require.NoError(t, os.Remove(filepath.Join(videos, "1.txt")))
	update(t, dir, videos)
	want := everyHit(t, dir)
	write(t, dir, map[string]string{firstVectors: zero(filesOf(t, dir)[firstVectors], 0, 64)})
	require.Equal(t, want, everyHit(t, dir))
	require.Equal(t, [3]int{0, 2, 0}, update(t, dir, videos))
}

func TestVersion1BringsNoDamageAlong(t *testing.T) {
	for name, c := range map[string]struct {
		file   string
		damage func(string) string
		embeds int
	}{
		"zeroed rows":      {firstVectors, func(s string) string { return zero(s, 20, 64) }, 1},
		"zeroed times":     {firstVectors, func(s string) string { return zero(s, 64, 80) }, 1},
		"a feature's sign": {firstVectors, func(s string) string { return flip(s, 19, 7) }, 2},
		"rows cut short":   {firstVectors, func(s string) string { return s[:len(s)-1] }, 1},
		"the catalogue":    {catalogueFiles[0], func(string) string { return "cut" }, 2},
	} {
		t.Run(name, func(t *testing.T) {
			dir, videos := storedIndex(t, "v1")
			want := everyHit(t, dir)
			write(t, dir, map[string]string{c.file: c.damage(filesOf(t, dir)[c.file])})
			_, err := tryEveryHit(t, dir)
			require.ErrorIs(t, err, disk.ErrDamaged)
			require.Equal(t, [3]int{c.embeds, 2 - c.embeds, 0}, update(t, dir, videos))
			requireSameHits(t, want, dir)
			requireSound(t, dir)
		})
	}
}
