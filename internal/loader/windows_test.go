package loader

import (
	"errors"
	"image"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"cate/internal/config"
	"cate/internal/dataset"
	"cate/internal/video"
)

func keep(windows *[]Window) func(Window) error {
	return func(w Window) error {
		w.Pixels = slices.Clone(w.Pixels)
		*windows = append(*windows, w)
		return nil
	}
}

func windowsOf(t *testing.T, items []dataset.Item, o WindowOptions) (windows []Window) {
	t.Helper()
	require.NoError(t, Windows(t.Context(), items, o, keep(&windows)))
	return windows
}

func TestStarts(t *testing.T) {
	long := Timeline{LastStart: 90, Ticks: 100, ClipTicks: 10, clock: clock{perSecond: 10}, most: 100}
	short := long
	short.LastStart, short.Ticks = 0, 4
	require.Equal(t, []int{0, 12, 25, 38, 51, 64, 77, 90}, Evenly(8)(long))
	require.Equal(t, []int{45}, Evenly(1)(long))
	require.Equal(t, []int{0, 40, 80, 90}, Sliding(4)(long))
	require.Equal(t, []int{0, 45, 90}, Sliding(4.5)(long))
	require.Len(t, Sliding(0)(long), 10)
	require.Len(t, Sliding(1e-9)(long), 91)
	require.Equal(t, []int{0}, Sliding(1)(short))
	require.Equal(t, []int{20, 30, 35}, Within(2, 4.5, 1)(long))
	require.Equal(t, []int{46}, Within(5, 5.2, 1)(long))
	require.Equal(t, []int{90}, Within(9.8, 20, 1)(long))
	require.Empty(t, Within(10, 20, 1)(long))
}

func TestWindowsShowTheTestViewInOrder(t *testing.T) {
	clip := settings().Clip
	items := []dataset.Item{tellingVideo(t, 0, 35, 30), tellingVideo(t, 1, 8, 30), tellingVideo(t, 2, 3, 30)}
	whole, square := []float64{0.0625, 0.0625, 0.875, 0.875}, []float64{20.0 / 96, 0.0625, 0.875, 56.0 / 96}
	for _, c := range []struct {
		aspect  config.Aspect
		central bool
		box     []float64
	}{
		{config.AspectFrame, false, whole}, {config.AspectFrame, true, whole},
		{config.AspectPixels, false, whole}, {config.AspectPixels, true, square},
	} {
		clip.Aspect = c.aspect
		var got [][3]int
		for _, w := range windowsOf(t, items, WindowOptions{Clip: clip, Reading: Reading{Central: c.central}}) {
			got = append(got, [3]int{w.Item, w.Start, w.Weight})
			frames := items[w.Item].Info.Frames
			for i, frame := range framesShown(w.Pixels, clip) {
				require.Equal(t, (w.Start+2*i)%frames, frame)
			}
			require.InDeltaSlice(t, c.box, boxShown(w.Pixels, clip.Size), 0.02)
			ticks := []float64{float64(w.Start), float64(min(w.Start+7, frames))}
			require.InDeltaSlice(t, ticks, []float64{30 * w.From, 30 * w.To}, 1e-9)
		}
		require.Equal(t, [][3]int{
			{0, 0, 1}, {0, 4, 1}, {0, 8, 1}, {0, 12, 1}, {0, 16, 1}, {0, 20, 1}, {0, 24, 1}, {0, 28, 1},
			{1, 0, 7}, {1, 1, 1}, {2, 0, 8},
		}, got)
	}

	early := windowsOf(t, items[:1], WindowOptions{Clip: clip, FirstFrame: true})
	require.Len(t, early, 1)
	require.Equal(t, []int{0, 0, 0, 0}, framesShown(early[0].Pixels, clip))
}

func TestALongVideoTakesSeveralPassesInAFewBuffers(t *testing.T) {
	clip := config.Clip{Frames: 1, Stride: 1, Size: 1024, FPS: 30, Aspect: config.AspectFrame} // 8 windows a pass
	next, buffers := 0, map[*byte]bool{}
	o := WindowOptions{Clip: clip, Starts: Sliding(0), Workers: 1}
	require.NoError(t, Windows(t.Context(), []dataset.Item{tellingVideo(t, 0, 34, 30)}, o, func(w Window) error {
		require.Equal(t, []int{next, next}, append(framesShown(w.Pixels, clip), w.Start))
		next++
		buffers[&w.Pixels[0]] = true
		return nil
	}))
	require.Equal(t, 34, next)
	require.Len(t, buffers, 3*8)
}

func TestWindowsNameTheItemsThatFail(t *testing.T) {
	items := append(tellingSet(t, 3), tellingVideo(t, 3, 5, 30))
	require.NoError(t, os.Remove(items[1].Path))
	o := WindowOptions{Clip: settings().Clip, Starts: Within(0.5, 0.6, 0)}
	err := Windows(t.Context(), items, o, func(Window) error { return nil })
	require.EqualError(t, err, items[1].Path+": no such file")

	reasons := map[int]string{}
	o.OnProblem = func(item int, p dataset.Problem) { reasons[item] += p.Reason }
	windows := windowsOf(t, items, o)
	require.Len(t, windows, 2)
	require.Equal(t, []int{0, 2}, []int{windows[0].Item, windows[1].Item})
	require.Equal(t, map[int]string{1: "no such file", 3: "the time asked for is not within its 0.17 seconds"}, reasons)

	enough := errors.New("enough")
	require.Equal(t, enough, Windows(t.Context(), items, o, func(Window) error { return enough }))
}

func TestFramesInMemoryGiveTheWindowsOfTheirFolder(t *testing.T) {
	var frames []image.Image
	for frame := range 10 {
		frames = append(frames, tellingImage(frame))
	}
	o := WindowOptions{Clip: settings().Clip}
	var windows []Window
	require.NoError(t, FrameWindows(frames, o, keep(&windows)))
	require.Equal(t, windowsOf(t, []dataset.Item{tellingFolder(t, 0, 10)}, o), windows)
	require.ErrorContains(t, FrameWindows(nil, o, keep(&windows)), "at least one frame")
}

func TestMoreWindowsThanFitAreRefusedBeforeTheyAreListed(t *testing.T) {
	day := dataset.Item{Path: "day.mp4", Info: video.Info{Frames: 86400 * 30, FPS: 30, Seconds: 86400}}
	o := WindowOptions{Clip: settings().Clip, Starts: Sliding(1e-9), Most: 1000}
	o.Clip.FPS = 100_000
	err := Windows(t.Context(), []dataset.Item{day}, o, nil)
	require.ErrorContains(t, err, "day.mp4: it has more than the 1000 windows")
}
