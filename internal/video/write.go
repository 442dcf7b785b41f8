// This file writes videos from RGB pictures, for generated sets and tests.

package video

// #include "libav.h"
import "C"

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// faithfulCodecs lose little. Builds of FFmpeg under the LGPL lack the first; every build has the last.
var faithfulCodecs = []codecChoice{
	{"libx264", map[string]string{"preset": "veryfast", "qp": "10"}},
	{"mpeg4", map[string]string{"flags": "+qscale", "global_quality": quantiser(1), "qmin": "1"}},
}

// WriteOptions describe a new video.
type WriteOptions struct {
	Width, Height int
	FPS           float64
	Group         int // the most frames from one key frame to the next; 0 means 16
}

// Writer encodes one video, with little loss.
type Writer struct {
	path    string
	encoder *encoder // nil once closed
	failure error
}

// Create starts a video in the container that path's extension names (.mp4, .mkv, .mov or .avi).
// The file appears when Close succeeds.
func Create(path string, o WriteOptions) (*Writer, error) {
	if o.Width <= 0 || o.Height <= 0 || !(o.FPS > 0) {
		return nil, blame(path, fmt.Errorf("a video cannot be %d×%d at %g frames a second", o.Width, o.Height, o.FPS))
	}
	e, err := newEncoder(path, encoding{
		layout:     layout{width: o.Width, height: o.Height, matrix: C.AVCOL_SPC_SMPTE170M},
		pixelShape: 1,
		primaries:  C.AVCOL_PRI_UNSPECIFIED,
		transfer:   C.AVCOL_TRC_UNSPECIFIED,
		fps:        o.FPS,
		tick:       fraction(1 / o.FPS),
		group:      cmp.Or(o.Group, shortGroup),
		codecs:     faithfulCodecs,
	})
	if err != nil {
		return nil, err
	}
	return &Writer{path: path, encoder: e}, nil
}

// quantiser is a constant quantiser in the unit of FFmpeg's own encoders.
func quantiser(q int) string { return fmt.Sprint(q * C.FF_QP2LAMBDA) }

// Write adds a frame, rgb [Height, Width, 3].
func (w *Writer) Write(rgb []byte) error {
	e := w.encoder
	if e == nil {
		return blame(w.path, errClosed)
	}
	err := blame(w.path, checkRGB(rgb, e.width, e.height))
	if err == nil {
		padded := slices.Concat(rgb, make([]byte, overread))
		err = e.write(packedPicture(C.AV_PIX_FMT_RGB24, padded, e.width, e.height, 3))
	}
	w.failure = cmp.Or(w.failure, err)
	return err
}

// Close finishes the video. After a failed Write it leaves no file. A second call does nothing.
func (w *Writer) Close() error {
	e := w.encoder
	if e == nil {
		return nil
	}
	w.encoder = nil
	defer e.close()
	if w.failure != nil {
		return w.failure
	}
	if e.frames == 0 {
		return blame(w.path, errors.New("a video needs at least one frame"))
	}
	return e.finish()
}
