// This file decodes one page of a TIFF file.
//
// FFmpeg reads only a small file's first page, and only unsigned samples of up to 16 bits. A page of those is handed
// to it as a file of its own. Any other samples are turned into floats here.

package video

// #include "libav.h"
import "C"

import (
	"bytes"
	"compress/zlib"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"slices"

	"golang.org/x/image/tiff/lzw"
)

// Values of tagSampleFormat.
const unsignedSamples, signedSamples, floatSamples = 1, 2, 3

// hasPlainSamples reports whether FFmpeg knows the type of a page's samples.
func (d directory) hasPlainSamples() bool {
	format := d.get(tagSampleFormat, unsignedSamples)
	return format != signedSamples && format != floatSamples && d.get(tagBitsPerSample, 1) <= 16
}

// onlyPage returns the picture of a still TIFF. It leaves to FFmpeg a camera's raw file, and a faulty directory.
func onlyPage(file *os.File) (directory, bool) {
	const firstRawPhotometric = 32803
	t, err := readTIFF(file)
	if err != nil {
		return directory{}, false
	}
	l, err := t.pages(1)
	if err != nil || l.frames == 0 {
		return directory{}, false
	}
	d, err := t.directory(l.directories[0])
	isLaidOut := d.has(tagStripByteCounts) || d.has(tagTileWidth)
	return d, err == nil && isLaidOut && d.get(tagPhotometric, 0) < firstRawPhotometric
}

// orientations are the meanings of tagOrientation.
var orientations = map[uint64]orientation{
	2: {mirrorX: true},
	3: {mirrorX: true, mirrorY: true},
	4: {mirrorY: true},
	5: {transpose: true},
	6: {mirrorY: true, transpose: true},
	7: {mirrorX: true, mirrorY: true, transpose: true},
	8: {mirrorX: true, transpose: true},
}

// decode fills a frame with the page, whose pixels lie shift bytes after where the directory says.
func (d directory) decode(shift uint64, into *C.AVFrame) (whole bool, err error) {
	width, height := d.dimensions()
	if err := checkSize(C.int(min(width, math.MaxInt32)), C.int(min(height, math.MaxInt32))); err != nil {
		return false, err
	}
	strips, err := d.strips(shift)
	if err != nil {
		return false, err
	}
	if d.hasPlainSamples() {
		whole, err = d.decodePlain(strips, into)
	} else {
		whole, err = true, d.decodeNumbers(strips, into)
	}
	if err != nil {
		return false, err
	}
	return whole, orientations[d.get(tagOrientation, 1)].mark(into)
}

func (d directory) decodePlain(strips [][]byte, into *C.AVFrame) (whole bool, err error) {
	const lastFax, packBits, lzma = 4, 32773, 34925
	compression := d.get(tagCompression, uncompressed)
	known := []uint64{lzwCompression, deflateCompression, oldDeflateCompression, packBits, lzma}
	if compression > lastFax && !slices.Contains(known, compression) { // of JPEG, FFmpeg would make noise
		return false, errCompression(compression)
	}
	file := d.alone(strips)
	packet, err := newPacket(len(file))
	if err != nil {
		return false, err
	}
	defer freePacket(&packet)
	copy(packetBytes(packet), file)
	whole, err = decodeImage(C.AV_CODEC_ID_TIFF, packet, into)
	if err != nil && compression == lzma { // not every build of FFmpeg has it
		return false, errCompression(compression)
	}
	return whole, err
}

func errCompression(number uint64) error {
	return fmt.Errorf("%w: a TIFF with compression %d; save it with none, LZW or Deflate", ErrUnsupported, number)
}

// pixelTags say what a page's strips mean. FFmpeg takes any tag that it does not know for damage.
var pixelTags = []uint16{
	tagImageWidth, tagImageLength, tagBitsPerSample, tagCompression, tagPhotometric, tagFillOrder,
	tagSamplesPerPixel, tagRowsPerStrip, tagPlanarConfiguration, tagT4Options, tagT6Options, tagPredictor, tagColorMap,
	tagYCbCrSubSampling,
}

// alone returns a TIFF file of this page alone: a header, the strips, the longer values, and a directory.
func (d directory) alone(strips [][]byte) []byte {
	file := []byte("II*\x00\x00\x00\x00\x00")
	if d.isBigEndian() {
		copy(file, "MM\x00*")
	}
	tags := map[uint16][]uint64{}
	for _, strip := range strips {
		tags[tagStripOffsets] = append(tags[tagStripOffsets], uint64(len(file)))
		tags[tagStripByteCounts] = append(tags[tagStripByteCounts], uint64(len(strip)))
		file = append(file, strip...)
	}
	for _, tag := range pixelTags {
		if values := d.numbers(tag); len(values) > 0 {
			tags[tag] = values
		}
	}
	list := d.order.AppendUint16(nil, uint16(len(tags)))
	for _, tag := range slices.Sorted(maps.Keys(tags)) {
		kind, values := uint16(typeLong), []byte(nil)
		if d.entries[tag].kind == typeShort && tag != tagStripOffsets {
			kind = typeShort
		}
		for _, value := range tags[tag] {
			if kind == typeShort {
				values = d.order.AppendUint16(values, uint16(value))
			} else {
				values = d.order.AppendUint32(values, uint32(value))
			}
		}
		word := make([]byte, 4)
		copy(word, values)
		if len(values) > len(word) {
			d.order.PutUint32(word, uint32(len(file)))
			file = append(file, values...)
		}
		list = d.order.AppendUint16(d.order.AppendUint16(list, tag), kind)
		list = append(d.order.AppendUint32(list, uint32(len(tags[tag]))), word...)
	}
	d.order.PutUint32(file[4:], uint32(len(file)))
	return d.order.AppendUint32(append(file, list...), 0)
}

