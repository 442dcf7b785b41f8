// This file decodes a given frame exactly, with as little work as possible.
//
// Each packet enters the decoder with its own number in place of its time. The decoder carries that number
// to the picture, so a frame is known for certain however it was reordered and wherever decoding began.

package video

// #include "libav.h"
import "C"

import (
	"fmt"
	"slices"
)

// newDecoder opens a single-threaded decoder: the loader has one video on each core. parameters may be nil.
func newDecoder(id uint32, parameters *C.AVCodecParameters, delay int) (*C.AVCodecContext, error) {
	kind := C.avcodec_find_decoder(id)
	if kind == nil {
		return nil, fmt.Errorf("%w (%s)", ErrCodec, C.GoString(C.avcodec_get_name(id)))
	}
	codec := C.avcodec_alloc_context3(kind)
	if codec == nil {
		return nil, errMemory
	}
	if parameters == nil || C.avcodec_parameters_to_context(codec, parameters) >= 0 {
		codec.thread_count = 1
		codec.has_b_frames = max(codec.has_b_frames, C.int(delay))
		C.cate_limit_frames(codec)
		if C.avcodec_open2(codec, kind, nil) >= 0 {
			return codec, nil
		}
	}
	freeCodec(&codec)
	return nil, ErrUndecodable
}

// decoded is a picture and its frame number.
type decoded struct {
	frame  *C.AVFrame
	number int // hidden if there is no picture
}

// movie is the source for a video file.
type movie struct {
	*index
	demuxer *demuxer
	codec   *C.AVCodecContext
	start   int     // the packet at which this run of decoding began
	next    int     // the packet to decode next
	asked   int     // the frame last asked for
	shown   decoded // the latest picture up to that frame
	ahead   decoded // a picture after it, if one has come out
	careful bool    // a frame has gone missing, so none is skipped: any frame may be needed in its place
	astray  bool    // this run began mid-stream, and its first packet has not yet proved to be a true key frame
	faulty  bool    // the decoder has met damage
}

func (m *movie) picture(wanted []int) (picture, error) {
	frame, err := m.reach(wanted)
	if err != nil {
		return picture{}, err
	}
	if frame.color_trc == C.AVCOL_TRC_UNSPECIFIED { // a decoder may forget what only the container says
		parameters := m.demuxer.stream.codecpar
		frame.color_trc, frame.color_primaries = parameters.color_trc, parameters.color_primaries
	}
	return framePicture(frame, m.turn), checkSize(frame.width, frame.height)
}

// reach returns the picture of wanted[0], or failing that the nearest before it, or else the first after it.
func (m *movie) reach(wanted []int) (*C.AVFrame, error) {
	target := wanted[0]
	key := m.keyFor(target)
	if m.codec == nil || target < m.asked || int(m.keys[key]) > m.next {
		if err := m.restart(int(m.keys[key])); err != nil {
			return nil, err
		}
	}
	m.asked = target
	faulty := m.faulty
	for back := 1; ; back *= 2 {
		if err := m.advance(wanted); err != nil {
			return nil, err
		}
		switch found := m.shown.number; {
		case m.astray:
		case found == target, m.careful && found != hidden:
			return m.shown.frame, nil
		case m.careful && m.start == 0 && m.ahead.number != hidden:
			return m.ahead.frame, nil
		case m.careful && m.start == 0:
			if err := checkSize(m.codec.width, m.codec.height); err != nil {
				return nil, err
			}
			return nil, ErrUndecodable
		}
		// The frame is damaged, or its key frame was not a true one: start again from an earlier key frame.
		m.careful = true
		m.faulty = faulty // errors caused by a bad start are not damage
		if err := m.restart(int(m.keys[max(0, key-back)])); err != nil {
			return nil, err
		}
	}
}

// restart makes packet n the next to be decoded, with no memory of any other.
func (m *movie) restart(n int) (err error) {
	if err := m.demuxer.moveTo(m.index, n); err != nil {
		return err
	}
	if m.codec != nil && n > m.next {
		C.avcodec_flush_buffers(m.codec)
	} else { // a flush would keep the parameters of a later part of the stream
		freeCodec(&m.codec)
		parameters := m.demuxer.stream.codecpar
		m.codec, err = newDecoder(parameters.codec_id, parameters, m.delay)
	}
	m.start, m.next = n, n
	m.shown.number, m.ahead.number = hidden, hidden
	m.astray = n > 0
	return err
}

