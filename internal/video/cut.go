// This file cuts a box out of a picture and delivers it as upright RGB.

package video

// #include "libav.h"
import "C"

import (
	"unsafe"
)

// cutter fills cuts.
type cutter struct {
	whole scaler
	boxes map[[2]layout]*scaler
}

func (c *cutter) cut(p picture, cut Cut) error {
	turn := p.turn
	box := p.stored(cut.Box)
	frame, err := c.whole.scale(p, layout{C.AV_PIX_FMT_RGB24, p.width, p.height, C.AVCOL_SPC_RGB, true})
	if err != nil {
		return err
	}
	p = framePicture(frame, turn)
	p.planes[0] = (*C.uint8_t)(unsafe.Add(unsafe.Pointer(p.planes[0]), box.Min.Y*int(p.strides[0])+box.Min.X*3))
	p.width, p.height = box.Dx(), box.Dy()
	to := layout{C.AV_PIX_FMT_RGB24, cut.Width, cut.Height, C.AVCOL_SPC_RGB, true}
	if turn.transpose {
		to.width, to.height = to.height, to.width
	}
	if c.boxes == nil {
		c.boxes = map[[2]layout]*scaler{}
	}
	key := [2]layout{p.layout, to}
	if c.boxes[key] == nil {
		c.boxes[key] = &scaler{}
	}
	if frame, err = c.boxes[key].scale(p, to); err != nil {
		return err
	}
	stride := int(frame.linesize[0])
	pixels := unsafe.Slice((*byte)(frame.data[0]), stride*to.height)
	for y := range cut.Height {
		for x := range cut.Width {
			u, v := x, y
			if turn.transpose {
				u, v = v, u
			}
			if turn.mirrorX {
				u = to.width - 1 - u
			}
			if turn.mirrorY {
				v = to.height - 1 - v
			}
			copy(cut.RGB[(y*cut.Width+x)*3:][:3], pixels[v*stride+u*3:])
		}
	}
	return nil
}

func (c *cutter) close() {
	c.whole.close()
	for _, s := range c.boxes {
		s.close()
	}
}
