// This file maps high dynamic range (PQ and HLG, as in ITU-R BT.2100) to the standard range of BT.709.
//
// Light is counted in units of HDR's reference white, which becomes the white of standard video if nothing in the
// video is brighter. Otherwise the upper tones are squeezed to make room for the video's peak.

package video

// #include "libav.h"
import "C"

import (
	"math"
	"slices"
	"sync"
)

// hdr says how a picture's values stand for light. It is zero for a picture of standard range.
type hdr struct {
	transfer  uint32 // an AVColorTransferCharacteristic
	primaries uint32 // an AVColorPrimaries
	peak      peak
}

func hdrOf(frame *C.AVFrame) hdr {
	if frame.color_trc != C.AVCOL_TRC_SMPTE2084 && frame.color_trc != C.AVCOL_TRC_ARIB_STD_B67 {
		return hdr{}
	}
	return hdr{transfer: frame.color_trc, primaries: frame.color_primaries}
}

func (l layout) isHDR() bool { return l.hdr != hdr{} }

const (
	referenceWhite = 203  // cd/m², from ITU-R BT.2408
	displayGamma   = 2.4  // of standard video, from ITU-R BT.1886
	signalLevels   = 4096 // of the RGB that is mapped
)

// signalRGB is the layout from which a picture is mapped.
func signalRGB(width, height int) layout {
	l := planarRGB(width, height)
	l.format = C.AV_PIX_FMT_GBRP12
	return l
}

// The constants of PQ.
const (
	pqM1, pqM2       = 2610. / 16384, 2523. / 32
	pqC1, pqC2, pqC3 = 3424. / 4096, 2413. / 128, 2392. / 128
	pqMost           = 10000. / referenceWhite
)

// pqLight is the light for a PQ signal between 0 and 1.
func pqLight(signal float64) float64 {
	e := math.Pow(signal, 1/pqM2)
	return pqMost * math.Pow(max(e-pqC1, 0)/(pqC2-pqC3*e), 1/pqM1)
}

// pqSignal is the inverse of pqLight.
func pqSignal(light float64) float64 {
	y := math.Pow(light/pqMost, pqM1)
	return math.Pow((pqC1+pqC2*y)/(1+pqC3*y), pqM2)
}

// hlgLight is the light for an HLG signal between 0 and 1, on a display of 1,000 cd/m². The system gamma is applied
// to each colour and not to luminance, as it is in standard video, whose look is wanted.
func hlgLight(signal float64) float64 {
	const a, b, c, systemGamma = 0.17883277, 0.28466892, 0.55991073, 1.2
	scene := signal * signal / 3
	if signal > 0.5 {
		scene = (math.Exp((signal-c)/a) + b) / 12
	}
	return 1000. / referenceWhite * math.Pow(scene, systemGamma)
}

// lightTable gives the light for each value of signalRGB.
type lightTable [signalLevels]float32

func tabulateLight(light func(signal float64) float64) func() *lightTable {
	return sync.OnceValue(func() *lightTable {
		var t lightTable
		for i := range t {
			// swscale widens 8-bit white by shifting it, so white is a little short of the last value.
			t[i] = float32(light(min(1, float64(i)/(255*signalLevels/256))))
		}
		return &t
	})
}

// lightTables are by transfer characteristic.
var lightTables = map[uint32]func() *lightTable{
	C.AVCOL_TRC_SMPTE2084:    tabulateLight(pqLight),
	C.AVCOL_TRC_ARIB_STD_B67: tabulateLight(hlgLight),
}

// peak is the brightest light of a video, in steps above white.
type peak uint8

const stepsPerDoubling, highestPeak = 4, 23 // which is just over pqMost

// peakOf returns the peak of one picture, leaving out glints. thumb is any scaler.
func peakOf(p picture, thumb *scaler) (peak, error) {
	const side, glints = 64, 20
	frame, err := thumb.convert(p, signalRGB(side, side), C.SWS_BILINEAR)
	if err != nil {
		return 0, err
	}
	var brightest []uint16
	for y := range side {
		g, b, r := rowOf[uint16](frame, 0, y), rowOf[uint16](frame, 1, y), rowOf[uint16](frame, 2, y)
		for x := range side {
			brightest = append(brightest, max(r[x], g[x], b[x]))
		}
	}
	slices.Sort(brightest)
	light := lightTables[p.hdr.transfer]()[brightest[len(brightest)-1-glints]%signalLevels]
	return peak(math.Round(stepsPerDoubling * math.Log2(max(1, float64(light))))), nil
}

