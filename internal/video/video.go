// Package video reads and writes videos with FFmpeg's libraries, and is the only place that touches them.
//
// A video file, a still image and a folder of images all open as a Reader, which cuts boxes out of numbered
// frames and scales them to RGB. docs/data.md gives the rules.
package video

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Box is a rectangle in fractions of the displayed frame. Its edges are rounded to the nearest stored pixel.
type Box struct{ X, Y, W, H float64 }

// Cut asks for a box of one frame, scaled to Width×Height.
type Cut struct {
	Frame         int
	Box           Box
	Width, Height int
	RGB           []byte // [Height, Width, 3], filled by Read
}

// source is where a Reader's pictures come from.
type source interface {
	// picture returns the first of the wanted frames, valid until the next call.
	// The rest, in rising order, are those that will be asked for next.
	picture(wanted []int) (picture, error)
	damage() string
	close()
}

// Reader gives access to the frames of one video. Until Keep, it is for one goroutine at a time.
type Reader struct {
	path       string
	status     fs.FileInfo // of path, when it was opened
	info       Info
	times      []float64 // when each frame appears, in seconds from the first; nil with no clock
	frameBytes int64
	source     source
	fixedPeak  bool
	grade      *grade // nil until a picture needs it
	narrowed   canvas
	shrinker   *shrinker // nil unless pictures are scaled down
	bicubic    bool
}

var (
	videoExtensions = strings.Fields(`.264 .265 .3g2 .3gp .asf .avi .divx .dv .f4v .flv .gif .h264 .h265 .hevc .ivf
		.m2ts .m2v .m4v .mjpeg .mjpg .mkv .mov .mp4 .mpeg .mpg .mts .mxf .nut .ogv .qt .ts .vob .webm .wmv .y4m`)
	imageExtensions = strings.Fields(".bmp .jpeg .jpg .pgm .png .ppm .tif .tiff .webp")
)

func extension(name string) string { return strings.ToLower(filepath.Ext(name)) }

// IsVideo reports whether name has the extension of a video, in any case.
func IsVideo(name string) bool { return slices.Contains(videoExtensions, extension(name)) }

// IsImage reports whether name has the extension of a still image, in any case.
func IsImage(name string) bool { return slices.Contains(imageExtensions, extension(name)) }

// Open opens a video file, a stack, a still image or a folder of frames. Its errors are of type *Error.
func Open(path string) (*Reader, error) {
	status, err := os.Stat(path)
	if err != nil {
		return nil, blame(path, err)
	}
	r, err := open(path, status)
	if err != nil {
		return nil, blame(path, err)
	}
	r.path, r.status = path, status
	return r, nil
}

func open(path string, status fs.FileInfo) (*Reader, error) {
	switch {
	case status.IsDir():
		return openFolder(path)
	case !status.Mode().IsRegular(): // opening a pipe would wait for ever
		return nil, ErrUnreadable
	case status.Size() == 0:
		return nil, ErrEmpty
	case IsVideo(path):
		return openMovie(path, status)
	}
	switch c := inspect(path, contentOf); {
	case c == animatedWebP:
		return nil, errAnimatedWebP
	case c == stackContent:
		return openStack(path, status)
	case c == stillContent, IsStill(path):
		return openImages(imageFiles{path}, "")
	}
	return openMovie(path, status)
}

// Probe describes anything that Open accepts. It decodes only one frame, if the container tells the rest.
func Probe(path string) (Info, error) {
	r, err := Open(path)
	if err != nil {
		return Info{}, err
	}
	defer r.Close()
	return r.Info(), nil
}

// Verify is Probe that decodes every frame, to find the damage that only decoding shows.
func Verify(path string) (Info, error) {
	r, err := Open(path)
	if err != nil {
		return Info{}, err
	}
	defer r.Close()
	if err := r.each(func(picture) error { return nil }); err != nil {
		return Info{}, err
	}
	return r.Info(), nil
}

// Info describes the video, with the damage that has been met so far.
func (r *Reader) Info() Info {
	info := r.info
	if r.source != nil {
		info.Damage = cmp.Or(info.Damage, r.source.damage())
	}
	return info
}

// UseBicubic makes Read scale with a bicubic filter, in place of a bilinear one.
func (r *Reader) UseBicubic() { r.bicubic = true }

// Read fills every cut, in one decoding pass. Cuts may come in any order and may repeat a frame.
// A frame that is too damaged to decode gives the picture before it.
func (r *Reader) Read(cuts []Cut) error { return blame(r.path, r.read(cuts)) }

func (r *Reader) read(cuts []Cut) error {
	if r.source == nil {
		return errClosed
	}
	cuts = slices.Clone(cuts)
	slices.SortStableFunc(cuts, func(a, b Cut) int { return a.Frame - b.Frame })
	wanted := make([]int, len(cuts))
	for i, cut := range cuts {
		if err := cut.validate(r.info.Frames); err != nil {
			return err
		}
		wanted[i] = cut.Frame
	}
	tool := cutter{bicubic: r.bicubic}
	defer tool.close()
	for i, cut := range cuts {
		p, err := r.picture(wanted[i:])
		if err != nil {
			return err
		}
		if err := tool.cut(p, cut); err != nil {
			return err
		}
	}
	return nil
}

func (c Cut) validate(frames int) error {
	const rounding = 1e-6
	inside := func(start, length float64) bool {
		return start >= -rounding && length > 0 && start+length <= 1+rounding
	}
	switch {
	case c.Frame < 0 || c.Frame >= frames:
		return fmt.Errorf("there is no frame %d among its %d", c.Frame, frames)
	case !inside(c.Box.X, c.Box.W) || !inside(c.Box.Y, c.Box.H):
		return fmt.Errorf("the box %+v is not inside the frame", c.Box)
	}
	return checkRGB(c.RGB, c.Width, c.Height)
}

func checkRGB(rgb []byte, width, height int) error {
	if width <= 0 || height <= 0 || len(rgb) != height*width*3 {
		return fmt.Errorf("%d bytes are not a %d×%d RGB picture", len(rgb), width, height)
	}
	return nil
}

// each visits every frame in order.
func (r *Reader) each(visit func(picture) error) error {
	if r.source == nil {
		return blame(r.path, errClosed)
	}
	for frame := range r.info.Frames {
		p, err := r.picture([]int{frame})
		if err != nil {
			return blame(r.path, err)
		}
		if err := visit(p); err != nil {
			return err
		}
	}
	return nil
}

// Close lets go of the file, the decoder and any kept frames. It may be called twice.
func (r *Reader) Close() {
	if r.source != nil {
		r.info = r.Info()
		r.source.close()
		r.source = nil
		r.narrowed.close()
		r.stopShrinking()
	}
}
