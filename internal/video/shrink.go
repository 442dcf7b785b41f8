// This file scales pictures down as they are decoded, for a reader whose cuts need far fewer pixels than it has.

package video

// #include "libav.h"
import "C"

import "math"

// shrunk is a source whose pictures are scaled down, in their own pixel format.
type shrunk struct {
	source
	factor float64 // under 1

	scaler scaler
	last   picture
	frame  int // of last, or hidden
}

// Shrink scales every picture by a factor under 1, before it is cut or kept. Info stays as it is. Shrink must come
// before Keep, and does nothing to pictures in the few formats that FFmpeg cannot write.
func (r *Reader) Shrink(factor float64) {
	r.source = &shrunk{source: r.source, factor: factor, frame: hidden}
	r.frameBytes = int64(math.Ceil(float64(r.frameBytes) * factor * factor))
}

func (s *shrunk) picture(wanted []int) (picture, error) {
	if wanted[0] == s.frame {
		return s.last, nil
	}
	s.frame = hidden
	p, err := s.source.picture(wanted)
	if err != nil || !p.croppable() || C.sws_isSupportedOutput(p.format) == 0 {
		return p, err
	}
	even := func(side int) int { return max(2, 2*int(math.Round(float64(side)*s.factor/2))) }
	samples := p // only these are scaled; all else that is known of the picture passes through
	samples.layout = layout{format: p.format, width: p.width, height: p.height, matrix: p.matrix}
	samples.fullRange = p.fullRange
	to := samples.layout
	to.width, to.height = even(p.width), even(p.height)
	frame, err := s.scaler.scale(samples, to, C.SWS_AREA)
	if err != nil {
		return picture{}, err
	}
	p.width, p.height = to.width, to.height
	p.planes, p.strides = [4]*C.uint8_t(frame.data[:4]), [4]C.int(frame.linesize[:4])
	s.last, s.frame = p, wanted[0]
	return p, nil
}

func (s *shrunk) close() {
	s.scaler.close()
	s.source.close()
}
