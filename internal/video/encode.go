// This file encodes pictures into a file that appears whole or not at all.

package video

// #include "libav.h"
import "C"

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"

	"golang.org/x/sys/cpu"
)

// encoding says what an encoder writes.
type encoding struct {
	layout
	turn                orientation
	pixelShape          float64
	primaries, transfer uint32
	fps                 float64
	tick                C.AVRational  // the container's unit of time
	times               []float64     // of each frame, in seconds; nil for a steady fps
	group               int           // the most frames from one key frame to the next
	codecs              []codecChoice // the first that this FFmpeg has, and that takes the size, is used
	inOrder             bool          // no frame is stored before one that is shown earlier
	origin              uint64        // for Info.Origin, in MP4
}

type codecChoice struct {
	name    string
	options map[string]string
}

type encoder struct {
	encoding
	path   string
	draft  *os.File // has no name, so a crash leaves nothing behind
	io     *C.cate_file
	format *C.AVFormatContext
	stream *C.AVStream
	codec  *C.AVCodecContext
	packet *C.AVPacket
	scaler scaler
	frames int // written so far
}

func newEncoder(path string, how encoding) (*encoder, error) {
	e := &encoder{encoding: how, path: path}
	if err := e.open(); err != nil {
		e.close()
		return nil, blame(path, err)
	}
	return e, nil
}

func (e *encoder) open() (err error) {
	if err := checkSize(C.int(e.width), C.int(e.height)); err != nil {
		return err
	}
	var format *C.AVFormatContext
	if !IsVideo(e.path) || C.avformat_alloc_output_context2(&format, nil, nil, cString("video"+extension(e.path))) < 0 {
		return errors.New("the name must end in a video's extension, such as .mp4")
	}
	e.format = format
	if err := os.MkdirAll(filepath.Dir(e.path), 0o777); err != nil {
		return err
	}
	if e.draft, err = os.CreateTemp(filepath.Dir(e.path), ".draft"); err != nil {
		return err
	}
	if err := os.Remove(e.draft.Name()); err != nil {
		return err
	}
	e.io = C.cate_file_new(C.int(e.draft.Fd()), 1)
	e.stream = C.avformat_new_stream(format, nil)
	e.packet = C.av_packet_alloc()
	if e.io == nil || e.stream == nil || e.packet == nil {
		return errMemory
	}
	format.pb = e.io.io
	format.flags |= C.AVFMT_FLAG_BITEXACT
	if err := e.chooseCodec(); err != nil {
		return err
	}
	if err := check(C.avcodec_parameters_from_context(e.stream.codecpar, e.codec)); err != nil {
		return err
	}
	e.stream.time_base = e.tick
	e.stream.avg_frame_rate = fraction(e.fps)
	e.stream.sample_aspect_ratio = fraction(e.pixelShape) // the container stores it more finely than MPEG-4 does
	e.stream.codecpar.sample_aspect_ratio = e.stream.sample_aspect_ratio
	if e.turn != (orientation{}) {
		matrix := e.turn.matrix()
		if err := check(C.cate_set_display_matrix(e.stream, &matrix[0])); err != nil {
			return err
		}
	}
	// MPEG-4 leaves colours to the container. Only MP4 has this option, so the error from any other is ignored.
	_ = setOption(format, "movflags", "+write_colr")
	if e.inOrder { // MP4 would refine a coarse tick
		_ = setOption(format, "video_track_timescale", fmt.Sprint(e.tick.den))
	}
	return check(C.avformat_write_header(format, nil))
}

func (e *encoder) chooseCodec() error {
	for _, choice := range e.codecs {
		if e.openCodec(choice) == nil {
			return nil
		}
		freeCodec(&e.codec)
	}
	return fmt.Errorf("this FFmpeg cannot encode frames of %d×%d", e.width, e.height)
}

