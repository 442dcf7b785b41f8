package video

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"image"
	"image/color"
	"image/jpeg"
	"image/png"
	"math"
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestColourRangeAndMatrix(t *testing.T) {
	for _, name := range []string{"full709.webm", "tv601.mp4"} {
		for _, size := range [][2]int{{96, 64}, {1, 1}, {7, 300}, {224, 224}} {
			rgb := read(t, mustOpen(t, fixture(t, name)), whole, size[0], size[1], 0)
			require.Less(t, distance(t, bytes.Repeat([]byte{200, 50, 50}, len(rgb)/3), rgb), 2.5, "%s %v", name, size)
		}
	}
}

// crop returns a rectangle of rgb [height, width, 3].
func crop(rgb []byte, width int, r image.Rectangle) (out []byte) {
	for y := r.Min.Y; y < r.Max.Y; y++ {
		out = append(out, rgb[(y*width+r.Min.X)*3:][:r.Dx()*3]...)
	}
	return out
}

func fractions(r image.Rectangle, width, height int) Box {
	w, h := float64(width), float64(height)
	return Box{float64(r.Min.X) / w, float64(r.Min.Y) / h, float64(r.Dx()) / w, float64(r.Dy()) / h}
}

func TestBoxesLandOnTheirPixels(t *testing.T) {
	for _, name := range []string{
		"base.mp4", "tenbit.mp4", "rot90.mp4", "mjpeg.avi", "packed.avi", "nv12.nut", "grey.mkv", "palette.mov",
		"rgb.mov",
	} {
		r := mustOpen(t, fixture(t, name))
		width, height := r.Info().Width, r.Info().Height
		full := read(t, r, whole, width, height, 7)
		for _, corner := range []image.Point{{10, 10}, {11, 10}, {10, 11}, {13, 17}} {
			box := image.Rectangle{corner, corner.Add(image.Pt(40, 36))}
			got := read(t, r, fractions(box, width, height), 40, 36, 7)
			// The edge is not compared: in a cut, its colour comes from inside the box alone.
			inner := box.Inset(2)
			want := crop(full, width, inner)
			require.Less(t, distance(t, want, crop(got, 40, inner.Sub(corner))), 1.0, "%s %v", name, corner)
		}
	}
}

func TestLastColumnOfAnOddWidthIsClean(t *testing.T) {
	path := fixture(t, "ssv2.webm")
	last := image.Rect(426, 0, 427, 240)
	want := crop(oracle(t, path, 427, 240), 427, last)
	got := crop(read(t, mustOpen(t, path), whole, 427, 240, 0), 427, last)
	require.Less(t, distance(t, want, got), 1.0)
}

func TestEveryOrientation(t *testing.T) {
	data := load(t, fixture(t, "five.mp4"))
	matrix := bytes.Index(data, []byte("tkhd")) + 44
	for _, m := range [][4]int32{
		{1, 0, 0, 1}, {-1, 0, 0, 1}, {1, 0, 0, -1}, {-1, 0, 0, -1},
		{0, 1, 1, 0}, {0, -1, 1, 0}, {0, 1, -1, 0}, {0, -1, -1, 0},
	} {
		for i, at := range []int{0, 4, 12, 16} {
			binary.BigEndian.PutUint32(data[matrix+at:], uint32(m[i]<<16))
		}
		path := save(t, t.TempDir(), "turned.mp4", data)
		r := mustOpen(t, path)
		width, height := r.Info().Width, r.Info().Height
		require.Equal(t, m[0] == 0, height > width)
		box := image.Rect(4, 10, 44, 40)
		want := crop(oracle(t, path, width, height), width, box.Inset(2))
		got := read(t, r, fractions(box, width, height), 40, 30, 0)
		require.Less(t, distance(t, want, crop(got, 40, image.Rect(2, 2, 38, 28))), 1.5, "%v", m)
	}
}

func TestAnyBoxAndSizeStaysInsideItsBuffer(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for _, name := range []string{"ssv2.webm", "rot90.mp4", "yuv411.mkv", "rgb.mov"} {
		r := mustOpen(t, fixture(t, name))
		for range 100 {
			x, y := random.Float64(), random.Float64()
			box := Box{x, y, (1 - x) * math.Pow(random.Float64(), 3), (1 - y) * math.Pow(random.Float64(), 3)}
			width, height := 1+random.IntN(70), 1+random.IntN(70)
			buffer := bytes.Repeat([]byte{0xA5}, width*height*3+128)
			cut := Cut{Box: box, Width: width, Height: height, RGB: buffer[64 : len(buffer)-64]}
			require.NoError(t, r.Read([]Cut{cut}), "%s %v %d×%d", name, box, width, height)
			require.Equal(t, bytes.Repeat([]byte{0xA5}, 128), append(buffer[:64:64], buffer[len(buffer)-64:]...))
		}
	}
}

