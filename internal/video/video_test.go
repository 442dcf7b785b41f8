package video

import (
	"bytes"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// sound lists the undamaged fixtures.
var sound = strings.Fields(`base.mp4 bframes.avi nocues.webm offset.mp4 tenbit.mp4 counter.mp4 editlist.mp4 vfr.mp4
	gap.avi rot90.mp4 sar2.mp4 full709.webm tv601.mp4 reschange.h264 ssv2.webm one.mp4 five.mp4 opengop.mp4 refresh.mkv
	interlaced.ts plain264.avi opengop265.mp4 mpeg2.mpg windows.wmv mjpeg.avi packed.avi nv12.nut grey.mkv yuv411.mkv
	palette.mov rgb.mov animation.gif sound.ts sound.mkv sound.flv h264.avi fragments.mp4 opengop.ts restarts.ts
	ntsc.webm altref.webm cover.mp4`)

func TestProbe(t *testing.T) {
	plain := Info{Frames: 60, Width: 96, Height: 64, FPS: 30, Seconds: 2}
	for name, want := range map[string]Info{
		"base.mp4": plain, "bframes.avi": plain, "nocues.webm": plain, "offset.mp4": plain, "tenbit.mp4": plain,
		"cover.mp4": plain, "sound.ts": plain, "sound.mkv": plain, "sound.flv": plain, "h264.avi": plain,
		"fragments.mp4": plain, "mpeg2.mpg": plain, "windows.wmv": plain, "altref.webm": plain, "interlaced.ts": plain,
		"editlist.mp4":   {Frames: 45, Width: 96, Height: 64, FPS: 30, Seconds: 1.5},
		"vfr.mp4":        {Frames: 40, Width: 96, Height: 64, FPS: 30, Seconds: 58. / 30},
		"gap.avi":        {Frames: 59, Width: 96, Height: 64, FPS: 30, Seconds: 2},
		"rot90.mp4":      {Frames: 60, Width: 64, Height: 96, FPS: 30, Seconds: 2},
		"sar2.mp4":       {Frames: 60, Width: 192, Height: 64, FPS: 30, Seconds: 2},
		"reschange.h264": {Frames: 120, Width: 96, Height: 64, FPS: 30, Seconds: 4},
		"restarts.ts":    {Frames: 120, Width: 96, Height: 64, FPS: 30, Seconds: 4},
		"ssv2.webm":      {Frames: 24, Width: 427, Height: 240, FPS: 12, Seconds: 2},
		"ntsc.webm":      {Frames: 120, Width: 96, Height: 64, FPS: 30000. / 1001, Seconds: 4.004},
		"one.mp4":        {Frames: 1, Width: 96, Height: 64, FPS: 30, Seconds: 1. / 30},
		"cover.jpg":      {Frames: 1, Width: 320, Height: 240},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := Verify(fixture(t, name))
			require.NoError(t, err)
			require.InDelta(t, want.Seconds, got.Seconds, 1e-9)
			want.Seconds = got.Seconds
			require.Equal(t, want, got)
		})
	}
}

func TestMatchesFFmpeg(t *testing.T) {
	compare := func(t *testing.T, path string) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			r := mustOpen(t, path)
			const size = 40 * 56 * 3
			got, want := read(t, r, whole, 56, 40), oracle(t, path, 56, 40)
			require.Equal(t, len(want)/size, r.Info().Frames)
			worst := 0.0
			for at := 0; at < len(got); at += size {
				worst = max(worst, distance(t, want[at:][:size], got[at:][:size]))
			}
			require.Less(t, worst, 1.0)
			require.Empty(t, r.Info().Damage)
		})
	}
	for _, name := range sound {
		compare(t, fixture(t, name))
	}
	t.Run("torchcodec", func(t *testing.T) {
		for _, path := range shared(t, "torchcodec/*.*") {
			if !strings.Contains(path, "hdr") { // the ffmpeg command does not tone-map
				compare(t, path)
			}
		}
	})
}

func TestAnyAccessEqualsDecodingFromTheStart(t *testing.T) {
	// With no list of key frames, an MP4 claims that every frame is one.
	var paths []string
	for _, name := range []string{"mpeg4.mp4", "counter.mp4"} {
		noKeys := bytes.Replace(load(t, fixture(t, name)), []byte("stss"), []byte("free"), 1)
		paths = append(paths, save(t, t.TempDir(), "nokeys-"+name, noKeys))
	}
	for _, name := range sound {
		paths = append(paths, fixture(t, name))
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			const size = 24 * 32 * 3
			random := rand.New(rand.NewPCG(1, 2))
			box := Box{0.11, 0.2, 0.7, 0.73}
			r := mustOpen(t, path)
			want := read(t, r, box, 32, 24)
			for trial := range 24 {
				switch {
				case trial == 20:
					_, err := r.Keep()
					require.NoError(t, err)
				case trial%5 == 0:
					r = mustOpen(t, path)
				}
				frames := make([]int, 1+random.IntN(4))
				for i := range frames {
					frames[i] = random.IntN(r.Info().Frames)
				}
				got := read(t, r, box, 32, 24, frames...)
				for i, frame := range frames {
					same := bytes.Equal(want[frame*size:][:size], got[i*size:][:size])
					require.True(t, same, "trial %d: frame %d of %v", trial, frame, frames)
				}
				require.Empty(t, r.Info().Damage)
			}
		})
	}
}

