// This file cuts a box out of a picture and delivers it as upright RGB.
//
// The box is cut by moving pointers, so only its pixels are touched. swscale then scales it to planar RGB, for which
// its accurate vector code is three times as fast as for packed RGB. One last pass packs the pixels and turns them.

package video

// #include "libav.h"
import "C"

import (
	"image"
	"unsafe"
)

// cutter fills cuts. It keeps a scaler for each of the last few boxes, which recur on every frame of a clip.
type cutter struct {
	whole scaler
	boxes [16]scaler
	made  int

	bicubic bool
}

// planarRGB is the layout of RGB in three planes. It has a matrix because swscale converts palettes by way of YUV.
func planarRGB(width, height int) layout {
	return layout{
		format:    C.AV_PIX_FMT_GBRP,
		width:     width,
		height:    height,
		matrix:    C.AVCOL_SPC_SMPTE170M,
		fullRange: true,
	}
}

func (c *cutter) cut(p picture, cut Cut) error {
	if !p.croppable() {
		plain := planarRGB(p.width, p.height)
		if p.isYUV() && !p.isHDR() {
			plain = p.layout
			plain.format = C.AV_PIX_FMT_YUV422P
		}
		frame, err := c.whole.scale(p, plain, C.SWS_BILINEAR)
		if err != nil {
			return err
		}
		p = framePicture(frame, p.turn)
	}
	p = p.crop(p.stored(cut.Box))
	to := planarRGB(cut.Width, cut.Height)
	if p.turn.transpose {
		to = planarRGB(cut.Height, cut.Width)
	}
	kernel := C.SWS_BILINEAR
	if c.bicubic {
		kernel = C.SWS_BICUBIC
	}
	frame, err := c.scalerFor(p.layout, to).scale(p, to, kernel)
	if err != nil {
		return err
	}
	// Where the top left pixel lies in a plane, and the steps to the right and down.
	first, right, down := 0, 1, int(frame.linesize[0])
	if p.turn.mirrorX {
		first += (to.width - 1) * right
		right = -right
	}
	if p.turn.mirrorY {
		first += (to.height - 1) * down
		down = -down
	}
	if p.turn.transpose {
		right, down = down, right
	}
	rgb := (*C.uint8_t)(&cut.RGB[0])
	C.cate_pack_rgb(frame, C.int(first), C.int(right), C.int(down), rgb, C.int(cut.Width), C.int(cut.Height))
	return nil
}

func (c *cutter) scalerFor(from, to layout) *scaler {
	for i := range c.boxes {
		if s := &c.boxes[i]; s.makes(from, to) {
			return s
		}
	}
	c.made++
	return &c.boxes[c.made%len(c.boxes)]
}

func (c *cutter) close() {
	c.whole.close()
	for i := range c.boxes {
		c.boxes[i].close()
	}
}

// croppable reports whether a crop can start at any pixel. It cannot if pixels share bytes, a palette or a pattern.
func (l layout) croppable() bool {
	d := l.descriptor()
	const odd = C.AV_PIX_FMT_FLAG_BITSTREAM | C.AV_PIX_FMT_FLAG_PAL | C.AV_PIX_FMT_FLAG_BAYER
	return d.flags&odd == 0 && (d.log2_chroma_w == 0 || d.flags&C.AV_PIX_FMT_FLAG_PLANAR != 0)
}

// crop returns a view of the pixels in box.
func (p picture) crop(box image.Rectangle) picture {
	d, planes := p.descriptor(), p.planes
	for i, component := range d.comp[:d.nb_components] {
		x, y := box.Min.X, box.Min.Y
		if i == 1 || i == 2 {
			x, y = x>>d.log2_chroma_w, y>>d.log2_chroma_h
		}
		offset := y*int(p.strides[component.plane]) + x*int(component.step)
		p.planes[component.plane] = (*C.uint8_t)(unsafe.Add(unsafe.Pointer(planes[component.plane]), offset))
	}
	p.width, p.height = box.Dx(), box.Dy()
	p.phase = image.Pt(box.Min.X%(1<<d.log2_chroma_w), box.Min.Y%(1<<d.log2_chroma_h))
	return p
}
