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

	"cate/internal/dataset"
	"cate/internal/video"
)

func TestMedianFPS(t *testing.T) {
	at := func(fps float64) dataset.Item { return dataset.Item{Info: video.Info{FPS: fps}} }
	require.EqualValues(t, 25, MedianFPS([]dataset.Item{at(0), at(0), at(60), at(12), at(25)}))
	require.Zero(t, MedianFPS([]dataset.Item{at(0)}))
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

func TestClipsFollowTimeAtAVariableRate(t *testing.T) {
	if _, err := exec.LookPath("ffmpeg"); err != nil {
		t.Skip("needs the ffmpeg command")
	}
	path := filepath.Join(t.TempDir(), "variable.mp4")
	steady := tellingVideo(t, 0, 40, 30).Path
	const dropTen = `select=not(between(n\,10\,19))`
	command := exec.CommandContext(t.Context(), "ffmpeg", "-v", "error", "-i", steady,
		"-vf", dropTen, "-fps_mode", "vfr", "-c:v", "mpeg4", "-q:v", "1", path)
	out, err := command.CombinedOutput()
	require.NoError(t, err, "%s", out)
	item := probe(t, path, 0)
	require.Equal(t, 30, item.Info.Frames)
	checkSampling(t, recording{item, 40, func(tick int) int {
		if 10 <= tick && tick < 20 {
			return 9 // stays on screen through the gap
		}
		return tick
	}})
}
