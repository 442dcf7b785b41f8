package video

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// withEach runs a test once with each codec as the first choice, since a build of FFmpeg may lack those before it.
func withEach(t *testing.T, codecs *[]codecChoice, test func(t *testing.T)) {
	all := *codecs
	defer func() { *codecs = all }()
	for i, choice := range all {
		*codecs = all[i:]
		t.Run("from "+choice.name, test)
	}
}

func TestCreate(t *testing.T) {
	withEach(t, &faithfulCodecs, func(t *testing.T) {
		for name, width := range map[string]int{"a.mp4": 32, "odd.MP4": 33, "new/a.mkv": 32, "a.avi": 32} {
			path := filepath.Join(t.TempDir(), name)
			w, err := Create(path, WriteOptions{Width: width, Height: 24, FPS: 25})
			require.NoError(t, err)
			var want []byte
			for frame := range 40 {
				rgb := bytes.Repeat([]byte{byte(6 * frame), 50, 200}, width*24)
				require.NoError(t, w.Write(rgb))
				want = append(want, rgb...)
			}
			require.NoFileExists(t, path)
			require.NoError(t, w.Close())
			r := mustOpen(t, path)
			require.Equal(t, Info{Frames: 40, Width: width, Height: 24, FPS: 25, Seconds: 1.6}, r.Info())
			require.Less(t, distance(t, want, read(t, r, whole, width, 24)), 1.5, name)
		}
	})
}

func TestFailedWritingLeavesNothing(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "a.mp4")
	w, err := Create(path, WriteOptions{Width: 16, Height: 16, FPS: 25})
	require.NoError(t, err)
	require.Error(t, w.Write(make([]byte, 5)))
	require.Error(t, w.Close())
	_, err = Create(path, WriteOptions{Width: 16, Height: 16})
	require.Error(t, err)

	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	require.ErrorIs(t, Transcode(cancelled, fixture(t, "base.mp4"), path, TranscodeOptions{}), context.Canceled)
	require.ErrorIs(t, Transcode(t.Context(), fixture(t, "empty.mp4"), path, TranscodeOptions{}), ErrEmpty)
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	require.Empty(t, left)
}

func TestTranscodeKeepsWhatIsSeen(t *testing.T) {
	withEach(t, &seekableCodecs, func(t *testing.T) {
		for _, name := range []string{
			"base.mp4", "editlist.mp4", "vfr.mp4", "gap.avi", "rot90.mp4", "sar2.mp4",
			"full709.webm", "tv601.mp4", "tenbit.mp4", "reschange.h264", "ssv2.webm", "ntsc.webm",
			"one.mp4", "five.mp4", "grey.mkv", "rgb.mov", "mjpeg.avi", "pause.mp4",
		} {
			t.Run(name, func(t *testing.T) {
				path := filepath.Join(t.TempDir(), "out.mp4")
				require.NoError(t, Transcode(t.Context(), fixture(t, name), path, TranscodeOptions{}))
				before, after := mustOpen(t, fixture(t, name)), mustOpen(t, path)
				require.Equal(t, before.Info(), after.Info())
				require.Equal(t, before.times, after.times)
				require.GreaterOrEqual(t, len(after.source.(*movie).keys)*shortGroup, after.Info().Frames)
				all := read(t, after, whole, 16, 16)
				require.Less(t, distance(t, read(t, before, whole, 16, 16), all), 4.0)
				for frame := after.Info().Frames - 1; frame >= 0; frame -= 5 {
					require.Equal(t, all[frame*16*16*3:][:16*16*3], read(t, mustOpen(t, path), whole, 16, 16, frame))
				}
			})
		}
	})
}

func TestTranscodeCapsTheShortSide(t *testing.T) {
	for name, want := range map[string][2]int{
		"rot90.mp4": {48, 72},
		"sar2.mp4":  {144, 48},
		"ssv2.webm": {85, 48},
		"cover.jpg": {64, 48},
	} {
		path := filepath.Join(t.TempDir(), "out.mp4")
		require.NoError(t, Transcode(t.Context(), fixture(t, name), path, TranscodeOptions{ShortSide: 48}))
		info := mustOpen(t, path).Info()
		require.Equal(t, want, [2]int{info.Width, info.Height}, name)
	}
}

func TestTranscodeKeepsLongPauses(t *testing.T) {
	withEach(t, &seekableCodecs, func(t *testing.T) {
		for _, late := range []string{"gte(N,21)*3600", "gte(N,21)*28800", "gte(N,21)*86400*30", "N*3600"} {
			src, dst := filepath.Join(t.TempDir(), "in.mkv"), filepath.Join(t.TempDir(), "out.mp4")
			ffmpeg(t, "-f lavfi -i testsrc2=s=96x64:r=20:d=2 -vf setpts='PTS+%s/TB' -fps_mode vfr %s", late, src)
			require.NoError(t, Transcode(t.Context(), src, dst, TranscodeOptions{}), late)
			before, after := mustOpen(t, src), mustOpen(t, dst)
			require.Equal(t, 40, after.Info().Frames, late)
			require.InDeltaSlice(t, before.times, after.times, 1e-3, late)
			require.Less(t, distance(t, read(t, before, whole, 16, 16), read(t, after, whole, 16, 16)), 4.0, late)
		}
	})
}
