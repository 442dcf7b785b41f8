// This file writes the files of a miniature set. No two have the same pixels, and a class is a direction of motion.

package datasettest

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"image"
	"image/jpeg"
	"image/png"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"cate/internal/video"
	"cate/internal/video/videotest"
)

// writer fills one folder.
type writer struct {
	t      testing.TB
	dir    string
	serial int  // how many videos and images it has made
	shade  byte // of the squares, so that no two layouts have the same videos
}

func (w *writer) file(name string, data []byte) {
	path := filepath.Join(w.dir, name)
	require.NoError(w.t, os.MkdirAll(filepath.Dir(path), 0o777))
	require.NoError(w.t, os.WriteFile(path, data, 0o666))
}

// line appends to a text file.
func (w *writer) line(name, format string, args ...any) {
	before, _ := os.ReadFile(filepath.Join(w.dir, name))
	w.file(name, fmt.Appendf(before, format+"\n", args...))
}

func (w *writer) json(name string, value any) {
	data, err := json.Marshal(value)
	require.NoError(w.t, err)
	w.file(name, data)
}

// picture is a square on its way right, left or down, along a line of its own.
func (w *writer) picture(class, frame int) *image.Gray {
	step := []image.Point{{1, 0}, {-1, 0}, {0, 1}}[class%Classes]
	corner := image.Pt(Side+w.serial*5, Side+w.serial*7).Add(step.Mul(frame))
	picture := image.NewGray(image.Rect(0, 0, Side, Side))
	for i := range 64 {
		picture.Pix[(corner.Y+i/8)%Side*Side+(corner.X+i%8)%Side] = w.shade
	}
	return picture
}

func (w *writer) video(name string, class int) {
	w.serial++
	path := filepath.Join(w.dir, name)
	written := path
	if filepath.Ext(path) == ".webm" { // WebM is Matroska, but allows none of the codecs that cate encodes
		written += ".mkv"
	}
	o := video.WriteOptions{Width: Side, Height: Side, FPS: 12}
	videotest.Write(w.t, written, o, Frames, func(frame int, rgb []byte) {
		picture := w.picture(class, frame)
		for i := range rgb {
			rgb[i] = picture.Pix[i/3]
		}
	})
	require.NoError(w.t, os.Rename(written, path))
}

func (w *writer) frames(dir string, class int) {
	w.serial++
	for frame := range Frames {
		var data bytes.Buffer
		require.NoError(w.t, jpeg.Encode(&data, w.picture(class, frame), nil))
		w.file(fmt.Sprintf("%s/%05d.jpg", dir, frame+1), data.Bytes())
	}
}

func (w *writer) image(name string) {
	w.serial++
	var data bytes.Buffer
	require.NoError(w.t, png.Encode(&data, w.picture(0, 0)))
	w.file(name, data.Bytes())
}

// array adds a NumPy array to an archive.
func (w *writer) array(archive *zip.Writer, name, dtype, shape string, values any) {
	file, err := archive.Create(name + ".npy")
	require.NoError(w.t, err)
	header := fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': (%s), }", dtype, shape)
	header += strings.Repeat(" ", 117-len(header)) + "\n"
	_, err = io.WriteString(file, "\x93NUMPY\x01\x00\x76\x00"+header)
	require.NoError(w.t, err)
	require.NoError(w.t, binary.Write(file, binary.LittleEndian, values))
}
