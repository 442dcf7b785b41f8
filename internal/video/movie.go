// This file opens a video file: it recalls the file's index, or builds it.

package video

// #include "libav.h"
import "C"

import (
	"cmp"
	"io/fs"
	"math"
	"slices"
)

func openMovie(path string, status fs.FileInfo) (*Reader, error) {
	d, err := openDemuxer(path)
	if err != nil {
		return nil, err
	}
	m := &movie{
		demuxer: d,
		shown:   decoded{C.av_frame_alloc(), hidden},
		ahead:   decoded{C.av_frame_alloc(), hidden},
	}
	if m.shown.frame == nil || m.ahead.frame == nil {
		err = errMemory
	} else {
		m.index, err = indexes.recall(path, status, func() (*index, error) {
			err := m.survey()
			m.info.Origin = readOrigin(d.file, status.Size())
			return m.index, err
		})
	}
	if err != nil {
		m.close()
		return nil, err
	}
	return &Reader{info: m.info, times: m.times, frameBytes: m.frameBytes, source: m}, nil
}

// survey builds the index.
func (m *movie) survey() error {
	m.index = &index{}
	d := m.demuxer
	stamps, err := m.scan(d)
	if err != nil {
		return err
	}
	d.at = math.MaxInt32 // the packet last read is not fit to decode, so the next move must seek or rewind
	tick := ratio(d.stream.time_base)
	if len(stamps) == 0 || tick == 0 {
		return ErrUndecodable
	}
	claimed := cmp.Or(ratio(C.av_guess_frame_rate(d.format, d.stream, nil)), ratio(d.stream.avg_frame_rate), 25)
	frames, ticks, ok := orderByTime(stamps)
	if !ok || !d.timesTellOrder() {
		if frames, err = m.orderByDecoding(stamps); err != nil {
			return err
		}
		ticks = storedTicks(stamps, frames, max(1, int64(math.Round(1/claimed/tick))))
	}
	if len(frames) == 0 {
		return ErrUndecodable
	}
	m.setFrames(frames)
	m.setClock(ticks, tick, claimed)

	// Headers can be wrong or silent about size and shape; the first picture is not.
	first, err := m.reach([]int{0})
	if err != nil {
		return err
	}
	m.turn = frameOrientation(first, C.cate_display_matrix(d.stream))
	p := framePicture(first, m.turn)
	m.info.Width, m.info.Height = p.displayed(ratio(C.av_guess_sample_aspect_ratio(d.format, d.stream, first)))
	m.info.Damage = cmp.Or(m.info.Damage, m.damage())
	m.frameBytes = p.keptBytes()
	return checkSize(first.width, first.height)
}

// timesTellOrder reports whether each packet is one frame with a presentation time of its own. AVI and
// bare streams have only FFmpeg's guesses, and interlaced H.264 may have a packet for each field.
func (d *demuxer) timesTellOrder() bool {
	if d.toldByHeader() {
		return true
	}
	guessed := d.kind == "avi" || d.bare()
	return !d.mayHaveFields() && (!guessed || d.stream.codecpar.video_delay == 0)
}

func (d *demuxer) mayHaveFields() bool {
	return d.stream.codecpar.codec_id == C.AV_CODEC_ID_H264 && d.stream.codecpar.field_order > C.AV_FIELD_PROGRESSIVE
}

// orderByDecoding returns the packets that show a frame, in the order that the decoder gives them.
// It decodes nothing if the stream says that this is the stored order.
func (m *movie) orderByDecoding(stamps []stamp) ([]int32, error) {
	var frames []int32
	if d := m.demuxer; d.kind == "avi" && d.stream.codecpar.video_delay == 0 && !d.mayHaveFields() {
		for n := max(0, slices.IndexFunc(stamps, func(s stamp) bool { return s.key })); n < len(stamps); n++ {
			frames = append(frames, int32(n))
		}
		return frames, nil
	}
	if err := m.restart(0); err != nil {
		return nil, err
	}
	defer freeCodec(&m.codec)
	m.codec.skip_loop_filter = C.AVDISCARD_ALL // the pixels are not looked at
	seen := make([]bool, len(stamps))
	for {
		n, more, err := m.receive(nil)
		if !more {
			m.delay = int(m.codec.has_b_frames)
			return frames, err
		}
		if !seen[n] {
			seen[n] = true
			frames = append(frames, int32(n))
		}
	}
}