// squeeze takes light up to the peak to light up to white. On the scale of PQ, where equal steps look equal, it is
// straight up to a knee, and then a parabola that levels out at the peak.
func (p peak) squeeze(light float64) float64 {
	top, white := pqSignal(math.Exp2(float64(p)/stepsPerDoubling)), pqSignal(1)
	signal, knee := pqSignal(light), 2*white-top
	switch {
	case signal >= top:
		return 1
	case signal <= knee:
		return light
	}
	left := (top - signal) / (top - knee)
	return pqLight(white - (white-knee)*left*left)
}

// levelTable gives standard video's level for some light, by the leading bits of a float32, which are as fine near
// black as near white. It gives 0 for the negative light of a colour that BT.709 cannot show.
type levelTable [1 << 16]uint8

func (t *levelTable) at(light float32) uint8 { return t[math.Float32bits(light)>>16] }

// levelTables are by peak.
var levelTables = func() (tables [highestPeak + 1]func() *levelTable) {
	for p := range peak(len(tables)) {
		tables[p] = sync.OnceValue(func() *levelTable {
			const darkest, brightest = 1e-7, 4 * pqMost // level 0, and more than any primaries can give
			var t levelTable
			for i := math.Float32bits(darkest) >> 16; i <= math.Float32bits(brightest)>>16; i++ {
				light := float64(math.Float32frombits(i<<16 | 1<<15))
				t[i] = uint8(math.Round(255 * math.Pow(p.squeeze(light), 1/displayGamma)))
			}
			return &t
		})
	}
	return tables
}()

// toBT709 returns the matrix that takes red, green and blue light to the primaries of BT.709.
func (h hdr) toBT709() [3][3]float32 {
	switch h.primaries {
	case C.AVCOL_PRI_BT709:
		return [3][3]float32{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}
	case C.AVCOL_PRI_SMPTE432: // Display P3
		return [3][3]float32{{1.2249, -0.2249, 0}, {-0.0421, 1.0421, 0}, {-0.0196, -0.0786, 1.0982}}
	}
	return [3][3]float32{{1.6605, -0.5876, -0.0729}, {-0.1246, 1.1329, -0.0083}, {-0.0182, -0.1006, 1.1188}} // BT.2020
}

// toneMap fills a frame of planarRGB from one of signalRGB.
func (h hdr) toneMap(from, to *C.AVFrame) {
	light, level, m := lightTables[h.transfer](), levelTables[h.peak](), h.toBT709()
	for y := range int(from.height) {
		inG, inB, inR := rowOf[uint16](from, 0, y), rowOf[uint16](from, 1, y), rowOf[uint16](from, 2, y)
		outG, outB, outR := rowOf[uint8](to, 0, y), rowOf[uint8](to, 1, y), rowOf[uint8](to, 2, y)
		for x := range inG {
			r, g, b := light[inR[x]%signalLevels], light[inG[x]%signalLevels], light[inB[x]%signalLevels]
			outR[x] = level.at(m[0][0]*r + m[0][1]*g + m[0][2]*b)
			outG[x] = level.at(m[1][0]*r + m[1][1]*g + m[1][2]*b)
			outB[x] = level.at(m[2][0]*r + m[2][1]*g + m[2][2]*b)
		}
	}
}

// toneMapper maps HDR pictures to the standard range. Its zero value is ready.
type toneMapper struct {
	signal scaler
	mapped canvas
}

// apply returns p in the standard range, valid until the next call, on its way to the size of to.
// A large picture is shrunk first, for speed, but not so far that mixing its pixels would darken the edges in it.
func (t *toneMapper) apply(p picture, to layout, kernel int) (picture, error) {
	const leastSide = 256
	width, height := min(p.width, max(to.width, leastSide)), min(p.height, max(to.height, leastSide))
	signal, err := t.signal.convert(p, signalRGB(width, height), kernel)
	if err != nil {
		return picture{}, err
	}
	if err := t.mapped.fit(planarRGB(width, height)); err != nil {
		return picture{}, err
	}
	p.hdr.toneMap(signal, t.mapped.frame)
	return framePicture(t.mapped.frame, p.turn), nil
}

func (t *toneMapper) close() {
	t.signal.close()
	t.mapped.close()
}