func TestBadCutsAreRefused(t *testing.T) {
	r := mustOpen(t, fixture(t, "five.mp4"))
	rgb := make([]byte, 12)
	for _, cut := range []Cut{
		{Frame: 5, Box: whole, Width: 2, Height: 2, RGB: rgb},
		{Frame: -1, Box: whole, Width: 2, Height: 2, RGB: rgb},
		{Box: whole, Width: 2, Height: 3, RGB: rgb},
		{Box: whole, Width: -2, Height: -2, RGB: rgb},
		{Box: Box{}, Width: 2, Height: 2, RGB: rgb},
		{Box: Box{0.5, 0, 0.6, 1}, Width: 2, Height: 2, RGB: rgb},
		{Box: Box{math.NaN(), 0, 1, 1}, Width: 2, Height: 2, RGB: rgb},
	} {
		require.Error(t, r.Read([]Cut{cut}))
	}
	r.Close()
	require.ErrorIs(t, r.Read([]Cut{{Box: whole, Width: 2, Height: 2, RGB: rgb}}), errClosed)
}

func TestStill(t *testing.T) {
	stripes := image.NewGray(image.Rect(0, 0, 70, 70))
	for i := range stripes.Pix {
		stripes.Pix[i] = byte(i % 2 * 255)
	}
	r, err := Still(stripes.SubImage(image.Rect(3, 2, 67, 66)))
	require.NoError(t, err)
	require.Equal(t, Info{Frames: 1, Width: 64, Height: 64}, r.Info())
	require.Equal(t, bytes.Repeat([]byte{255, 255, 255, 0, 0, 0}, 64*32), read(t, r, whole, 64, 64))
	shrunk := crop(read(t, r, whole, 15, 15), 15, image.Rect(1, 1, 14, 14))
	require.Less(t, distance(t, bytes.Repeat([]byte{128}, len(shrunk)), shrunk), 4.0, "stripes must not alias")

	r, err = Still(flat(color.RGBA{200, 50, 90, 255}))
	require.NoError(t, err)
	got := read(t, r, Box{0.1, 0.1, 0.5, 0.5}, 9, 9)
	require.LessOrEqual(t, distance(t, bytes.Repeat([]byte{200, 50, 90}, 81), got), 1.0)
}

func flat(c color.Color) *image.RGBA {
	img := image.NewRGBA(image.Rect(0, 0, 32, 16))
	for i := range 32 * 16 {
		img.Set(i%32, i/32, c)
	}
	return img
}

func TestFolderOfFrames(t *testing.T) {
	dir := t.TempDir()
	for i := 1; i <= 12; i++ {
		var data bytes.Buffer
		img := flat(color.RGBA{uint8(20 * i), 50, 90, 255})
		if i%2 == 0 {
			require.NoError(t, png.Encode(&data, img))
		} else {
			require.NoError(t, jpeg.Encode(&data, img, &jpeg.Options{Quality: 100}))
		}
		save(t, dir, fmt.Sprintf("frame%d.JPG", i), data.Bytes())
	}
	save(t, dir, "._frame1.JPG", []byte("resource fork"))
	save(t, dir, "notes.txt", nil)
	r := mustOpen(t, dir)
	for frame := range 12 {
		want := bytes.Repeat([]byte{uint8(20 * (frame + 1)), 50, 90}, 16)
		require.Less(t, distance(t, want, read(t, r, whole, 4, 4, frame)), 2.0)
	}
	require.Equal(t, Info{Frames: 12, Width: 32, Height: 16}, r.Info())

	save(t, dir, "frame5.JPG", []byte("not a picture"))
	require.Equal(t, read(t, r, whole, 4, 4, 3), read(t, r, whole, 4, 4, 4))
	require.Contains(t, r.Info().Damage, "frame5.JPG")
}

func TestExifOrientation(t *testing.T) {
	plain := load(t, fixture(t, "cover.jpg"))
	const turnRight = "\xff\xe1\x00\x22Exif\x00\x00" + // the segment's marker, length and name
		"MM\x00\x2a\x00\x00\x00\x08" + // a big-endian TIFF header
		"\x00\x01\x01\x12\x00\x03\x00\x00\x00\x01\x00\x06\x00\x00" + // one entry: orientation 6
		"\x00\x00\x00\x00" // no further directory
	r := mustOpen(t, save(t, t.TempDir(), "photo.jpg", append([]byte("\xff\xd8"+turnRight), plain[2:]...)))
	require.Equal(t, Info{Frames: 1, Width: 240, Height: 320}, r.Info())
	bottomLeft := read(t, mustOpen(t, fixture(t, "cover.jpg")), Box{0, 0.9, 0.1, 0.1}, 1, 1)
	require.Equal(t, bottomLeft, read(t, r, Box{0, 0, 0.1, 0.1}, 1, 1))
}

func TestKeptIsSafeFromManyGoroutines(t *testing.T) {
	path := save(t, t.TempDir(), "a.mp4", load(t, fixture(t, "base.mp4")))
	r := mustOpen(t, path)
	want := read(t, r, whole, 16, 16, 41)
	promised := r.KeepSize()
	held, err := r.Keep()
	require.NoError(t, err)
	require.Equal(t, promised, held)
	require.InEpsilon(t, 60*96*64*3/2, held, 0.01)
	save(t, "", path, nil)
	var group sync.WaitGroup
	got, errs := make([][]byte, 8), make([]error, 8)
	for i := range got {
		got[i] = make([]byte, len(want))
		group.Go(func() { errs[i] = r.Read([]Cut{{Frame: 41, Box: whole, Width: 16, Height: 16, RGB: got[i]}}) })
	}
	group.Wait()
	for i := range got {
		require.NoError(t, errs[i])
		require.Equal(t, want, got[i])
	}
}
