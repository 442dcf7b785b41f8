package loader

import (
	"fmt"
	"image"
	"image/png"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"cate/internal/config"
	"cate/internal/dataset"
	"cate/internal/video"
)

func TestDefaultFPS(t *testing.T) {
	of := func(rates ...float64) float64 {
		var items []dataset.Item
		for _, fps := range rates {
			items = append(items, dataset.Item{Info: video.Info{FPS: fps, Pace: video.Pace{Lapse: fps < 1}}})
		}
		return DefaultFPS(items)
	}
	require.EqualValues(t, 25, of(0, 0, 60, 12, 25))
	require.Equal(t, 30.02, of(30.02))
	require.EqualValues(t, 30, of(240, 240, 25))
	require.EqualValues(t, 20, of(0.1, 0.1, 20))
	require.Equal(t, 0.1, of(0.1))
	require.Zero(t, of(0))
}

func TestInstancesTileEachRecording(t *testing.T) {
	for seconds, want := range map[float64]int{0.01: 1, 10: 1, 19.9: 1, 20: 2, 47.3: 4, 3600: 360} {
		item := dataset.Item{Info: video.Info{FPS: 25, Seconds: seconds}}
		instances := Instances([]dataset.Item{item}, settings().Clip)
		next := 0
		require.Len(t, instances, want)
		for _, in := range instances {
			require.Equal(t, next, in.First)
			next += in.Ticks
		}
		require.InDelta(t, seconds*30, next, 1)
	}
}

func tellingImage(frame int) image.Image {
	rgb, img := make([]byte, width*height*3), image.NewRGBA(image.Rect(0, 0, width, height))
	paintTelling(frame, rgb)
	for i := range width * height {
		copy(img.Pix[4*i:], append(rgb[3*i:3*i+3:3*i+3], 255))
	}
	return img
}

func tellingFolder(t *testing.T, label, frames int) dataset.Item {
	t.Helper()
	folder := t.TempDir()
	for frame := range frames {
		file, err := os.Create(filepath.Join(folder, fmt.Sprintf("%d.png", frame)))
		require.NoError(t, err)
		require.NoError(t, png.Encode(file, tellingImage(frame)))
		require.NoError(t, file.Close())
	}
	return probe(t, folder, label)
}

// A recording is an item, with its true length and the frame that each tick should show, at 30 ticks a second.
type recording struct {
	item    dataset.Item
	ticks   int
	frameAt func(tick int) int
}

