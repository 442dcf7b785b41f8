package video

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

const sceneWidth, sceneHeight, sceneFrames = 48, 32, 12

// scene is a ramp that moves, and brightens from frame to frame. Over the whole video it runs from 0 to 1.
func scene(frame, x, y int) float64 {
	return 0.5*float64(frame)/(sceneFrames-1) + 0.5*float64((x/6+y/6+frame)%8)/7
}

// sceneAs gives the scene's pixels, [frames, height, width], as the values of some type.
func sceneAs[T any](value func(shade float64, frame, x, y int) T) (pixels []T) {
	for i := range sceneFrames * sceneHeight * sceneWidth {
		frame, y, x := i/(sceneHeight*sceneWidth), i/sceneWidth%sceneHeight, i%sceneWidth
		pixels = append(pixels, value(scene(frame, x, y), frame, x, y))
	}
	return pixels
}

// encodeScene has ffmpeg write raw pixels of the scene's size to a name in a new folder, which it returns.
func encodeScene(t *testing.T, pixels any, format, options, name string) (dir string) {
	t.Helper()
	data, err := binary.Append(nil, binary.LittleEndian, pixels)
	require.NoError(t, err)
	raw, dir := save(t, t.TempDir(), "raw", data), t.TempDir()
	const command = "-f rawvideo -pix_fmt %s -s %dx%d -i %s %s %s"
	ffmpeg(t, command, format, sceneWidth, sceneHeight, raw, options, filepath.Join(dir, name))
	return dir
}

func greyVideo(t *testing.T, pixels []uint16) string {
	t.Helper()
	return filepath.Join(encodeScene(t, pixels, "gray16le", "-c:v ffv1 -g 4", "a.mkv"), "a.mkv")
}

// sceneInBytes is what small should give for the scene.
func sceneInBytes(t *testing.T) []byte {
	t.Helper()
	pixels := sceneAs(func(shade float64, _, _, _ int) uint8 { return uint8(255*shade + 0.5) })
	return small(t, filepath.Join(encodeScene(t, pixels, "gray", "-c:v ffv1", "a.mkv"), "a.mkv"))
}

func between(black, white float64) func(float64, int, int, int) uint16 {
	return func(shade float64, _, _, _ int) uint16 { return uint16(black + (white-black)*shade + 0.5) }
}

// A stretched range has a sixteenth to spare at each end, which costs this much.
const stretchError = 8

func TestAWideVideoHasOneRangeFromItsData(t *testing.T) {
	want := sceneInBytes(t)
	for name, c := range map[string]struct{ black, white, within float64 }{
		"8 bits": {0, 255, 1}, "10 bits": {0, 1023, 1}, "12 bits": {0, 4095, 1}, "14 bits": {0, 16383, 1},
		"16 bits": {0, 65535, 1}, "thermal": {29315, 30800, stretchError}, "dim": {100, 160, stretchError},
	} {
		t.Run(name, func(t *testing.T) {
			path := greyVideo(t, sceneAs(between(c.black, c.white)))
			last := read(t, mustOpen(t, path), whole, 24, 16, sceneFrames-1) // before anything else is known of it
			got := small(t, path)
			require.Equal(t, got[len(got)-len(last):], last)
			require.Less(t, distance(t, want, got), c.within)
			requireAnyStart(t, path, got)
			require.Less(t, distance(t, got, small(t, prepared(t, path))), 3.0)

			r := mustOpen(t, path)
			held, err := r.Keep()
			require.NoError(t, err)
			require.LessOrEqual(t, held, r.KeepSize())
			require.Equal(t, got, read(t, r, whole, 24, 16))
		})
	}
}

