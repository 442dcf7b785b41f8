// This file holds a frame for Go to draw on, which is used again while its layout stays the same.

package video

// #include "libav.h"
import "C"

import "unsafe"

// canvas owns a frame. Its zero value is ready.
type canvas struct {
	layout
	frame *C.AVFrame
}

// fit gives the frame a layout. Its pixels are then undefined.
func (c *canvas) fit(l layout) error {
	if c.frame != nil && c.layout == l {
		return nil
	}
	c.close()
	c.layout, c.frame = l, C.av_frame_alloc()
	if c.frame == nil {
		return errMemory
	}
	err := l.allocate(c.frame)
	if err != nil {
		c.close()
	}
	return err
}

func (c *canvas) close() {
	if c.frame != nil {
		freeFrame(&c.frame)
	}
}

// allocate gives an empty frame the layout, and room for its pixels.
func (l layout) allocate(frame *C.AVFrame) error {
	frame.format = C.int(l.format)
	frame.width, frame.height = C.int(l.width), C.int(l.height)
	frame.colorspace, frame.color_range = l.matrix, l.colorRange()
	return check(C.av_frame_get_buffer(frame, 0))
}

// planeOf returns the plane that holds grey or red (0), green (1) or blue (2).
func (l layout) planeOf(colour int) int { return int(l.descriptor().comp[colour].plane) }

// rowOf views one row of a plane that has a value for each pixel.
func rowOf[T uint8 | uint16 | float32](frame *C.AVFrame, plane, y int) []T {
	return unsafe.Slice((*T)(unsafe.Add(unsafe.Pointer(frame.data[plane]), y*int(frame.linesize[plane]))), frame.width)
}
