// This file holds pictures in memory, for sets that are small enough to decode only once.

package video

// #include "libav.h"
import "C"

import (
	"errors"
	"image"
	"image/draw"
	"unsafe"
)

// kept is a source of decoded pictures. They lie outside Go's heap, because the collector lets as much garbage
// build up as the heap holds live data.
type kept struct {
	pictures []picture
	blocks   []unsafe.Pointer
}

func (k *kept) picture(wanted []int) (picture, error) { return k.pictures[wanted[0]], nil }

func (k *kept) damage() string { return "" }

func (k *kept) close() {
	for _, block := range k.blocks {
		C.free(block)
	}
}

// overread is how far past a picture's last pixel the scaler's vector code may look.
const overread = 64

// keptBytes is the memory that a kept copy of p takes.
func (p picture) keptBytes() int64 {
	return int64(C.av_image_get_buffer_size(p.format, C.int(p.width), C.int(p.height), 1)) + overread
}

// add appends a copy of p, with no padding between rows.
func (k *kept) add(p picture) error {
	size := p.keptBytes()
	block := C.calloc(1, C.size_t(size))
	if block == nil {
		return errMemory
	}
	k.blocks = append(k.blocks, block)
	planes, strides := p.planes, p.strides
	var copies [4]*C.uint8_t
	var packed [4]C.int
	from, to := &planes[0], &copies[0]
	width, height := C.int(p.width), C.int(p.height)
	code := C.av_image_fill_arrays(to, &packed[0], (*C.uint8_t)(block), p.format, width, height, 1)
	if err := check(code); err != nil {
		return err
	}
	C.av_image_copy(to, &packed[0], from, &strides[0], p.format, width, height)
	p.planes, p.strides = copies, packed
	k.pictures = append(k.pictures, p)
	return nil
}

// KeepSize returns the most bytes that Keep would hold if all frames are the size of the first.
func (r *Reader) KeepSize() int64 { return int64(r.info.Frames) * r.frameBytes }

// Keep decodes every frame into memory, until Close, and lets go of the file and the decoder.
// Afterwards Read gives the same bytes as before, and is safe from many goroutines.
func (r *Reader) Keep() (bytes int64, err error) {
	memory, done := r.source.(*kept)
	if !done {
		memory = &kept{}
		if err := r.each(memory.add); err != nil {
			memory.close()
			return 0, blame(r.path, err)
		}
		r.Close()
		r.source = memory
	}
	for _, p := range memory.pictures {
		bytes += p.keptBytes()
	}
	return bytes, nil
}

// Still returns a one-frame Reader on a copy of img. It is already kept, and needs no Close.
func Still(img image.Image) (*Reader, error) {
	bounds := img.Bounds()
	if bounds.Empty() {
		return nil, errors.New("the picture is empty")
	}
	width, height := bounds.Dx(), bounds.Dy()
	if err := checkSize(C.int(width), C.int(height)); err != nil {
		return nil, err
	}
	var p picture
	if gray, ok := img.(*image.Gray); ok {
		pixels := make([]byte, height*width+overread)
		for y := range height {
			copy(pixels[y*width:][:width], gray.Pix[y*gray.Stride:])
		}
		p = packedPicture(C.AV_PIX_FMT_GRAY8, pixels, width, height, 1)
	} else {
		pixels := make([]byte, height*width*4+overread)
		draw.Draw(&image.RGBA{Pix: pixels, Stride: width * 4, Rect: bounds}, bounds, img, bounds.Min, draw.Src)
		p = packedPicture(C.AV_PIX_FMT_RGBA, pixels, width, height, 4)
	}
	return &Reader{
		path:       "picture",
		info:       Info{Frames: 1, Width: width, Height: height},
		frameBytes: p.keptBytes(),
		source:     &kept{pictures: []picture{p}},
	}, nil
}
