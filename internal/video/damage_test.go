package video

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/png"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEachUnusableFileHasItsCause(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, syscall.Mkfifo(filepath.Join(dir, "pipe.mp4"), 0o666))
	var wide bytes.Buffer
	require.NoError(t, png.Encode(&wide, image.NewGray(image.Rect(0, 0, 16385, 1))))
	base := load(t, fixture(t, "base.mp4"))
	body := bytes.Index(base, []byte("mdat")) + 4
	for path, cause := range map[string]error{
		filepath.Join(dir, "gone.mp4"):                ErrMissing,
		filepath.Join(dir, "pipe.mp4"):                ErrUnreadable,
		fixture(t, "empty.mp4"):                       ErrEmpty,
		fixture(t, "nomoov.mp4"):                      ErrUnreadable,
		fixture(t, "audioonly.mp4"):                   ErrNoVideo,
		fixture(t, "song.mp4"):                        ErrNoVideo,
		t.TempDir():                                   ErrNoFrames,
		save(t, dir, "page.mp4", []byte("<html>404")): ErrUnreadable,
		save(t, dir, "page.jpg", []byte("<html>404")): ErrUnreadable,
		save(t, dir, "wide.png", wide.Bytes()):        ErrLimit,
		save(t, dir, "wide.y4m", []byte("YUV4MPEG2 W20000 H16 F30:1 C420\nFRAME\n")):         ErrLimit,
		save(t, dir, "novel.mp4", bytes.ReplaceAll(base, []byte("avc1"), []byte("zzzz"))):    ErrCodec,
		save(t, dir, "blank.mp4", append(base[:body:body], make([]byte, len(base)-body)...)): ErrUndecodable,
	} {
		_, err := Probe(path)
		require.ErrorIs(t, err, cause, path)
		named, ok := errors.AsType[*Error](err)
		require.True(t, ok)
		require.Equal(t, path, named.Path)
	}
}

func TestWhatPrecedesACutIsUsed(t *testing.T) {
	for _, name := range []string{"base.mp4", "nocues.webm", "sound.mkv", "bframes.avi", "gap.avi", "streamed.mp4"} {
		data := load(t, fixture(t, name))
		path := save(t, t.TempDir(), name, data[:len(data)*2/3])
		info, err := Probe(path)
		require.NoError(t, err, name)
		require.Contains(t, info.Damage, "cut short", name)
		require.InDelta(t, 35, info.Frames, 24, name)
		const early = 8 * 8 * 8 * 3
		want, got := read(t, mustOpen(t, fixture(t, name)), whole, 8, 8), read(t, mustOpen(t, path), whole, 8, 8)
		require.Equal(t, want[:early], got[:early], name)
	}
}

func TestCorruptFramesShowWhenMet(t *testing.T) {
	info, err := Verify(fixture(t, "noisy.mp4"))
	require.NoError(t, err)
	require.Equal(t, 60, info.Frames)
	require.NotEmpty(t, info.Damage)

	good := mustOpen(t, fixture(t, "counter.mp4"))
	x := good.source.(*movie).index
	data := load(t, fixture(t, "counter.mp4"))
	lost := x.packets[x.frames[37]]
	clear(data[lost.position:][:lost.size])
	r := mustOpen(t, save(t, t.TempDir(), "hole.mp4", data))
	require.Empty(t, r.Info().Damage)
	require.Equal(t, read(t, good, whole, 8, 8, 20, 36, 38, 59), read(t, r, whole, 8, 8, 20, 37, 38, 59))
	require.NotEmpty(t, r.Info().Damage)
}

// use opens path, reads three of its frames out of order, and returns the first error.
func use(path string) error {
	r, err := Open(path)
	if err != nil {
		return err
	}
	defer r.Close()
	last := r.Info().Frames - 1
	for _, frame := range []int{last, last / 3, last / 2} {
		if err := r.Read([]Cut{{Frame: frame, Box: whole, Width: 8, Height: 8, RGB: make([]byte, 192)}}); err != nil {
			return err
		}
	}
	return nil
}

func TestRandomDamageGivesFramesOrAnError(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	dir := t.TempDir()
	used := 0
	for _, name := range []string{
		"base.mp4", "bframes.avi", "nocues.webm", "opengop.ts", "opengop265.mp4", "reschange.h264", "mpeg2.mpg",
		"cover.jpg",
	} {
		for trial := range 12 {
			data := load(t, fixture(t, name))
			for range 1 << (trial % 8) {
				data[random.IntN(len(data))] = byte(random.Uint32())
			}
			if err := use(save(t, dir, fmt.Sprint(trial, name), data)); err != nil {
				require.IsType(t, &Error{}, err)
			} else {
				used++
			}
		}
	}
	require.Greater(t, used, 72)
}

func TestFFmpegPrintsNothing(t *testing.T) {
	if path := os.Getenv("NOISY_VIDEO"); path != "" {
		require.NoError(t, use(path))
		require.NoError(t, Transcode(t.Context(), path, filepath.Join(t.TempDir(), "out.mp4"), TranscodeOptions{}))
		return
	}
	var stderr bytes.Buffer
	command := exec.Command(os.Args[0], "-test.run=^TestFFmpegPrintsNothing$")
	command.Env = append(os.Environ(), "NOISY_VIDEO="+fixture(t, "noisy.mp4"))
	command.Stderr = &stderr
	require.NoError(t, command.Run())
	require.Empty(t, stderr.String())
}

func TestAFileReachesNothingElse(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer server.Close()
	dir := t.TempDir()
	save(t, dir, "other.ts", load(t, fixture(t, "sound.ts")))
	t.Chdir(dir)
	playlist := "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXT-X-MEDIA-SEQUENCE:0\n#EXTINF:2,\n%s\n#EXT-X-ENDLIST\n"
	for i, text := range []string{
		fmt.Sprintf(playlist, server.URL+"/a.ts"),
		fmt.Sprintf(playlist, "other.ts"),
		"ffconcat version 1.0\nfile other.ts\n",
		`<MPD profiles="urn:mpeg:dash:profile:isoff-on-demand:2011"><BaseURL>` + server.URL + "/</BaseURL></MPD>",
	} {
		for _, extension := range []string{".mp4", ".m3u8", ".avi", ".jpg"} {
			_, err := Probe(save(t, dir, fmt.Sprint(i, extension), []byte(text)))
			require.ErrorIs(t, err, ErrUnreadable)
		}
	}
	save(t, dir, "1.jpg", load(t, fixture(t, "cover.jpg")))
	for _, name := range []string{server.URL + "/a.mp4", "concat:other.ts", "file:other.ts", "%d.jpg"} {
		_, err := Probe(name)
		require.ErrorIs(t, err, ErrMissing)
	}
	for _, name := range []string{"concat:other.ts", "%d.mp4", "-é #1?.mp4"} {
		require.Equal(t, 5, mustOpen(t, save(t, "", name, load(t, fixture(t, "five.mp4")))).Info().Frames)
	}
	require.Zero(t, requests.Load())
}