// decodeNumbers fills a frame with floats, from signed, floating or long samples.
func (d directory) decodeNumbers(strips [][]byte, into *C.AVFrame) error {
	const whiteIsZero, blackIsZero, rgb, separatePlanes, mostSamples = 0, 1, 2, 2, 4
	width, height := d.dimensions()
	samples, photometric := d.get(tagSamplesPerPixel, 1), d.get(tagPhotometric, blackIsZero)
	size, value := d.sampleReader()
	l := planarRGB(int(width), int(height))
	switch {
	case value == nil || samples == 0 || samples > mostSamples:
		const format = "%w: a TIFF whose pixels are %d × %d bits; save it as grey or RGB, in integers or 32-bit floats"
		return fmt.Errorf(format, ErrUnsupported, samples, d.get(tagBitsPerSample, 1))
	case photometric == rgb && samples >= 3:
		l.format = C.AV_PIX_FMT_GBRPF32
	case photometric <= blackIsZero:
		l.format = C.AV_PIX_FMT_GRAYF32
	default:
		return fmt.Errorf("%w: a TIFF of signed, floating or long samples that is neither grey nor RGB", ErrUnsupported)
	}
	planes, interleaved := 1, int(samples)
	if d.get(tagPlanarConfiguration, 1) == separatePlanes {
		planes, interleaved = l.colours(), 1
	}
	rows := int(min(d.get(tagRowsPerStrip, height), height))
	if width == 0 || rows == 0 || len(strips) < planes*((l.height+rows-1)/rows) {
		return ErrUndecodable
	}
	C.av_frame_unref(into)
	if err := l.allocate(into); err != nil {
		return err
	}
	sign := float32(1)
	if photometric == whiteIsZero {
		sign = -1
	}
	row := make([]byte, l.width*interleaved*size)
	var strip io.Reader
	for i := range planes * l.height {
		plane, y := i/l.height, i%l.height
		if y%rows == 0 {
			var err error
			if strip, err = d.decompress(strips[0]); err != nil {
				return err
			}
			strips = strips[1:]
		}
		if _, err := io.ReadFull(strip, row); err != nil {
			return ErrUndecodable
		}
		d.undoPrediction(row, size, interleaved)
		for sample := range min(interleaved, l.colours()) {
			out := rowOf[float32](into, l.planeOf(plane+sample), y)
			for x := range out {
				out[x] = sign * value(d.number(row[(x*interleaved+sample)*size:][:size]))
			}
		}
	}
	return nil
}

// sampleReader returns the bytes in a sample, and what gives the value of its bits: nil for an unknown type.
func (d directory) sampleReader() (size int, value func(uint64) float32) {
	format, bits := d.get(tagSampleFormat, unsignedSamples), d.get(tagBitsPerSample, 1)
	switch {
	case !slices.Contains([]uint64{8, 16, 32, 64}, bits):
	case format == unsignedSamples:
		value = func(n uint64) float32 { return float32(n) }
	case format == signedSamples:
		value = func(n uint64) float32 { return float32(int64(n<<(64-bits)) >> (64 - bits)) }
	case format == floatSamples && bits == 32:
		value = func(n uint64) float32 { return math.Float32frombits(uint32(n)) }
	case format == floatSamples && bits == 64:
		value = func(n uint64) float32 { return float32(math.Float64frombits(n)) }
	}
	return int(bits / 8), value
}

func (d directory) decompress(strip []byte) (io.Reader, error) {
	stored := bytes.NewReader(strip)
	switch compression := d.get(tagCompression, uncompressed); compression {
	case uncompressed:
		return stored, nil
	case lzwCompression:
		return lzw.NewReader(stored, lzw.MSB, 8), nil
	case deflateCompression, oldDeflateCompression:
		r, err := zlib.NewReader(stored)
		if err != nil {
			return nil, ErrUndecodable
		}
		return r, nil
	default:
		return nil, errCompression(compression)
	}
}

// undoPrediction turns a row of differences into samples of size bytes, interleaved to a pixel, in the file's order.
func (d directory) undoPrediction(row []byte, size, interleaved int) {
	const bySample, byByte = 2, 3
	// place is where a sample has the byte that is nth in significance.
	place := func(n int) int {
		if d.isBigEndian() {
			return n
		}
		return size - 1 - n
	}
	switch d.get(tagPredictor, 1) {
	case bySample:
		for at := interleaved * size; at < len(row); at += size {
			sum := d.number(row[at:][:size]) + d.number(row[at-interleaved*size:][:size])
			for n := range size {
				row[at+place(n)] = byte(sum >> (8 * (size - 1 - n)))
			}
		}
	case byByte: // the row holds the most significant byte of every sample, then the next, and so on
		for i := interleaved; i < len(row); i++ {
			row[i] += row[i-interleaved]
		}
		count := len(row) / size
		for i, b := range bytes.Clone(row) {
			row[i%count*size+place(i/count)] = b
		}
	}
}