// checkSampling draws clips of seeded random shapes, and checks each frame that they show.
func checkSampling(t *testing.T, recordings ...recording) {
	t.Helper()
	var items []dataset.Item
	for _, r := range recordings {
		items = append(items, r.item)
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 8 {
		s := settings()
		s.Frames, s.Stride = 1+random.IntN(6), 1+random.IntN(5)
		s.Seed = random.Uint64()
		instances := Instances(items, s.Clip)
		s.Batch = len(instances)
		o := options(t, s)
		time, _ := o.Pipeline.Span("time")
		for _, clips := range collect(t, instances, o, 0, 2) {
			for _, c := range clips {
				r, start := recordings[c.Label], int(c.Tau[time])
				require.LessOrEqual(t, start, max(0, r.ticks-clipTicks(s.Clip)), "only a short video loops")
				for i, frame := range framesShown(c.Pixels, s.Clip) {
					want := r.frameAt((start + i*s.Stride) % r.ticks)
					require.Equal(t, want, frame, "%s from tick %d", r.item.Name, start)
				}
			}
		}
	}
}

func TestClipsFollowTheSetsClock(t *testing.T) {
	same := func(tick int) int { return tick }
	checkSampling(t,
		recording{tellingVideo(t, 0, 40, 30), 40, same},
		recording{tellingVideo(t, 1, 40, 60), 20, func(tick int) int { return 2 * tick }},
		recording{tellingVideo(t, 2, 24, 12), 60, func(tick int) int { return tick * 12 / 30 }},
		recording{tellingVideo(t, 3, 25, 25), 30, func(tick int) int { return tick * 25 / 30 }},
		recording{tellingVideo(t, 4, 5, 30), 5, same},
		recording{tellingVideo(t, 5, 1, 30), 1, same},
		recording{tellingFolder(t, 6, 12), 12, same},
		recording{tellingVideo(t, 7, 35, 1), 1050, func(tick int) int { return tick / 30 }}, // three instances
	)
}

// retimed is a video of 40 frames at 30 a second, after an FFmpeg filter.
func retimed(t *testing.T, label int, filter string) dataset.Item {
	t.Helper()
	if _, err := exec.LookPath("ffmpeg"); err != nil {
		t.Skip("needs the ffmpeg command")
	}
	path := filepath.Join(t.TempDir(), "retimed.mkv")
	command := exec.CommandContext(t.Context(), "ffmpeg", "-v", "error", "-i", tellingVideo(t, 0, 40, 30).Path,
		"-vf", filter, "-fps_mode", "vfr", "-c:v", "ffv1", path)
	out, err := command.CombinedOutput()
	require.NoError(t, err, "%s", out)
	return probe(t, path, label)
}

const (
	month       = 30 * 86400
	monthsPause = `setpts=PTS+gte(N\,20)*30*86400/TB`
	minuteApart = "setpts=N*60/TB"
	nightsOff   = `setpts=(N*60+gte(N\,20)*28800)/TB`
)

func TestPausesAndTimeLapsesCountAsTheirFrames(t *testing.T) {
	var recordings []recording
	for label, filter := range []string{monthsPause, minuteApart, nightsOff} {
		item := retimed(t, label, filter)
		instances := Instances([]dataset.Item{item}, settings().Clip)
		require.Len(t, instances, 1)
		require.Equal(t, 40, instances[0].Ticks)
		indexed := WindowOptions{Clip: settings().Clip, Starts: Covering(0.1)}
		require.Len(t, windowsOf(t, []dataset.Item{item}, indexed), 12)
		recordings = append(recordings, recording{item, 40, func(tick int) int { return tick }})
	}
	checkSampling(t, recordings...)
}

func TestWindowsGiveTrueTimes(t *testing.T) {
	for _, c := range []struct {
		item        dataset.Item
		step, pause float64 // the pause comes before frame 20
	}{
		{retimed(t, 0, monthsPause), 1.0 / 30, month},
		{retimed(t, 0, minuteApart), 60, 0},
		{retimed(t, 0, nightsOff), 60, 28800},
	} {
		timeOf := func(frame int) float64 { return float64(frame)*c.step + float64(frame/20)*c.pause }
		o := WindowOptions{Clip: settings().Clip}
		for _, o.Clip.FPS = range []float64{30, 0} {
			o.Starts = Sliding(1e-3)
			windows := windowsOf(t, []dataset.Item{c.item}, o)
			require.Len(t, windows, 34)
			for _, w := range windows {
				frames := framesShown(w.Pixels, o.Clip)
				require.InDelta(t, timeOf(frames[0]), w.From, 1e-3)
				require.InDelta(t, timeOf(frames[3])+c.step, w.To, 1e-3)
			}
			o.Starts = Within(timeOf(25), timeOf(32), 0)
			windows = windowsOf(t, []dataset.Item{c.item}, o)
			require.Len(t, windows, 1)
			require.Equal(t, []int{25, 27, 29, 31}, framesShown(windows[0].Pixels, o.Clip))
		}
	}
}

func TestAModelWithNoClockReadsFastFootageAtThirty(t *testing.T) {
	o := WindowOptions{Clip: config.Clip{Frames: 3, Stride: 2, Size: 16}, Starts: Sliding(0)}
	first := func(fps float64) ([]int, float64) {
		w := windowsOf(t, []dataset.Item{tellingVideo(t, 0, 40, fps)}, o)[0]
		return framesShown(w.Pixels, o.Clip), w.To
	}
	frames, seconds := first(240)
	require.Equal(t, []int{0, 16, 32}, frames)
	require.InDelta(t, 5.0/30, seconds, 1e-9)

	frames, seconds = first(20)
	require.Equal(t, []int{0, 2, 4}, frames)
	require.InDelta(t, 5.0/20, seconds, 1e-9)

	o.Reading = FirstReading
	frames, _ = first(240)
	require.Equal(t, []int{0, 2, 4}, frames)
}

func TestClipsFollowTimeAtAVariableRate(t *testing.T) {
	item := retimed(t, 0, `select=not(between(n\,10\,19))`)
	require.Equal(t, 30, item.Info.Frames)
	checkSampling(t, recording{item, 40, func(tick int) int {
		if 10 <= tick && tick < 20 {
			return 9 // stays on screen through the gap
		}
		return tick
	}})
}
