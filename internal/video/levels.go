// This file brings grey and RGB pictures of more than 8 bits down to 8, by the range that their values really have.
//
// Instruments put 12 bits in a type of 16, or use a sliver of it, as a thermal camera does.

package video

// #include "libav.h"
import "C"

import (
	"cmp"
	"math"
	"slices"
	"unsafe"
)

// levels are the values that become black and white.
type levels struct{ black, white float64 }

func (l levels) span() float64 { return l.white - l.black }

// isWide reports whether a picture's range must come from its values. YUV and HDR have theirs from a standard.
func (l layout) isWide() bool {
	depth := l.descriptor().comp[0].depth
	return depth > 8 && !l.isYUV() && !l.isHDR() && (!l.isFloat() || depth == 32)
}

func (l layout) isFloat() bool { return l.descriptor().flags&C.AV_PIX_FMT_FLAG_FLOAT != 0 }

// colours is 1 for grey and 3 for RGB, with or without transparency.
func (l layout) colours() int {
	if l.descriptor().nb_components < 3 {
		return 1
	}
	return 3
}

// nominal is the range that a picture's type claims.
func (l layout) nominal() levels {
	if l.isFloat() {
		return levels{0, 1}
	}
	return levels{0, math.Exp2(float64(l.descriptor().comp[0].depth)) - 1}
}

// values fills row [width] with one colour of row y.
func (p picture) values(colour, y int, row []float32) {
	planes, strides := p.planes, p.strides
	from := &planes[0]
	const valueBytes = 4
	C.av_read_image_line2(unsafe.Pointer(&row[0]), from, &strides[0], p.descriptor(),
		0, C.int(y), C.int(colour), C.int(p.width), 0, valueBytes)
	if !p.isFloat() {
		for x, bits := range row {
			row[x] = float32(math.Float32bits(bits))
		}
	}
}

// narrow draws a wide picture on a canvas at 8 bits. It returns p itself where the scaler would give the same.
func (l levels) narrow(p picture, onto *canvas) (picture, error) {
	l = cmp.Or(l, p.nominal())
	if l == p.nominal() && !p.isFloat() {
		return p, nil
	}
	to := planarRGB(p.width, p.height)
	if p.colours() == 1 {
		to.format = C.AV_PIX_FMT_GRAY8
	}
	if err := onto.fit(to); err != nil {
		return picture{}, err
	}
	black, gain := float32(l.black), float32(255/l.span())
	row := make([]float32, p.width)
	for colour := range p.colours() {
		plane := onto.planeOf(colour)
		for y := range p.height {
			p.values(colour, y, row)
			out := rowOf[uint8](onto.frame, plane, y)
			for x, value := range row {
				switch level := (value-black)*gain + 0.5; {
				case level >= 255:
					out[x] = 255
				case level > 0:
					out[x] = uint8(level)
				default: // also for what is not a number
					out[x] = 0
				}
			}
		}
	}
	return framePicture(onto.frame, p.turn), nil
}

// extent is the range of the values in some pictures, leaving out zeros and faulty pixels.
//
// A value counts if it is the median of a block of 3×3 pixels, as in a small bright object, or if enough values lie
// beyond it, as in fine detail. A hot or dead pixel, pair of pixels or line is neither.
type extent struct {
	least, most float32
	hasZero     bool
}

func emptyExtent() extent { return extent{least: float32(math.Inf(1)), most: float32(math.Inf(-1))} }

func (e *extent) include(value float32) {
	switch {
	case value == 0:
		e.hasZero = true
	case value-value == 0: // neither infinite nor undefined
		e.least, e.most = min(e.least, value), max(e.most, value)
	}
}

func (e *extent) add(p picture) {
	const side, sampleSize, tail = 3, 4096, 0.02
	var sample []float32
	step := p.width*p.height/sampleSize | 1
	rows := make([]float32, side*p.width) // [side, width]
	for colour := range p.colours() {
		next := 0 // the pixel to sample next, from the start of the row
		for y := range p.height {
			row := rows[y%side*p.width:][:p.width]
			p.values(colour, y, row)
			for ; next < p.width; next += step {
				sample = append(sample, row[next])
			}
			next = (next - p.width + 1) % step // moved on by one, so that no column is favoured
			if y%side == side-1 {
				e.addBlocks(rows[:p.width], rows[p.width:2*p.width], row)
			}
		}
	}
	slices.Sort(sample)
	beyond := int(tail * float64(len(sample)))
	e.include(sample[beyond])
	e.include(sample[len(sample)-1-beyond])
}

func (e *extent) addBlocks(top, middle, bottom []float32) {
	for x := 0; x+3 <= len(top); x += 3 {
		block := [9]float32{
			top[x], top[x+1], top[x+2], middle[x], middle[x+1], middle[x+2], bottom[x], bottom[x+1], bottom[x+2],
		}
		// Sorting is slow, and few blocks can tell anything new.
		known := 0
		for _, value := range block {
			if value >= e.least && value <= e.most || value == 0 && e.hasZero {
				known++
			}
		}
		if known < len(block) {
			slices.Sort(block[:])
			e.include(block[len(block)/2])
		}
	}
}

// levels chooses what becomes black and white, given what the type claims.
func (e *extent) levels(nominal levels) levels {
	data := levels{float64(e.least), float64(e.most)}
	// Zeros far from all other values mark where there are no data, as in a border or a lost frame.
	const far = 8
	withZero := levels{min(0, data.black), max(0, data.white)}
	if data.span() <= 0 || e.hasZero && withZero.span() <= far*data.span() {
		data = withZero
	}
	fills := func(l levels, share float64) bool {
		return data.black >= l.black && data.white <= l.white && data.span() > share*l.span()
	}
	bitsUsed := levels{0, math.Exp2(math.Ceil(math.Log2(data.white+1))) - 1}
	switch {
	case data.span() == 0, fills(nominal, 1./4): // 14 bits in 16 fill just under a quarter
		return nominal
	case fills(bitsUsed, 3./4):
		return bitsUsed
	}
	room := data.span() / 16 // for frames and pixels that were not measured
	if data.black >= 0 {
		return levels{max(0, data.black-room), data.white + room}
	}
	return levels{data.black - room, data.white + room}
}
