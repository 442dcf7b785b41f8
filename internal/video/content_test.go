package video

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAVideoIsKnownByItsContent(t *testing.T) {
	y4m := filepath.Join(t.TempDir(), "a.y4m")
	ffmpeg(t, "%s -frames:v 3 -vf lutyuv=y=65:u=66:v=67 %s", testPattern, y4m) // as text, it is all letters
	paths := []string{y4m}
	for _, name := range strings.Fields(`base.mp4 cover.mp4 bframes.avi nocues.webm mpeg2.mpg sound.ts sound.flv
		windows.wmv nv12.nut reschange.h264 animation.gif`) {
		paths = append(paths, fixture(t, name))
	}
	for _, path := range paths {
		want := mustOpen(t, path).Info()
		for _, name := range []string{"a.MOD", "a", "a.txt", "a.jpg"} {
			renamed := save(t, t.TempDir(), name, load(t, path))
			require.True(t, HoldsVideo(renamed), "%s as %s", path, name)
			require.False(t, IsStill(renamed))
			require.Equal(t, want, mustOpen(t, renamed).Info(), "%s as %s", path, name)
		}
	}
}

func TestOtherContentIsNotVideo(t *testing.T) {
	dir := t.TempDir()
	ffmpeg(t, "%s -frames:v 1 %[2]s/a.png -frames:v 1 %[2]s/a.gif -frames:v 1 %[2]s/a.tif", testPattern, dir)
	for name, data := range map[string][]byte{
		"empty":     nil,
		"zeros":     make([]byte, 100_000),
		"playlist":  []byte("#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\nother.ts\n"),
		"script":    []byte("ffconcat version 1.0\nfile other.ts\n"),
		"list":      []byte("DAHUA/1.dav,walk\n"),
		"sync":      bytes.Repeat([]byte("G"), 100_000),
		"UTF-16":    append([]byte("\xff\xfe"), bytes.Repeat([]byte("G\x00"), 50_000)...),
		"array":     append([]byte("\x93NUMPY\x01\x00"), load(t, fixture(t, "reschange.h264"))...),
		"thumbnail": load(t, fixture(t, "cover.jpg")),
		"sound":     load(t, fixture(t, "audioonly.mp4")),
		"song":      load(t, fixture(t, "song.mp4")),
		"HEIC":      bytes.Replace(load(t, fixture(t, "one.mp4")), []byte("ftypisom"), []byte("ftypheic"), 1),
	} {
		save(t, dir, name, data)
	}
	require.NoError(t, syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o666))
	require.NoError(t, os.Mkdir(filepath.Join(dir, "folder"), 0o777))
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	for _, entry := range entries {
		require.False(t, HoldsVideo(filepath.Join(dir, entry.Name())), entry.Name())
	}
}

func TestAnAnimatedPNGIsAVideo(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.png")
	ffmpeg(t, "%s -f apng %s", testPattern, path)
	require.True(t, HoldsVideo(path))
	require.Equal(t, Info{Frames: 40, Width: 96, Height: 64, FPS: 20, Seconds: 2}, mustOpen(t, path).Info())
	require.Less(t, distance(t, oracle(t, path, 24, 16), small(t, path)), 1.0)
	requireAnyStart(t, path, small(t, path))

	data := load(t, path)
	info, err := Probe(save(t, t.TempDir(), "cut.png", data[:len(data)/2]))
	require.NoError(t, err)
	require.Contains(t, info.Damage, "cut short")
}

func TestAFrameThatIsUndoneIsNoPlaceToStart(t *testing.T) {
	// The third frame is all new, and the others change one corner.
	path := filepath.Join(t.TempDir(), "a.png")
	const paint = `geq=lum='if(eq(N,2),200,if(lt(X+Y,9),40*N,90))'`
	ffmpeg(t, "-f lavfi -i color=s=48x32:r=10:d=0.6,format=gray,%s -f apng %s", paint, path)
	data := load(t, path)
	at := 0
	for range 3 {
		at += 1 + bytes.Index(data[at+1:], []byte("fcTL"))
	}
	const nameAndBody, disposal, restorePrevious = 30, 28, 2
	data[at+disposal] = restorePrevious
	binary.BigEndian.PutUint32(data[at+nameAndBody:], crc32.ChecksumIEEE(data[at:][:nameAndBody]))
	path = save(t, "", path, data)
	require.NotContains(t, mustOpen(t, path).source.(*movie).keys, int32(2))
	requireAnyStart(t, path, small(t, path))
}

func TestADahuaRecording(t *testing.T) {
	bare := filepath.Join(t.TempDir(), "a.h264")
	ffmpeg(t, "%s -c:v libx264 -threads 1 -g 10 -bf 0 -sc_threshold 0 %s", testPattern, bare)
	stream, little := load(t, bare), binary.LittleEndian
	var file []byte
	for n, p := range mustOpen(t, bare).source.(*movie).packets {
		const keyFrame, otherFrame, framing = 0xfd, 0xfc, 40
		kind := byte(otherFrame)
		if n%10 == 0 {
			kind = keyFrame
		}
		length := little.AppendUint32(nil, uint32(p.size)+framing)
		date := uint32(24<<26 | 1<<22 | 1<<17 | n/20) // the year from 2000, month, day and second
		file = slices.Concat(file, []byte{'D', 'H', 'A', 'V', kind, 0, 0, 0},
			little.AppendUint32(nil, uint32(n)), length,
			little.AppendUint32(nil, date), little.AppendUint16(nil, uint16(50*n)),
			[]byte{8, 0, 0x80, 0, 96 / 8, 64 / 8, 0x81, 0, 2, 20}, // 8 more bytes: the size, H.264 and the rate
			stream[p.position:][:p.size], []byte("dhav"), length)
	}
	path := save(t, t.TempDir(), "a.dav", file)
	require.True(t, HoldsVideo(path))
	require.Equal(t, Info{Frames: 40, Width: 96, Height: 64, FPS: 20, Seconds: 2}, mustOpen(t, path).Info())
	requireAnyStart(t, path, small(t, bare))
	m := mustOpen(t, path).source.(*movie)
	require.True(t, m.demuxer.seek(m.index, 30))
}

func TestTheReleaseBuildsEveryAllowedContainer(t *testing.T) {
	script := string(load(t, "../../scripts/build-ffmpeg.sh"))
	var built []string
	for line := range strings.Lines(script) {
		if strings.HasPrefix(line, "demuxers") {
			_, list, _ := strings.Cut(strings.TrimSpace(line), "=")
			built = append(built, strings.Split(strings.TrimPrefix(list, ","), ",")...)
		}
	}
	allowed := strings.NewReplacer(",jpeg_pipe,", ",image_jpeg_pipe,", ",mpeg,", ",mpegps,").Replace(demuxers)
	require.ElementsMatch(t, strings.Split(allowed, ","), built)
}
