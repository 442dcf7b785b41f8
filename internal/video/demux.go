// This file takes the video packets out of a container, and finds a given packet again.

package video

// #include "libav.h"
import "C"

import (
	"fmt"
	"io"
	"os"
	"strings"
	"unsafe"
)

// demuxers are the containers that may be read. Each holds its own data: none is a list of other files.
const demuxers = "apng,asf,avi,dhav,dv,flv,gif,h264,hevc,ivf,m4v,matroska,mjpeg,jpeg_pipe,mov," +
	"mpeg,mpegts,mpegvideo,mxf,nut,ogg,yuv4mpegpipe"

// demuxer reads the packets of a file's main video stream.
type demuxer struct {
	file   *os.File
	io     *C.cate_file
	format *C.AVFormatContext
	kind   string // the container's name
	stream *C.AVStream
	packet *C.AVPacket // the last one read
	at     int         // its number in the stream; -1 before the first
}

func openDemuxer(path string) (*demuxer, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	d := &demuxer{file: file, packet: C.av_packet_alloc()}
	if err := d.rewind(); err != nil {
		d.close()
		return nil, err
	}
	return d, nil
}

// rewind reads the header afresh: the one way back to the first packet that works in every container.
func (d *demuxer) rewind() error {
	d.closeFormat()
	d.at = -1
	d.io = C.cate_file_new(C.int(d.file.Fd()), 0)
	if d.io == nil || d.packet == nil {
		return errMemory
	}
	name := "video" // FFmpeg never sees the real name, in which it would find protocols and patterns
	if IsVideo(d.file.Name()) {
		name += extension(d.file.Name())
	}
	var format *C.AVFormatContext
	if C.cate_open_input(&format, d.io, cString(name), cString(demuxers)) < 0 {
		return ErrUnreadable
	}
	d.format = format
	d.kind = containerName(format.iformat)
	if d.toldByHeader() {
		format.flags |= C.AVFMT_FLAG_NOPARSE | C.AVFMT_FLAG_NOFILLIN
	} else {
		for _, stream := range d.streams() {
			if err := checkSize(stream.codecpar.width, stream.codecpar.height); err != nil {
				return err
			}
		}
		if C.avformat_find_stream_info(format, nil) < 0 {
			return ErrUnreadable
		}
	}
	return d.chooseStream()
}

// containerName is the first of a demuxer's names.
func containerName(format *C.AVInputFormat) string {
	name, _, _ := strings.Cut(C.GoString(format.name), ",")
	return name
}

// bare reports whether the file is little more than a codec's own stream, with no index and no times.
func (d *demuxer) bare() bool {
	return d.format.iformat.flags&(C.AVFMT_GENERIC_INDEX|C.AVFMT_NOTIMESTAMPS) != 0
}

// toldByHeader reports whether the header describes the streams, and each packet is one timed frame.
func (d *demuxer) toldByHeader() bool { return d.kind == "mov" || d.kind == "matroska" }

func (d *demuxer) streams() []*C.AVStream { return unsafe.Slice(d.format.streams, d.format.nb_streams) }

// chooseStream takes the largest video stream, preferring those marked as default. It ignores cover art.
func (d *demuxer) chooseStream() error {
	best := int64(-1)
	for _, stream := range d.streams() {
		stream.discard = C.AVDISCARD_ALL
		if stream.codecpar.codec_type != C.AVMEDIA_TYPE_VIDEO || stream.disposition&C.AV_DISPOSITION_ATTACHED_PIC != 0 {
			continue
		}
		score := int64(stream.codecpar.width) * int64(stream.codecpar.height)
		if stream.disposition&C.AV_DISPOSITION_DEFAULT != 0 {
			score += C.MAX_PIXELS
		}
		if score > best {
			d.stream, best = stream, score
		}
	}
	if d.stream == nil {
		return ErrNoVideo
	}
	d.stream.discard = C.AVDISCARD_DEFAULT
	return checkSize(d.stream.codecpar.width, d.stream.codecpar.height)
}

// next reads the next packet, or returns io.EOF.
func (d *demuxer) next() error {
	for d.stream != nil {
		C.av_packet_unref(d.packet)
		d.io.entry = C.int(d.at + 1)
		switch code := C.av_read_frame(d.format, d.packet); {
		case code == C.ERR_END:
			return io.EOF
		case code < 0:
			return check(code)
		case d.packet.stream_index == d.stream.index && d.packet.size > 0:
			d.at++
			return nil
		}
	}
	return ErrUnreadable
}

// moveTo reads packet n of the index.
func (d *demuxer) moveTo(x *index, n int) error {
	const near = 16 // packets that are cheaper to read past than to seek over
	if n < d.at || n > d.at+near {
		if n > 0 && d.seek(x, n) {
			return nil
		}
		if err := d.rewind(); err != nil {
			return err
		}
	}
	for d.at < n {
		if err := d.next(); err != nil {
			return fmt.Errorf("the file has changed or cannot be read: %w", err)
		}
	}
	return nil
}

// seek asks the container for a place at or before packet n, and reads on until it recognises that packet.
func (d *demuxer) seek(x *index, n int) bool {
	want := x.packets[n]
	if d.stream == nil || want.position < 0 {
		return false
	}
	target, flags := want.time, C.AVSEEK_FLAG_BACKWARD
	if d.bare() || d.format.iformat.flags&C.AVFMT_TS_DISCONT != 0 {
		target, flags = want.position, C.AVSEEK_FLAG_BYTE
	}
	if C.avformat_index_get_entries_count(d.stream) < C.int(len(x.landmarks)) {
		for _, mark := range x.landmarks {
			C.av_add_index_entry(d.stream, C.int64_t(mark.position), C.int64_t(mark.time), 0, 0, C.AVINDEX_KEYFRAME)
		}
	}
	if target == noTime || !d.jump(target, C.int(flags)) {
		return false
	}
	for d.next() == nil && int64(d.packet.pos) <= want.position {
		sameTime := d.kind != "mov" || int64(d.packet.dts) == want.time // an edit list can play a packet twice
		if int64(d.packet.pos) == want.position && int32(d.packet.size) == want.size && sameTime {
			d.at = n
			return true
		}
	}
	return false
}

// jump moves to a time, or with AVSEEK_FLAG_BYTE to a position.
func (d *demuxer) jump(target int64, flags C.int) bool {
	if d.kind == "dhav" { // it refuses to seek by bytes, though each of its packets can be read alone
		return C.avformat_flush(d.format) >= 0 && C.avio_seek(d.io.io, C.int64_t(target), io.SeekStart) >= 0
	}
	return C.av_seek_frame(d.format, d.stream.index, C.int64_t(target), flags) >= 0
}

func (d *demuxer) closeFormat() {
	release(&d.format, func(p **C.AVFormatContext) { C.avformat_close_input(p) })
	C.cate_file_free(d.io)
	d.io, d.stream = nil, nil
}

func (d *demuxer) close() {
	d.closeFormat()
	freePacket(&d.packet)
	_ = d.file.Close() // nothing was written, so nothing can be lost
}