func (e *encoder) openCodec(choice codecChoice) error {
	kind := C.avcodec_find_encoder_by_name(cString(choice.name))
	if kind == nil {
		return errors.ErrUnsupported
	}
	e.codec = C.avcodec_alloc_context3(kind)
	if e.codec == nil {
		return errMemory
	}
	e.layout.format = C.AV_PIX_FMT_YUV420P
	if kind.id == C.AV_CODEC_ID_H264 && (e.width|e.height)&1 != 0 { // H.264 halves the chroma of even sizes only
		e.layout.format = C.AV_PIX_FMT_YUV444P
	}
	c := e.codec
	c.width, c.height = C.int(e.width), C.int(e.height)
	c.pix_fmt = e.layout.format
	c.colorspace, c.color_range = e.matrix, e.colorRange()
	c.color_primaries, c.color_trc = e.primaries, e.transfer
	c.sample_aspect_ratio = fraction(e.pixelShape)
	// The codec counts frames, and only the container has their times: MPEG-4 loses frames across a long gap.
	c.time_base = C.AVRational{num: 1, den: C.int(min(max(1, math.Round(e.fps)), 1000))}
	c.framerate = C.av_inv_q(c.time_base)
	c.gop_size = C.int(e.group)
	c.thread_count = 1
	if e.format.oformat.flags&C.AVFMT_GLOBALHEADER != 0 {
		c.flags |= C.AV_CODEC_FLAG_GLOBAL_HEADER
	}
	for option, value := range choice.options {
		if err := setOption(c, option, value); err != nil {
			return err
		}
	}
	if e.inOrder {
		c.max_b_frames = 0
	}
	// x264's AVX-512 code for the macroblock tree reads past the end of each row, into memory that was never written,
	// and so gives other bytes each time. Its AVX2 code does not.
	if choice.name == "libx264" && cpu.X86.HasAVX2 && cpu.X86.HasFMA && cpu.X86.HasBMI2 {
		if err := setOption(c, "x264-params", "asm=AVX2"); err != nil {
			return err
		}
	}
	return check(C.avcodec_open2(c, kind, nil))
}

// write adds the next frame.
func (e *encoder) write(p picture) error {
	frame, err := e.scaler.scale(p, e.layout, C.SWS_BICUBIC)
	if err != nil {
		return blame(e.path, err)
	}
	frame.pts = C.int64_t(e.frames)
	frame.quality = e.codec.global_quality
	e.frames++
	return blame(e.path, e.send(frame))
}

// send encodes a frame, and writes the packets that are ready. A nil frame flushes those that the encoder holds back.
func (e *encoder) send(frame *C.AVFrame) error {
	if err := check(C.avcodec_send_frame(e.codec, frame)); err != nil {
		return err
	}
	p := e.packet
	for {
		code := C.avcodec_receive_packet(e.codec, p)
		if code == C.ERR_AGAIN || code == C.ERR_END {
			return nil
		}
		if code < 0 {
			return check(code)
		}
		p.duration = e.ticks(p.dts+1) - e.ticks(p.dts)
		p.pts, p.dts = e.ticks(p.pts), e.ticks(p.dts)
		if err := check(C.av_interleaved_write_frame(e.format, p)); err != nil {
			return err
		}
	}
}

// ticks returns a frame's time in the container's unit. Before the first frame and after the last, the rate is steady.
func (e *encoder) ticks(frame C.int64_t) C.int64_t {
	seconds := float64(frame) / e.fps
	if known := min(int(frame), len(e.times)-1); known >= 0 {
		seconds = e.times[known] + float64(int(frame)-known)/e.fps
	}
	return C.int64_t(math.Round(seconds / ratio(e.stream.time_base)))
}

// finish completes the file and puts it in place.
func (e *encoder) finish() error {
	if err := e.send(nil); err != nil {
		return blame(e.path, err)
	}
	if err := check(C.av_write_trailer(e.format)); err != nil {
		return blame(e.path, err)
	}
	return copyWithOrigin(e.draft, e.path, e.origin)
}

func (e *encoder) close() {
	e.scaler.close()
	freePacket(&e.packet)
	freeCodec(&e.codec)
	C.avformat_free_context(e.format)
	C.cate_file_free(e.io)
	_ = e.draft.Close() // a finished draft has been copied, and any other is discarded
}
