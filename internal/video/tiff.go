// This file reads the structure of a TIFF or BigTIFF file: its pages, and their tags.

package video

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"slices"
)

// The tags that are read, by their names in TIFF 6.0.
const (
	tagNewSubfileType      = 254
	tagImageWidth          = 256
	tagImageLength         = 257
	tagBitsPerSample       = 258
	tagCompression         = 259
	tagPhotometric         = 262
	tagFillOrder           = 266
	tagImageDescription    = 270
	tagStripOffsets        = 273
	tagOrientation         = 274
	tagSamplesPerPixel     = 277
	tagRowsPerStrip        = 278
	tagStripByteCounts     = 279
	tagPlanarConfiguration = 284
	tagT4Options           = 292
	tagT6Options           = 293
	tagPredictor           = 317
	tagColorMap            = 320
	tagTileWidth           = 322
	tagSampleFormat        = 339
	tagYCbCrSubSampling    = 530
	tagMetaMorphPlanes     = 33629 // has a value for each plane
)

// The types of a tag's values that are read.
const typeByte, typeASCII, typeShort, typeLong, typeLong8 = 1, 2, 3, 4, 16

var typeSizes = map[uint64]uint64{typeByte: 1, typeASCII: 1, typeShort: 2, typeLong: 4, typeLong8: 8}

// Values of tagCompression.
const uncompressed, lzwCompression, deflateCompression, oldDeflateCompression = 1, 5, 8, 32946

type byteOrder interface {
	binary.ByteOrder
	binary.AppendByteOrder
}

// tiffHeaders are the ways that a TIFF file starts.
var tiffHeaders = map[string]tiffForm{
	"II*\x00": {binary.LittleEndian, 4},
	"MM\x00*": {binary.BigEndian, 4},
	"II+\x00": {binary.LittleEndian, 8},
	"MM\x00+": {binary.BigEndian, 8},
}

// tiffForm is how a file writes its numbers.
type tiffForm struct {
	order byteOrder
	word  uint64 // the bytes in an offset: 4, or 8 in BigTIFF
}

func (f tiffForm) isBigEndian() bool { return f.order == binary.BigEndian }

// number reads an unsigned integer of 1, 2, 4 or 8 bytes.
func (f tiffForm) number(data []byte) uint64 {
	switch len(data) {
	case 1:
		return uint64(data[0])
	case 2:
		return uint64(f.order.Uint16(data))
	case 4:
		return uint64(f.order.Uint32(data))
	}
	return f.order.Uint64(data)
}

type tiffFile struct {
	tiffForm
	file  *os.File
	size  uint64
	first uint64 // where the first directory is
}

// readTIFF reads the header of a file, which the caller keeps open while the result is used.
func readTIFF(file *os.File) (*tiffFile, error) {
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, err
	}
	t := &tiffFile{file: file, size: uint64(size)}
	start, err := t.read(0, 16)
	if err != nil {
		return nil, err
	}
	t.tiffForm = tiffHeaders[string(start[:4])]
	if t.order == nil {
		return nil, ErrUnreadable
	}
	t.first = t.number(start[t.word : 2*t.word])
	return t, nil
}

func (t *tiffFile) holds(offset, length uint64) bool {
	return offset <= t.size && length <= t.size-offset
}

func (t *tiffFile) read(offset, length uint64) ([]byte, error) {
	if !t.holds(offset, length) {
		return nil, ErrUnreadable
	}
	if length > maxImageBytes {
		return nil, errImageTooLarge
	}
	data := make([]byte, length)
	_, err := t.file.ReadAt(data, int64(offset))
	return data, err
}

// directory is the tags of one page.
type directory struct {
	*tiffFile
	entries map[uint16]entry
	next    uint64 // where the next directory is, or 0
}

type entry struct {
	kind, count uint64
	value       []byte // the values if they fit in a word, and otherwise their offset
}

func (t *tiffFile) directory(offset uint64) (directory, error) {
	countSize, entrySize := uint64(2), 4+2*t.word
	if t.word == 8 {
		countSize = 8
	}
	data, err := t.read(offset, countSize)
	if err != nil {
		return directory{}, err
	}
	count := t.number(data)
	if count == 0 || count >= 1<<16 {
		return directory{}, ErrUnreadable
	}
	if data, err = t.read(offset+countSize, count*entrySize+t.word); err != nil {
		return directory{}, err
	}
	d := directory{t, make(map[uint16]entry, count), t.number(data[count*entrySize:])}
	for e := range slices.Chunk(data[:count*entrySize], int(entrySize)) {
		d.entries[t.order.Uint16(e)] = entry{t.number(e[2:4]), t.number(e[4 : 4+t.word]), e[4+t.word:]}
	}
	return d, nil
}

// raw returns the bytes of a tag's values, and the size of each. A tag that cannot be read has none.
func (d directory) raw(tag uint16) (data []byte, size uint64) {
	const mostValues = 1 << 24
	e := d.entries[tag]
	size = typeSizes[e.kind]
	if size == 0 || e.count > mostValues {
		return nil, size
	}
	if e.count*size <= d.word {
		return e.value[:e.count*size], size
	}
	data, err := d.read(d.number(e.value), e.count*size)
	if err != nil {
		return nil, size
	}
	return data, size
}

func (d directory) numbers(tag uint16) (numbers []uint64) {
	data, size := d.raw(tag)
	for value := range slices.Chunk(data, int(max(1, size))) {
		numbers = append(numbers, d.number(value))
	}
	return numbers
}

// get returns a tag's first value, or absent if it has none.
func (d directory) get(tag uint16, absent uint64) uint64 {
	if data, size := d.raw(tag); len(data) > 0 {
		return d.number(data[:size])
	}
	return absent
}

func (d directory) has(tag uint16) bool { return d.entries[tag].count > 0 }

func (d directory) description() string {
	data, _ := d.raw(tagImageDescription)
	return string(bytes.TrimRight(data, "\x00"))
}

func (d directory) dimensions() (width, height uint64) {
	return d.get(tagImageWidth, 0), d.get(tagImageLength, 0)
}

// strips reads the pieces that a page's pixels are stored in, from shift bytes after where the directory says.
func (d directory) strips(shift uint64) ([][]byte, error) {
	if d.has(tagTileWidth) {
		return nil, fmt.Errorf("%w: a TIFF in tiles; save it in strips", ErrUnsupported)
	}
	offsets, lengths := d.numbers(tagStripOffsets), d.numbers(tagStripByteCounts)
	if len(offsets) == 0 || len(offsets) != len(lengths) {
		return nil, ErrUndecodable
	}
	if total(lengths) > min(d.size, maxImageBytes) {
		if d.size > maxImageBytes {
			return nil, errImageTooLarge
		}
		return nil, ErrUnreadable
	}
	strips := make([][]byte, len(offsets))
	for i := range strips {
		var err error
		if strips[i], err = d.read(offsets[i]+shift, lengths[i]); err != nil {
			return nil, err
		}
	}
	return strips, nil
}

// total adds up lengths. It caps each just over the limit on an image, so the sum cannot overflow.
func total(lengths []uint64) (sum uint64) {
	for _, length := range lengths {
		sum += min(length, maxImageBytes+1)
	}
	return sum
}