func TestFramesHaveTheirOwnNumbers(t *testing.T) {
	for _, name := range []string{"counter.mp4", "sound.ts", "sound.mkv", "h264.avi", "fragments.mp4"} {
		r := mustOpen(t, fixture(t, name))
		for _, frame := range rand.New(rand.NewPCG(3, 4)).Perm(60) {
			grey := read(t, r, whole, 8, 8, frame)[0]
			require.InDelta(t, float64(3*frame)*255/219, grey, 1.3, "%s, frame %d", name, frame)
		}
	}
}

// A failed seek falls back to the first packet. That gives the right frames, but reads a long recording through for
// every clip.
func TestContainersSeekWithoutReadingFromTheStart(t *testing.T) {
	for _, name := range sound {
		mustOpen(t, fixture(t, name))
		m := mustOpen(t, fixture(t, name)).source.(*movie)
		require.Equal(t, -1, m.demuxer.at, "%s: a second Open reads no packet", name)
		if name == "mpeg2.mpg" {
			continue // its small frames share a position in the file, so a seek cannot tell them apart
		}
		for i := len(m.keys) - 1; i > 0; i-- {
			if !m.demuxer.seek(m.index, int(m.keys[i])) {
				t.Errorf("%s, key %d", name, i)
			}
		}
	}
}

func TestLaterReadsContinue(t *testing.T) {
	r := mustOpen(t, fixture(t, "base.mp4"))
	m := r.source.(*movie)
	read(t, r, whole, 8, 8, 0)
	for frame := 1; frame < 28; frame += 3 {
		codec := m.codec
		read(t, r, whole, 8, 8, frame-1, frame)
		require.Same(t, codec, m.codec)
		require.False(t, m.careful)
		require.Less(t, m.next, frame+8, "decoding stops at the last frame needed")
	}
}

func TestFrameAt(t *testing.T) {
	for _, name := range []string{
		"base.mp4", "ntsc.webm", "nocues.webm", "offset.mp4", "editlist.mp4", "bframes.avi", "sound.flv",
	} {
		r := mustOpen(t, fixture(t, name))
		info := r.Info()
		for frame := range info.Frames {
			require.Equal(t, frame, r.FrameAt(float64(frame)/info.FPS), name)
			require.Equal(t, frame, r.FrameAt((float64(frame)+0.99)/info.FPS), name)
		}
		require.Equal(t, 0, r.FrameAt(-1))
		require.Equal(t, info.Frames-1, r.FrameAt(math.Inf(1)))
	}
	for name, frames := range map[string]map[int]int{
		"gap.avi": {0: 0, 1: 0, 2: 1, 59: 58},
		"vfr.mp4": {29: 29, 30: 30, 32: 30, 33: 31, 57: 39},
	} {
		r := mustOpen(t, fixture(t, name))
		for step, frame := range frames {
			require.Equal(t, frame, r.FrameAt(float64(step)/30), name)
		}
	}
}

func TestClockUndoesMillisecondRounding(t *testing.T) {
	for _, rate := range []float64{12, 24000. / 1001, 30000. / 1001, 60, 120, 240, 7.3} {
		ticks := make([]int64, int(rate*3600))
		for i := range ticks {
			ticks[i] = int64(math.Round(float64(i)/rate*1000 + 0.4))
		}
		times, fps := clock(ticks, 0.001, 1000)
		require.InEpsilon(t, rate, fps, 1e-6)
		for i, time := range times {
			if time != float64(i)/fps {
				require.Failf(t, "off the grid", "frame %d at %g a second", i, rate)
			}
		}
	}
}

func TestIndexCacheIsBoundedAndFresh(t *testing.T) {
	dir := t.TempDir()
	require.Equal(t, 60, mustOpen(t, save(t, dir, "a.mp4", load(t, fixture(t, "base.mp4")))).Info().Frames)
	path := save(t, dir, "a.mp4", load(t, fixture(t, "five.mp4")))
	require.Equal(t, 5, mustOpen(t, path).Info().Frames)

	status, err := os.Stat(path)
	require.NoError(t, err)
	x := &index{}
	cache := fileCache[*index]{budget: 2 * x.bytes()}
	cache.put("a", status, x)
	cache.put("b", status, x)
	holds := func(path string) bool {
		_, known := cache.get(path, status)
		return known
	}
	require.True(t, holds("a"))
	cache.put("c", status, x)
	require.False(t, holds("b"))
	require.True(t, holds("a"))
}

func TestNames(t *testing.T) {
	require.True(t, IsVideo("a b/clip.MP4") && IsImage("x.JPeG"))
	require.False(t, IsVideo("x.jpg") || IsImage("x.mp4") || IsVideo("list.m3u8") || IsVideo("mp4"))
	require.Contains(t, Version(), "libavcodec")
}
