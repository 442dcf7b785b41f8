// This file lists a video's packets and frames once, so that any frame can be found exactly, whatever the
// container's header claims.

package video

// #include "libav.h"
import "C"

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"sort"
	"unsafe"
)

const (
	noTime    = math.MinInt64 // FFmpeg's mark for a missing timestamp
	hidden    = -1            // the frame number of a packet that shows nothing
	maxFrames = 10_000_000
)

var errTooLong = fmt.Errorf("%w: it has more than %d frames", ErrLimit, maxFrames)

// index is all that opening a video file learns. It never changes once built, so Readers share it.
type index struct {
	info        Info
	turn        orientation
	frameBytes  int64
	delay       int       // how many frames the decoder must hold back to put them in order
	packets     []packet  // in decoding order
	keys        []int32   // the packets at which decoding may start; the first is 0
	frames      []int32   // the packet of each frame, in display order
	times       []float64 // of each frame, in seconds from the first
	landmarks   []packet  // Matroska's seek points; a file with no cues reveals them only when it is read through
	headers     []header  // each change of the codec's header
	carriesSets bool      // some packet holds parameter sets
}

type packet struct {
	position int64 // in the file
	time     int64 // to seek to, in the stream's ticks
	size     int32
	frame    int32 // or hidden
}

// stamp is what the container says of a packet.
type stamp struct {
	pts, dts, duration int64
	key, shown         bool
}

// scan lists the packets that are left in d.
func (x *index) scan(d *demuxer) ([]stamp, error) {
	if d.kind == "mov" {
		if d.stream.nb_frames > maxFrames {
			return nil, errTooLong
		}
		d.io.hollow, d.io.io.direct = d.stream, 1
		defer func() { d.io.hollow, d.io.io.direct = nil, 0 }()
	}
	size := int64(C.avio_size(d.io.io))
	d.io.complaints = 0
	var stamps []stamp
	for {
		if err := d.next(); err != nil {
			if !errors.Is(err, io.EOF) || d.io.complaints > 0 || d.endedEarly(stamps) {
				x.info.Damage = "the file is cut short or has unreadable parts"
			}
			break
		}
		if len(stamps) == maxFrames {
			return nil, errTooLong
		}
		p := d.packet
		pastTheEnd := d.kind == "mov" && int64(p.pos)+int64(p.size) > size
		truncated := p.flags&C.AV_PKT_FLAG_CORRUPT != 0 && d.io.io.eof_reached != 0
		if pastTheEnd || truncated {
			x.info.Damage = "the file is cut short"
			break
		}
		s := stamp{
			pts:      int64(p.pts),
			dts:      int64(p.dts),
			duration: int64(p.duration),
			key:      d.isKey(),
			shown:    d.shows(),
		}
		if s.key || len(stamps) == 0 {
			x.keys = append(x.keys, int32(len(stamps)))
		}
		x.noteHeader(d)
		stamps = append(stamps, s)
		x.packets = append(x.packets, packet{
			position: int64(p.pos),
			time:     s.decodeTime(),
			size:     int32(p.size),
			frame:    hidden,
		})
	}
	if d.kind == "matroska" {
		for i := range C.avformat_index_get_entries_count(d.stream) {
			entry := C.avformat_index_get_entry(d.stream, i)
			x.landmarks = append(x.landmarks, packet{position: int64(entry.pos), time: int64(entry.timestamp)})
		}
	}
	return stamps, nil
}

func (s stamp) decodeTime() int64 {
	if s.dts == noTime {
		return s.pts
	}
	return s.dts
}

// isKey reports whether decoding may start at the current packet. A frame of an animated PNG that is undone once it
// has been shown is no place to start, since the next is drawn on what came before.
func (d *demuxer) isKey() bool {
	const disposal, restorePrevious = 32, 2 // a byte of the chunk that opens the packet, and its value
	if d.kind == "apng" && d.packet.size > disposal && packetBytes(d.packet)[disposal] == restorePrevious {
		return d.at == 0
	}
	return d.packet.flags&C.AV_PKT_FLAG_KEY != 0
}

