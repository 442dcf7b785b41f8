package dataset

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// encoded returns five frames of a test pattern, as ffmpeg writes them in a format.
func encoded(t *testing.T, format string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "out")
	arguments := strings.Fields("-nostdin -v error -f lavfi -i testsrc2=s=96x64:r=25:d=0.2 -f " + format)
	out, err := exec.Command("ffmpeg", append(arguments, path)...).CombinedOutput()
	require.NoError(t, err, string(out))
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

// series names n files, each with the same contents.
func series(pattern string, n int, contents string) (files []string) {
	for i := range n {
		files = append(files, fmt.Sprintf(pattern, i+1)+"="+contents)
	}
	return files
}

func TestVideosAreFoundByContent(t *testing.T) {
	tape, animation := encoded(t, "vob"), encoded(t, "apng")
	dir := folderWith(t,
		"run/a.MOD="+tape, "run/a.MOI=V6\x00\x00", "run/a.THM=\xff\xd8\xff\x00", "run/.b.dav="+tape,
		"run/b.png="+animation,
		"walk/c="+tape, "walk/c.jpg", "walk/d.dav="+tape, "walk/d.LRV="+tape, "walk/e.mp4.part="+tape,
		"walk/all.m3u8=#EXTM3U\nd.dav\n", "go.mod=module a", "notes.txt=a", "more.txt=b", "thumbs/a.jpg")
	s := mustOpen(t, dir, Options{})
	require.Equal(t, []string{"run/a.MOD:run", "run/b.png:run", "walk/c:walk", "walk/d.dav:walk"}, labelled(s))
	require.Contains(t, s.Notes,
		"passing over what is not a video: 10 files (2 .jpg, 2 .txt, 1 .lrv, 1 .m3u8, 1 .mod, 3 more)")

	t.Setenv("CATE_CACHE", t.TempDir())
	require.NoError(t, s.Scan(t.Context(), ScanOptions{}))
	require.Zero(t, s.Skipped())
	for _, it := range s.Items {
		require.Empty(t, it.Info.Damage)
		require.Equal(t, 5, it.Info.Frames, it.Name)
	}
	require.Equal(t, []string{"a.MOD"}, names(mustOpen(t, filepath.Join(dir, "run/a.MOD"), Options{}).Items))
}

func TestAFolderOfVideosAloneHasNoNote(t *testing.T) {
	require.Empty(t, mustOpen(t, folderWith(t, "a.mp4", ".DS_Store", "b.dav="+encoded(t, "vob")), Options{}).Notes)
}

func TestListsNameVideosOfAnyExtension(t *testing.T) {
	tape := encoded(t, "vob")
	for _, list := range []string{
		"path,label\na 1.MOD,walk\nb.dav,run", "a 1.MOD,walk\nb.dav,run", "walk;a 1.MOD\nrun;b.dav",
		"a 1.MOD walk\nb.dav run",
	} {
		s := mustOpen(t, listWith(t, list, "a 1.MOD="+tape, "b.dav="+tape), Options{})
		require.Equal(t, []string{"a 1.MOD:walk", "b.dav:run"}, labelled(s), list)
	}
}

func TestAnimationsAmongImages(t *testing.T) {
	animation := encoded(t, "apng")
	t.Run("numbered animations are not the frames of one video", func(t *testing.T) {
		require.Len(t, mustOpen(t, folderWith(t, series("a/%04d.png", 20, animation)...), Options{}).Items, 20)
	})
	t.Run("one animation does not displace many stills", func(t *testing.T) {
		files := append(series("cat/%d.png", 6, ""), "cat/moving.png="+animation, "dog/a.png")
		require.Len(t, mustOpen(t, folderWith(t, files...), Options{}).Items, 8)
	})
	t.Run("frames stay a video beside a recording", func(t *testing.T) {
		files := append(series("a/frame%d.png", 9, ""), "a/b.dav="+encoded(t, "vob"))
		require.Equal(t, []string{"a", "a/b.dav"}, names(mustOpen(t, folderWith(t, files...), Options{}).Items))
	})
}

func TestOnlyTheEndsOfASeriesAreOpened(t *testing.T) {
	for pattern, want := range map[string]bool{"%05d.png": true, "%05d.JSON": true, "%05d.dat": false} {
		var files []string
		for i := range 30 {
			files = append(files, fmt.Sprintf(pattern, i))
		}
		require.Equal(t, want, endsSpeakFor(files), pattern)
		require.False(t, endsSpeakFor(append(files, "other"+filepath.Ext(pattern))), pattern)
	}
}