func TestWideImagesAndColour(t *testing.T) {
	want := sceneInBytes(t)
	grey := sceneAs(between(0, 4095))
	var rgb []uint16
	for _, value := range grey {
		rgb = append(rgb, value, value/2, 0)
	}
	wantRGB := slices.Clone(want)
	for i := 0; i < len(want); i += 3 {
		wantRGB[i+1], wantRGB[i+2] = want[i]/2, 0
	}
	for _, kind := range []string{"png", "tif", "pgm"} {
		folder := encodeScene(t, grey, "gray16le", "", "%d."+kind)
		require.Less(t, distance(t, want, small(t, folder)), 1.0, kind)
		requireAnyStart(t, folder, small(t, folder))

		still := read(t, mustOpen(t, filepath.Join(folder, "6."+kind)), whole, sceneWidth, sceneHeight)
		require.Greater(t, slices.Max(still)-slices.Min(still), uint8(200), "a still has a range of its own")
	}
	for _, kind := range []string{"png", "tif", "ppm"} {
		require.Less(t, distance(t, wantRGB, small(t, encodeScene(t, rgb, "rgb48le", "", "%d."+kind))), 1.5, kind)
	}
	video := filepath.Join(encodeScene(t, rgb, "rgb48le", "-c:v ffv1", "a.mkv"), "a.mkv")
	require.Less(t, distance(t, wantRGB, small(t, video)), 1.5)
}

func TestFaultyPixelsDoNotSetTheRange(t *testing.T) {
	thermal := between(29315, 30800)
	levelsOf := func(faults func(frame, x, y int) (uint16, bool)) levels {
		r := mustOpen(t, greyVideo(t, sceneAs(func(shade float64, frame, x, y int) uint16 {
			if value, faulty := faults(frame, x, y); faulty {
				return value
			}
			return thermal(shade, frame, x, y)
		})))
		read(t, r, whole, 8, 8, 0)
		return r.grade.levels
	}
	want := levelsOf(func(_, _, _ int) (uint16, bool) { return 0, false })
	for name, faults := range map[string]func(frame, x, y int) (uint16, bool){
		"hot":         func(_, x, y int) (uint16, bool) { return 65535, x%13 == 5 && y%11 == 4 },
		"hot cluster": func(_, x, y int) (uint16, bool) { return 60000, x/2 == 3 && y/2 == 3 },
		"dead":        func(_, x, y int) (uint16, bool) { return 12, x%13 == 5 && y%11 == 4 },
		"border":      func(_, x, _ int) (uint16, bool) { return 0, x < 9 },
		"lost frame":  func(frame, _, _ int) (uint16, bool) { return 0, frame == 5 },
	} {
		require.Equal(t, want, levelsOf(faults), name)
	}
	mouse := levelsOf(func(frame, x, y int) (uint16, bool) { return 33000, frame == 7 && x/4 == 3 && y/4 == 3 })
	require.Greater(t, mouse.white, 33000.0, "a small warm object is not a fault")
}

func TestFootageKeepsItsNominalRange(t *testing.T) {
	for format, filter := range map[string]string{
		"yuv420p10le": "lutyuv=y=16+val/16", "yuv444p12le": "lutyuv=y=16+val/16",
		"gbrp10le": "null", "gray16le": "null",
	} {
		path := filepath.Join(t.TempDir(), "a.mkv")
		ffmpeg(t, "%s -frames:v 3 -vf %s -pix_fmt %s -c:v ffv1 %s", testPattern, filter, format, path)
		require.Less(t, distance(t, oracle(t, path, 24, 16), small(t, path)), 1.0, format)
	}
}

func TestAFlatWidePictureKeepsItsShade(t *testing.T) {
	for value, want := range map[float64]byte{0: 0, 65535: 255, 128 * 257: 128} {
		got := small(t, greyVideo(t, sceneAs(between(value, value))))
		require.InDelta(t, want, got[0], 1, fmt.Sprint(value))
	}
}

func TestARangeIsMeasuredAgainWhenTheFileChanges(t *testing.T) {
	path := greyVideo(t, sceneAs(between(0, 4095)))
	want := small(t, path)
	require.NoError(t, os.Rename(greyVideo(t, sceneAs(between(0, 1023))), path))
	require.Less(t, distance(t, want, small(t, path)), 1.0)
}