// shows reports whether the current packet is meant for the screen. An edit list hides packets, and
// VP8 has pictures that serve only as references.
func (d *demuxer) shows() bool {
	const vp8ShowFrame = 0x10
	if d.stream.codecpar.codec_id == C.AV_CODEC_ID_VP8 && d.io.hollow == nil && *d.packet.data&vp8ShowFrame == 0 {
		return false
	}
	return d.packet.flags&C.AV_PKT_FLAG_DISCARD == 0
}

// endedEarly reports whether a file has fewer frames than its header promises. In AVI the count alone does not tell,
// because the last frames of a whole file may be empty.
func (d *demuxer) endedEarly(stamps []stamp) bool {
	if d.kind == "apng" {
		return len(stamps) < framesOfPNG(d.file)
	}
	return d.kind == "avi" && len(stamps) > 0 && stamps[len(stamps)-1].dts+1 < int64(d.stream.nb_frames) &&
		d.stream.duration < d.stream.nb_frames // the demuxer scales the duration down when bytes are missing
}

// orderByTime returns the packets that show a frame, sorted by their presentation times, and those times.
// It fails where the container has no such times, or where they repeat or start again.
func orderByTime(stamps []stamp) (frames []int32, ticks []int64, ok bool) {
	first := max(0, slices.IndexFunc(stamps, func(s stamp) bool { return s.key }))
	latest := int64(noTime)
	for n := first; n < len(stamps); n++ {
		s := stamps[n]
		if s.pts == noTime || s.key && s.shown && s.pts <= latest {
			return nil, nil, false
		}
		if s.shown && s.pts >= stamps[first].pts { // what precedes the first key frame cannot be decoded
			frames = append(frames, int32(n))
			latest = max(latest, s.pts)
		}
	}
	slices.SortFunc(frames, func(a, b int32) int { return cmp.Compare(stamps[a].pts, stamps[b].pts) })
	for i, n := range frames {
		if i > 0 && stamps[n].pts == ticks[i-1] {
			return nil, nil, false
		}
		ticks = append(ticks, stamps[n].pts)
	}
	return frames, ticks, true
}

// storedTicks gives times to frames that have no usable ones of their own: the nth frame shown takes
// the decoding time of the nth one stored, and a clock that stops or goes back carries on steadily.
func storedTicks(stamps []stamp, frames []int32, step int64) []int64 {
	stored := slices.Sorted(slices.Values(frames))
	ticks := make([]int64, len(frames))
	for i := 1; i < len(stored); i++ {
		before, now := stamps[stored[i-1]], stamps[stored[i]]
		if from, to := before.decodeTime(), now.decodeTime(); from != noTime && to > from {
			step = to - from
		} else if before.duration > 0 {
			step = before.duration
		}
		ticks[i] = ticks[i-1] + step
	}
	return ticks
}

// setFrames records the display order.
func (x *index) setFrames(frames []int32) {
	x.frames, x.info.Frames = frames, len(frames)
	for frame, n := range frames {
		x.packets[n].frame = int32(frame)
	}
	const deepest = 16 // the most frames that any codec may hold back
	for frame, n := range frames {
		overtaking := 0
		for _, p := range x.packets[max(0, n-deepest):n] {
			if int(p.frame) > frame {
				overtaking++
			}
		}
		x.delay = max(x.delay, overtaking)
	}
}

// keyFor returns the place in x.keys from which a frame can be decoded. In an open group of pictures, a
// frame that is stored after a key frame but shown before it needs the group before.
func (x *index) keyFor(frame int) int {
	key := sort.Search(len(x.keys), func(i int) bool { return x.keys[i] > x.frames[frame] }) - 1
	for key > 0 && int(x.packets[x.keys[key]].frame) > frame {
		key--
	}
	return key
}

// bytes is roughly the memory that the index takes.
func (x *index) bytes() int {
	packets := (cap(x.packets) + cap(x.landmarks)) * int(unsafe.Sizeof(packet{}))
	headers := cap(x.headers) * int(unsafe.Sizeof(header{}))
	for _, h := range x.headers {
		headers += len(h.announced) + len(h.carried)
	}
	return packets + headers + 4*(cap(x.keys)+cap(x.frames)) + 8*cap(x.times) + 512
}
