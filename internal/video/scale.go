// This file converts whole pictures between sizes and pixel formats, with swscale.

package video

// #include "libav.h"
import "C"

import (
	"fmt"
	"unsafe"
)

// scaler converts pictures to one layout. Its zero value is ready; it sets itself up again when a layout changes.
type scaler struct {
	from, to layout
	context  *C.struct_SwsContext
	frame    *C.AVFrame
	mapper   *toneMapper // nil until an HDR picture comes
}

// scale returns p in the given layout, in a frame that is valid until the next call.
// The kernel widens as the picture shrinks, so nothing aliases. An HDR picture comes out in the standard range.
func (s *scaler) scale(p picture, to layout, kernel int) (*C.AVFrame, error) {
	if !p.isHDR() {
		return s.convert(p, to, kernel)
	}
	if s.mapper == nil {
		s.mapper = &toneMapper{}
	}
	mapped, err := s.mapper.apply(p, to, kernel)
	if err != nil {
		return nil, err
	}
	return s.convert(mapped, to, kernel)
}

// makes reports whether the scaler is set up for a pair of layouts.
func (s *scaler) makes(from, to layout) bool {
	if from.isHDR() {
		return s.mapper != nil && s.mapper.signal.from == from && s.to == to
	}
	return s.from == from && s.to == to
}

// convert is scale with no regard to what the values mean as light.
func (s *scaler) convert(p picture, to layout, kernel int) (*C.AVFrame, error) {
	if s.context == nil || s.from != p.layout || s.to != to {
		if err := s.prepare(p.layout, to, kernel); err != nil {
			s.reset()
			return nil, fmt.Errorf("cannot convert its pixels: %w", err)
		}
	}
	if err := check(C.av_frame_make_writable(s.frame)); err != nil { // an encoder may still hold the last one
		return nil, err
	}
	planes, strides := p.planes, p.strides
	code := C.cate_scale(s.context, C.int(p.height), planes[0], planes[1], planes[2], planes[3], &strides[0], s.frame)
	return s.frame, check(code)
}

func (s *scaler) prepare(from, to layout, kernel int) error {
	s.reset()
	s.from, s.to, s.context, s.frame = from, to, C.sws_alloc_context(), C.av_frame_alloc()
	if s.context == nil || s.frame == nil {
		return errMemory
	}
	options := map[string]int{
		"srcw": from.width, "srch": from.height, "src_format": int(from.format), "src_range": from.rangeFlag(),
		"dstw": to.width, "dsth": to.height, "dst_format": int(to.format), "dst_range": to.rangeFlag(),
		"sws_flags": kernel | C.SWS_ACCURATE_RND | C.SWS_FULL_CHR_H_INT | C.SWS_FULL_CHR_H_INP,
	}
	if d := from.descriptor(); !to.isYUV() {
		options["src_h_chr_pos"] = chromaPosition(from.phase.X, 1<<d.log2_chroma_w)
		options["src_v_chr_pos"] = chromaPosition(from.phase.Y, 1<<d.log2_chroma_h)
	}
	for name, value := range options {
		if err := check(C.av_opt_set_int(unsafe.Pointer(s.context), cString(name), C.int64_t(value), 0)); err != nil {
			return err
		}
	}
	if err := check(C.sws_init_context(s.context, nil, nil)); err != nil {
		return err
	}
	if !from.isYUV() { // swscale passes through YUV even between RGB formats, and must come back the way it went
		from.matrix = to.matrix
	}
	// Older versions return an error from YUV to YUV, though they have done what was asked.
	C.sws_setColorspaceDetails(s.context, C.sws_getCoefficients(C.int(from.matrix)), C.int(from.rangeFlag()),
		C.sws_getCoefficients(C.int(to.matrix)), C.int(to.rangeFlag()), 0, 1<<16, 1<<16)
	return to.allocate(s.frame)
}

// chromaPosition is where a crop's first chroma sample lies along one axis, in 256ths of a pixel,
// when each sample covers span pixels.
func chromaPosition(phase, span int) int { return 128*(span-1) - 256*phase }

func (s *scaler) close() {
	s.reset()
	if s.mapper != nil {
		s.mapper.close()
	}
}

func (s *scaler) reset() {
	if s.context != nil || s.frame != nil {
		C.sws_freeContext(s.context)
		s.context = nil
		freeFrame(&s.frame)
	}
}

func (l layout) descriptor() *C.AVPixFmtDescriptor { return C.av_pix_fmt_desc_get(l.format) }

// isYUV reports whether the picture has chroma, and so a matrix.
func (l layout) isYUV() bool {
	d := l.descriptor()
	return d.nb_components >= 3 && d.flags&(C.AV_PIX_FMT_FLAG_RGB|C.AV_PIX_FMT_FLAG_PAL) == 0
}

func (l layout) rangeFlag() int {
	if l.fullRange {
		return 1
	}
	return 0
}

func (l layout) colorRange() uint32 {
	if l.fullRange {
		return C.AVCOL_RANGE_JPEG
	}
	return C.AVCOL_RANGE_MPEG
}
