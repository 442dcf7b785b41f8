// This file maps high dynamic range (PQ and HLG, as in ITU-R BT.2100) to the standard range of BT.709.
//
// Light is counted in units of HDR's reference white, which becomes the white of standard video. The mapping depends
// on the tags alone, so it is the same for every frame.

package video

// #include "libav.h"
import "C"

import (
	"math"
	"sync"
)

// hdr says how a picture's values stand for light. It is zero for a picture of standard range.
type hdr struct {
	transfer  uint32 // an AVColorTransferCharacteristic
	primaries uint32 // an AVColorPrimaries
}

func hdrOf(frame *C.AVFrame) hdr {
	if frame.color_trc != C.AVCOL_TRC_SMPTE2084 && frame.color_trc != C.AVCOL_TRC_ARIB_STD_B67 {
		return hdr{}
	}
	return hdr{frame.color_trc, frame.color_primaries}
}

func (l layout) isHDR() bool { return l.hdr != hdr{} }

const (
	referenceWhite = 203  // cd/m², from ITU-R BT.2408
	knee           = 0.8  // of white: less light is shown as it is, and all the rest is squeezed in above it
	displayGamma   = 2.4  // of standard video, from ITU-R BT.1886
	signalLevels   = 4096 // of the RGB that is mapped
)

// signalRGB is the layout from which a picture is mapped.
func signalRGB(width, height int) layout {
	l := planarRGB(width, height)
	l.format = C.AV_PIX_FMT_GBRP12
	return l
}

// pqLight is the light for a PQ signal between 0 and 1.
func pqLight(signal float64) float64 {
	const m1, m2, c1, c2, c3 = 2610. / 16384, 2523. / 32, 3424. / 4096, 2413. / 128, 2392. / 128
	e := math.Pow(signal, 1/m2)
	return 10000. / referenceWhite * math.Pow(max(e-c1, 0)/(c2-c3*e), 1/m1)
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

// standardLevel is the level that shows some light. Above the knee it nears white, so highlights keep their order.
func standardLevel(light float64) uint8 {
	if light > knee {
		over := (light - knee) / (1 - knee)
		light = knee + (1-knee)*over/(1+over)
	}
	return uint8(math.Round(255 * math.Pow(light, 1/displayGamma)))
}

type hdrTables struct {
	pq, hlg [signalLevels]float32
	levels  [1 << 16]uint8 // by the leading bits of a float32, which are as fine near black as near white
}

// level is standardLevel, and 0 for the negative light of a colour that BT.709 cannot show.
func (t *hdrTables) level(light float32) uint8 { return t.levels[math.Float32bits(light)>>16] }

var lightTables = sync.OnceValue(func() *hdrTables {
	t := &hdrTables{}
	for i := range signalLevels {
		// swscale widens 8-bit white by shifting it, so white is a little short of the last level.
		signal := min(1, float64(i)/(255*signalLevels/256))
		t.pq[i], t.hlg[i] = float32(pqLight(signal)), float32(hlgLight(signal))
	}
	for i := range math.Float32bits(math.MaxFloat32) >> 16 {
		t.levels[i] = standardLevel(float64(math.Float32frombits(i<<16 | 1<<15)))
	}
	return t
})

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
	t, m := lightTables(), h.toBT709()
	light := &t.pq
	if h.transfer == C.AVCOL_TRC_ARIB_STD_B67 {
		light = &t.hlg
	}
	for y := range int(from.height) {
		inG, inB, inR := rowOf[uint16](from, 0, y), rowOf[uint16](from, 1, y), rowOf[uint16](from, 2, y)
		outG, outB, outR := rowOf[uint8](to, 0, y), rowOf[uint8](to, 1, y), rowOf[uint8](to, 2, y)
		for x := range inG {
			r, g, b := light[inR[x]%signalLevels], light[inG[x]%signalLevels], light[inB[x]%signalLevels]
			outR[x] = t.level(m[0][0]*r + m[0][1]*g + m[0][2]*b)
			outG[x] = t.level(m[1][0]*r + m[1][1]*g + m[1][2]*b)
			outB[x] = t.level(m[2][0]*r + m[2][1]*g + m[2][2]*b)
		}
	}
}

// toneMapper scales HDR pictures and maps them to the standard range. Its zero value is ready.
type toneMapper struct {
	signal scaler
	mapped canvas
}

// scale returns p in planarRGB, in a frame that is valid until the next call. It maps after scaling, when there are
// usually far fewer pixels.
func (t *toneMapper) scale(p picture, width, height, kernel int) (*C.AVFrame, error) {
	signal, err := t.signal.convert(p, signalRGB(width, height), kernel)
	if err != nil {
		return nil, err
	}
	if err := t.mapped.fit(planarRGB(width, height)); err != nil {
		return nil, err
	}
	p.hdr.toneMap(signal, t.mapped.frame)
	return t.mapped.frame, nil
}

func (t *toneMapper) close() {
	t.signal.close()
	t.mapped.close()
}
