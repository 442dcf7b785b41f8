// This file describes a decoded picture: where its pixels lie, what they mean, and which way up it is shown.

package video

// #include "libav.h"
import "C"

import (
	"image"
	"math"
	"unsafe"
)

// layout is what the scaler must know of a picture.
type layout struct {
	format        int32 // an AVPixelFormat
	width, height int
	matrix        uint32 // an AVColorSpace
	fullRange     bool
	hdr           hdr
	phase         image.Point // of a crop: how many pixels into a chroma sample it starts
}

// picture points at pixels that something else owns.
type picture struct {
	layout
	planes  [4]*C.uint8_t
	strides [4]C.int
	turn    orientation
}

func framePicture(frame *C.AVFrame, turn orientation) picture {
	p := picture{
		layout: layout{
			format: int32(frame.format),
			width:  int(frame.width),
			height: int(frame.height),
			matrix: frame.colorspace,
			hdr:    hdrOf(frame),
		},
		planes:  [4]*C.uint8_t(frame.data[:4]),
		strides: [4]C.int(frame.linesize[:4]),
		turn:    turn,
	}
	p.fullRange = frame.color_range == C.AVCOL_RANGE_JPEG || frame.color_range != C.AVCOL_RANGE_MPEG && !p.isYUV()
	if p.isHDR() && p.matrix == C.AVCOL_SPC_UNSPECIFIED {
		p.matrix = C.AVCOL_SPC_BT2020_NCL
	}
	if plain, ok := jpegFormats[p.format]; ok {
		p.format, p.fullRange = plain, true
	}
	return p
}

// jpegFormats maps FFmpeg's old formats that imply full range to the plain formats with the same planes.
var jpegFormats = map[int32]int32{
	C.AV_PIX_FMT_YUVJ411P: C.AV_PIX_FMT_YUV411P,
	C.AV_PIX_FMT_YUVJ420P: C.AV_PIX_FMT_YUV420P,
	C.AV_PIX_FMT_YUVJ422P: C.AV_PIX_FMT_YUV422P,
	C.AV_PIX_FMT_YUVJ440P: C.AV_PIX_FMT_YUV440P,
	C.AV_PIX_FMT_YUVJ444P: C.AV_PIX_FMT_YUV444P,
}

// packedPicture views pixels [height, width, channels].
func packedPicture(format int32, pixels []byte, width, height, channels int) picture {
	return picture{
		layout:  layout{format: format, width: width, height: height, fullRange: true},
		planes:  [4]*C.uint8_t{(*C.uint8_t)(&pixels[0])},
		strides: [4]C.int{C.int(width * channels)},
	}
}

// displayed returns the size on screen, given the width of a pixel over its height (0 if unknown).
func (p picture) displayed(pixelShape float64) (width, height int) {
	width, height = p.width, p.height
	if pixelShape >= 1.0/16 && pixelShape <= 16 {
		width = max(1, int(math.Round(float64(width)*pixelShape)))
	}
	if p.turn.transpose {
		return height, width
	}
	return width, height
}

// stored returns the pixels that a box of the displayed picture covers: at least one.
func (p picture) stored(b Box) image.Rectangle {
	span := func(start, length float64, mirrored bool, size int) (int, int) {
		low := min(max(0, int(math.Round(start*float64(size)))), size-1)
		high := min(max(low+1, int(math.Round((start+length)*float64(size)))), size)
		if mirrored {
			return size - high, size - low
		}
		return low, high
	}
	if p.turn.transpose {
		b = Box{X: b.Y, Y: b.X, W: b.H, H: b.W}
	}
	x0, x1 := span(b.X, b.W, p.turn.mirrorX, p.width)
	y0, y1 := span(b.Y, b.H, p.turn.mirrorY, p.height)
	return image.Rect(x0, y0, x1, y1)
}

// orientation takes a stored picture to the screen: mirror its axes, then exchange them.
type orientation struct{ mirrorX, mirrorY, transpose bool }

// orientationOf reads a display matrix, which may be nil, to the nearest quarter turn.
// The matrix takes the stored point (x, y) to (m[0]x + m[3]y, m[1]x + m[4]y).
func orientationOf(matrix *C.int32_t) orientation {
	if matrix == nil {
		return orientation{}
	}
	m := unsafe.Slice(matrix, 9)
	if math.Abs(float64(m[1])) > math.Abs(float64(m[0])) {
		return orientation{mirrorX: m[1] < 0, mirrorY: m[3] < 0, transpose: true}
	}
	return orientation{mirrorX: m[0] < 0, mirrorY: m[4] < 0}
}

// frameOrientation is the frame's own orientation, such as a JPEG's from Exif, or else the container's.
func frameOrientation(frame *C.AVFrame, container *C.int32_t) orientation {
	if side := C.av_frame_get_side_data(frame, C.AV_FRAME_DATA_DISPLAYMATRIX); side != nil && side.size >= 9*4 {
		return orientationOf((*C.int32_t)(unsafe.Pointer(side.data)))
	}
	return orientationOf(container)
}

// mark makes o the orientation of a frame that has none.
func (o orientation) mark(frame *C.AVFrame) error {
	matrix := o.matrix()
	side := C.av_frame_new_side_data(frame, C.AV_FRAME_DATA_DISPLAYMATRIX, C.size_t(unsafe.Sizeof(matrix)))
	if side == nil {
		return errMemory
	}
	*(*[9]C.int32_t)(unsafe.Pointer(side.data)) = matrix
	return nil
}

// matrix is the inverse of orientationOf.
func (o orientation) matrix() [9]C.int32_t {
	x, y := C.int32_t(1<<16), C.int32_t(1<<16)
	if o.mirrorX {
		x = -x
	}
	if o.mirrorY {
		y = -y
	}
	if o.transpose {
		return [9]C.int32_t{1: x, 3: y, 8: 1 << 30}
	}
	return [9]C.int32_t{0: x, 4: y, 8: 1 << 30}
}