// advance decodes until wanted[0] or a later frame has come out, or the stream has ended.
func (m *movie) advance(wanted []int) error {
	for m.shown.number < wanted[0] && m.ahead.number <= wanted[0] {
		if m.ahead.number != hidden {
			m.shown, m.ahead = m.ahead, decoded{m.shown.frame, hidden}
			continue
		}
		n, more, err := m.receive(wanted)
		if !more {
			return err
		}
		if frame := int(m.packets[n].frame); frame > m.shown.number && !m.leads(n) {
			m.ahead.number = frame
		}
	}
	return nil
}

// receive decodes one more picture into m.ahead, and returns the number of its packet.
func (m *movie) receive(wanted []int) (n int, more bool, err error) {
	const patience = 64 // errors in a row, from a decoder that wants no more input
	for failures := 0; failures < patience; {
		switch code := C.avcodec_receive_frame(m.codec, m.ahead.frame); {
		case code == C.ERR_END, code == C.ERR_AGAIN && m.next > len(m.packets):
			return 0, false, nil
		case code == C.ERR_AGAIN:
			failures = 0
			if err := m.send(wanted); err != nil {
				return 0, false, err
			}
		case code < 0:
			m.faulty = true
			failures++
		case m.ahead.frame.pts >= 0 && int(m.ahead.frame.pts) < len(m.packets):
			n = int(m.ahead.frame.pts)
			corrupt := m.ahead.frame.decode_error_flags != 0 || m.ahead.frame.flags&C.AV_FRAME_FLAG_CORRUPT != 0
			if corrupt && !m.leads(n) {
				m.faulty = true
			}
			if kind := m.ahead.frame.pict_type; n == m.start && n > 0 {
				m.astray = kind == C.AV_PICTURE_TYPE_P || kind == C.AV_PICTURE_TYPE_B
			}
			return n, true, nil
		}
	}
	return 0, false, nil
}

// send gives the decoder its next packet, or tells it that there are no more.
func (m *movie) send(wanted []int) error {
	n := m.next
	if n >= len(m.packets) {
		m.next++
		C.avcodec_send_packet(m.codec, nil)
		return nil
	}
	if err := m.demuxer.moveTo(m.index, n); err != nil {
		return err
	}
	m.next++
	m.codec.skip_frame = C.AVDISCARD_DEFAULT
	if m.skippable(int(m.packets[n].frame), wanted) {
		m.codec.skip_frame = C.AVDISCARD_NONREF
	}
	p := m.demuxer.packet
	p.pts, p.dts = C.int64_t(n), noTime
	if n == m.start {
		if err := m.headerAt(n).attach(p); err != nil {
			return err
		}
	}
	if C.avcodec_send_packet(m.codec, p) < 0 && !m.leads(n) && m.codec.skip_frame == C.AVDISCARD_DEFAULT {
		m.faulty = true
		return checkSize(m.codec.width, m.codec.height)
	}
	return nil
}

// skippable reports whether the decoder may leave out a frame, provided that no other frame refers to it.
// Frames after the last wanted one are never left out, as the next Read may want them.
func (m *movie) skippable(frame int, wanted []int) bool {
	// The stream must mark such frames reliably. HEVC's mark holds only within a layer, and MPEG-4 in AVI may pack
	// two frames into one packet.
	id := m.codec.codec_id
	marked := id == C.AV_CODEC_ID_H264 || id == C.AV_CODEC_ID_MPEG4 && m.demuxer.toldByHeader()
	if m.careful || !marked || frame == hidden {
		return false
	}
	at, found := slices.BinarySearch(wanted, frame)
	return !found && at < len(wanted)
}

// leads reports whether packet n is shown before the frame at which decoding began, and so may refer to
// pictures that the decoder never saw.
func (m *movie) leads(n int) bool {
	return m.start > 0 && m.packets[n].frame < m.packets[m.start].frame
}

func (m *movie) damage() string {
	if m.faulty {
		return "some frames are corrupt"
	}
	return ""
}

func (m *movie) close() {
	freeFrame(&m.shown.frame)
	freeFrame(&m.ahead.frame)
	freeCodec(&m.codec)
	m.demuxer.close()
}
