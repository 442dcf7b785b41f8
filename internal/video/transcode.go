// This file re-encodes a video so that any frame is cheap to reach.

package video

// #include "libav.h"
import "C"

import (
	"cmp"
	"context"
	"math"
	"slices"
)

// shortGroup is the most frames from one key frame to the next, and so bounds the work to reach a frame.
const shortGroup = 16

// seekableCodecs are cheap to decode. Where the codec allows, three frames in four are not referred to by any
// other frame, so reading may skip them.
var seekableCodecs = []codecChoice{
	{"libx264", map[string]string{
		"preset":     "faster",
		"crf":        "21",
		"tune":       "fastdecode",
		"bf":         "3",
		"b_strategy": "0",
		"b-pyramid":  "none",
	}},
	{"libopenh264", map[string]string{"qmin": "22", "qmax": "22", "b": "100M", "loopfilter": "0"}},
	{"mpeg4", map[string]string{
		"flags":          "+qscale+cgop",
		"sc_threshold":   "1000000000",
		"global_quality": quantiser(4),
		"bf":             "3",
		"mbd":            "rd",
	}},
}

// TranscodeOptions adjust Transcode.
type TranscodeOptions struct {
	ShortSide int     // if not 0, larger videos are scaled down until their shorter side is this long
	FPS       float64 // the rate given to images, which have none; 0 means 25
	Origin    uint64  // what the new file's Info.Origin will be
}

// Transcode writes the frames of src, with their times, orientation and colours, to the .mp4 file dst,
// which appears whole or not at all. It uses one core, and the same source always gives the same bytes.
func Transcode(ctx context.Context, src, dst string, o TranscodeOptions) error {
	r, err := Open(src)
	if err != nil {
		return err
	}
	defer r.Close()
	first, err := r.picture([]int{0})
	if err != nil {
		return blame(src, err)
	}
	how := r.encodingLike(first, o)
	e, err := newEncoder(dst, how)
	if err != nil {
		return err
	}
	defer e.close()
	err = r.each(func(p picture) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		return e.write(p)
	})
	if err != nil {
		return err
	}
	return e.finish()
}

// encodingLike returns an encoding that is displayed as r is, given its first picture.
func (r *Reader) encodingLike(first picture, o TranscodeOptions) encoding {
	how := encoding{
		layout:    first.layout,
		turn:      first.turn,
		primaries: C.AVCOL_PRI_UNSPECIFIED,
		transfer:  C.AVCOL_TRC_UNSPECIFIED,
		fps:       cmp.Or(r.info.FPS, o.FPS, 25),
		group:     shortGroup,
		times:     slices.Clone(r.times),
		codecs:    seekableCodecs,
		origin:    o.Origin,
	}
	if m, ok := r.source.(*movie); ok {
		how.primaries, how.transfer = m.codec.color_primaries, m.codec.color_trc
	}
	if first.isHDR() { // the encoder's scaler maps it to the standard range
		how.layout = layout{matrix: C.AVCOL_SPC_BT709}
		how.primaries, how.transfer = C.AVCOL_PRI_BT709, C.AVCOL_TRC_BT709
	}
	if !first.isYUV() {
		how.matrix, how.fullRange = C.AVCOL_SPC_SMPTE170M, false
	}

	how.chooseTick()
	for i := 1; i < len(how.times); i++ { // no two frames may round to one tick
		how.times[i] = max(how.times[i], how.times[i-1]+2*ratio(how.tick))
	}

	width, height := float64(r.info.Width), float64(r.info.Height)
	if first.turn.transpose {
		width, height = height, width
	}
	shrink := 1.0
	if o.ShortSide > 0 {
		shrink = min(1, float64(o.ShortSide)/min(width, height))
	}
	even := func(size int) int { return max(2, 2*int(math.Round(float64(size)*shrink/2))) }
	how.width, how.height = even(first.width), even(first.height)
	how.pixelShape = width / height * float64(how.height) / float64(how.width)
	return how
}

// chooseTick picks a unit of time in which MP4 can hold the longest pause.
func (how *encoding) chooseTick() {
	const (
		longestStep  = math.MaxInt32 - 1<<20 // ticks from one frame to the next, with room for rounding
		longestDelay = 1<<28 - 1<<20         // ticks from decoding a frame to showing it, as FFmpeg reads them
		reordered    = 4                     // the most frames that such a delay spans
	)
	longest := func(frames int) float64 {
		seconds := float64(frames) / how.fps
		for i := 1; i < len(how.times); i++ {
			seconds = max(seconds, how.times[i]-how.times[max(0, i-frames)])
		}
		return seconds
	}
	perSecond := C.int(max(1, min(90000, longestStep/longest(1))))
	if rate := max(1, fraction(how.fps).num); rate <= perSecond {
		perSecond -= perSecond % rate // a whole number of ticks to a frame keeps a constant rate exact
	}
	how.tick = C.AVRational{num: 1, den: perSecond}
	how.inOrder = longest(reordered)*float64(perSecond) > longestDelay
}
