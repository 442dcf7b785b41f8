package loader

import (
	"image"
	"image/png"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"cate/internal/config"
	"cate/internal/dataset"
	"cate/internal/video"
)

func publishedClip() config.Clip {
	return config.Clip{Frames: 2, Stride: 1, Size: 32, Aspect: config.AspectPixels, Centre: 0.5}
}

func stillItem(t *testing.T, img image.Image) []dataset.Item {
	path := filepath.Join(t.TempDir(), "still.png")
	file, err := os.Create(path)
	require.NoError(t, err)
	require.NoError(t, png.Encode(file, img))
	require.NoError(t, file.Close())
	return []dataset.Item{probe(t, path, 0)}
}

func TestThePublishersCropIsPlacedAsTheirLibraryPlacesIt(t *testing.T) {
	clip := config.Clip{Size: 224, Centre: 224.0 / 235, Aspect: config.AspectPixels}
	info := video.Info{Width: 427, Height: 641}
	corners := map[config.Resample]image.Point{config.Bicubic: {5, 64}, config.TimmBicubic: {6, 64}}
	for resample, corner := range corners {
		clip.Resample = resample
		resized, crop := publishedCrop(clip, info)
		require.Equal(t, image.Rect(0, 0, 235, 352), resized)
		require.Equal(t, image.Rect(0, 0, 224, 224).Add(corner), crop)
	}
}

func TestAStillGetsItsPublishersView(t *testing.T) {
	side := 0.5 * height / width
	for _, c := range []struct {
		aspect config.Aspect
		centre float64
		want   []float64
	}{
		{config.AspectPixels, 0.5, []float64{(1 - side) / 2, 0.25, 0.5, side}},
		{config.AspectFrame, 1, []float64{0, 0, 1, 1}},
		{config.AspectFrame, 0.2, []float64{0.4, 0.4, 0.2, 0.2}}, // only the crop is resized
	} {
		o := WindowOptions{Clip: publishedClip()}
		o.Clip.Aspect, o.Clip.Centre = c.aspect, c.centre
		windows := windowsOf(t, stillItem(t, tellingImage(3)), o)
		require.Len(t, windows, 1)
		require.InDeltaSlice(t, c.want, boxShown(windows[0].Pixels, o.Clip.Size), 0.02)
		require.Equal(t, windows[0].Pixels[:frameBytes(o.Clip)], windows[0].Pixels[frameBytes(o.Clip):])

		var inMemory []Window
		require.NoError(t, FrameWindows([]image.Image{tellingImage(3)}, o, keep(&inMemory)))
		require.Equal(t, windows, inMemory)
	}
}

func TestAllButStillsKeepTheUsualWindow(t *testing.T) {
	still, movie := stillItem(t, tellingImage(3)), []dataset.Item{tellingVideo(t, 0, 5, 30)}
	for name, c := range map[string]struct {
		items []dataset.Item
		o     WindowOptions
	}{
		"a video":                  {movie, WindowOptions{}},
		"a video's first frame":    {movie, WindowOptions{FirstFrame: true}},
		"a folder of frames":       {[]dataset.Item{tellingFolder(t, 0, 2)}, WindowOptions{}},
		"a still among frames":     {still, WindowOptions{Reading: Reading{AsFrames: true}}},
		"a still, as in the paper": {still, WindowOptions{Reading: Reading{Central: true}}},
	} {
		c.o.Clip = publishedClip()
		published := windowsOf(t, c.items, c.o)
		c.o.Clip.Centre = 0
		require.Equal(t, windowsOf(t, c.items, c.o), published, name)
	}
}

func TestAThreadOfAnImageIsNotResizedWhole(t *testing.T) {
	thread := image.NewGray(image.Rect(0, 0, 8000, 1))
	for x := 3990; x < 4010; x++ {
		thread.Pix[x] = 200
	}
	o := WindowOptions{Clip: publishedClip()}
	o.Clip.Size = 512 // whole, it would take 25 GB
	require.InDelta(t, 200, windowsOf(t, stillItem(t, thread), o)[0].Pixels[0], 2)
}
