// This file follows a codec's header as it changes, so that decoding can begin after the change.
//
// A container announces a new header once, beside the first packet that needs it. An H.264 or HEVC stream may instead
// carry parameter sets in one key frame, and not repeat them in the next.

package video

// #include "libav.h"
import "C"

import (
	"bytes"
	"slices"
	"sort"
	"unsafe"
)

// header is what a decoder must be told, beyond the file's first header, from a packet on.
type header struct {
	packet    int
	announced []byte // by the container
	carried   []byte // parameter sets, framed as the stream's packets frame them
}

// headerAt returns the header that is in force at packet n: an empty one if that is the file's first.
func (x *index) headerAt(n int) header {
	later := sort.Search(len(x.headers), func(i int) bool { return x.headers[i].packet > n })
	if later == 0 {
		return header{}
	}
	return x.headers[later-1]
}

// noteHeader records any change of header that the demuxer's current packet brings.
func (x *index) noteHeader(d *demuxer) {
	before := x.headerAt(d.at)
	now := header{packet: d.at, announced: before.announced, carried: before.carried}
	var size C.size_t
	if data := C.av_packet_get_side_data(d.packet, C.AV_PKT_DATA_NEW_EXTRADATA, &size); data != nil {
		now.announced, now.carried = bytes.Clone(unsafe.Slice((*byte)(data), size)), nil
	}
	// MP4 is listed from its tables, so its packets are looked into only if the first one carries sets.
	if d.packet.flags&C.AV_PKT_FLAG_KEY != 0 && (d.io.hollow == nil || d.at == 0 || x.carriesSets) {
		parameters := d.stream.codecpar
		first := unsafe.Slice((*byte)(parameters.extradata), parameters.extradata_size)
		sets := parameterSets(parameters.codec_id, d.packetStart(), first)
		x.carriesSets = x.carriesSets || len(sets) > 0
		isNew := func(set unit) bool { return len(x.headers) > 0 || !bytes.Contains(first, set.body) }
		if slices.ContainsFunc(sets, isNew) {
			now.carried = nil
			for _, set := range sets {
				now.carried = slices.Concat(now.carried, set.prefix, set.body)
			}
		}
	}
	if !bytes.Equal(now.announced, before.announced) || !bytes.Equal(now.carried, before.carried) {
		x.headers = append(x.headers, now)
	}
}

// packetStart returns enough of the current packet to hold its parameter sets.
func (d *demuxer) packetStart() []byte {
	const reach = 16 << 10
	size := min(int(d.packet.size), reach)
	if d.io.hollow == nil {
		return packetBytes(d.packet)[:size]
	}
	start := make([]byte, size)
	n, _ := d.file.ReadAt(start, int64(d.packet.pos)) // the scan finds a packet that is cut short
	return start[:n]
}

// attach adds the header to the packet at which decoding begins.
func (h header) attach(p *C.AVPacket) error {
	if len(h.announced) > 0 {
		data := C.av_packet_new_side_data(p, C.AV_PKT_DATA_NEW_EXTRADATA, C.size_t(len(h.announced)))
		if data == nil {
			return errMemory
		}
		copy(unsafe.Slice((*byte)(data), len(h.announced)), h.announced)
	}
	if len(h.carried) == 0 || bytes.HasPrefix(packetBytes(p), h.carried) {
		return nil
	}
	if C.av_packet_make_writable(p) < 0 || C.av_grow_packet(p, C.int(len(h.carried))) < 0 {
		return errMemory
	}
	data := packetBytes(p)
	copy(data[len(h.carried):], data)
	copy(data, h.carried)
	return nil
}

// unit is one NAL unit of H.264 or HEVC, after its start code or its length.
type unit struct{ prefix, body []byte }

const startCode = "\x00\x00\x01"

// unitSyntax says how a codec marks the kinds of its units.
type unitSyntax struct {
	shift, mask                  byte // of the kind, in a unit's first byte
	lastSlice, firstSet, lastSet byte // kinds
	lengthField                  int  // the byte of a configuration record that gives the size of a unit's length
}

var unitSyntaxes = map[uint32]unitSyntax{
	C.AV_CODEC_ID_H264: {mask: 0x1f, lastSlice: 5, firstSet: 7, lastSet: 8, lengthField: 4},
	C.AV_CODEC_ID_HEVC: {shift: 1, mask: 0x3f, lastSlice: 31, firstSet: 32, lastSet: 34, lengthField: 21},
}

// parameterSets returns those that come before the first slice of a packet. first is the file's first header.
func parameterSets(codec uint32, packet, first []byte) (sets []unit) {
	syntax, known := unitSyntaxes[codec]
	if !known {
		return nil
	}
	lengthSize := 0
	if len(first) > syntax.lengthField && first[0] == 1 { // a configuration record, so units have lengths
		lengthSize = int(first[syntax.lengthField]&3) + 1
	}
	for len(packet) > 0 {
		var u unit
		u, packet = cutUnit(packet, lengthSize)
		if len(u.body) == 0 {
			break
		}
		kind := u.body[0] >> syntax.shift & syntax.mask
		if kind <= syntax.lastSlice {
			break
		}
		if kind >= syntax.firstSet && kind <= syntax.lastSet {
			sets = append(sets, u)
		}
	}
	return sets
}

// cutUnit takes the first unit off data. With a lengthSize of 0, units follow start codes.
func cutUnit(data []byte, lengthSize int) (first unit, rest []byte) {
	if lengthSize == 0 {
		code := []byte(startCode)
		_, data, _ = bytes.Cut(data, code)
		body, _, _ := bytes.Cut(data, code)
		return unit{code, bytes.TrimRight(body, "\x00")}, data[len(body):]
	}
	prefix := data[:min(len(data), lengthSize)]
	length := 0
	for _, b := range prefix {
		length = length<<8 | int(b)
	}
	data = data[len(prefix):]
	length = min(length, len(data))
	return unit{prefix, data[:length]}, data[length:]
}
