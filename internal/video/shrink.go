// This file scales pictures down as they are decoded, for a reader whose cuts need far fewer pixels than it has.

package video

// #include "libav.h"
import "C"

import "math"

// shrinker scales pictures down, in their own pixel format.
type shrinker struct {
	factor float64 // under 1
	scaler scaler
	last   picture
	frame  int // of last, or hidden
}

// Shrink scales every picture by a factor under 1, before it is cut or kept. Info stays as it is. Shrink must come
// before Keep, and does nothing to pictures in the few formats that FFmpeg cannot write.
func (r *Reader) Shrink(factor float64) {
	r.shrinker = &shrinker{factor: factor, frame: hidden}
	r.frameBytes = int64(math.Ceil(float64(r.frameBytes) * factor * factor))
}

// picture is the source's picture, graded and then shrunk, so that a video's grade is the same at any size.
func (r *Reader) picture(wanted []int) (picture, error) {
	s := r.shrinker
	if s == nil {
		return r.graded(wanted)
	}
	if wanted[0] == s.frame {
		return s.last, nil
	}
	s.frame = hidden
	p, err := r.graded(wanted)
	if err != nil || !p.croppable() || C.sws_isSupportedOutput(p.format) == 0 {
		return p, err
	}
	even := func(side int) int { return max(2, 2*int(math.Round(float64(side)*s.factor/2))) }
	to := p.layout
	to.width, to.height = even(p.width), even(p.height)
	frame, err := s.scaler.convert(p, to, C.SWS_AREA)
	if err != nil {
		return picture{}, err
	}
	p.layout, p.planes, p.strides = to, [4]*C.uint8_t(frame.data[:4]), [4]C.int(frame.linesize[:4])
	s.last, s.frame = p, wanted[0]
	return p, nil
}

func (r *Reader) stopShrinking() {
	if r.shrinker != nil {
		r.shrinker.scaler.close()
		r.shrinker = nil
	}
}
