// Cropping. τ is the box (x, y, h, w), in fractions of the frame.

package augment

import (
	"fmt"
	"math"
	"math/rand/v2"

	"cate/internal/config"
)

func init() { register(10, crop) }

// A Box is a region in fractions of the displayed frame. X and Y are its left and top edges.
type Box struct{ X, Y, H, W float64 }

const (
	widestAspect = 4.0 / 3
	cropAttempts = 10
	testSide     = 0.875
)

func crop(s config.Settings) (operation, error) {
	if a := s.CropArea; len(a) != 2 || !(0 < a[0] && a[0] <= a[1] && a[1] <= 1) {
		return operation{}, fmt.Errorf("crop-area is %v: it needs LO,HI with 0 < LO ≤ HI ≤ 1", a)
	}
	return operation{
		name: "crop", width: 4,
		draw: func(r *rand.Rand, v *View, tau []float32) {
			h, w := drawSides(r, s, v.Source)
			copy(tau, []float32{float32(uniform(r, 0, 1-w)), float32(uniform(r, 0, 1-h)), float32(h), float32(w)})
		},
		cut: func(v *View, tau []float32) {
			v.Box = Box{float64(tau[0]), float64(tau[1]), float64(tau[2]), float64(tau[3])}
		},
		describe:  amounts("x", "y", "h", "w"),
		encodings: []Encoding{{Name: "crop", Token: linear("crop")}},
	}, nil
}

// drawSides draws an area and an aspect. A box that overflows the frame is trimmed when aspects are the frame's own.
// When they are in pixels it is drawn again, and at last shrunk, so that a wide frame is never squeezed.
func drawSides(r *rand.Rand, s config.Settings, source Source) (h, w float64) {
	for range cropAttempts {
		area := uniform(r, s.CropArea[0], s.CropArea[1])
		aspect := math.Pow(widestAspect, uniform(r, -1, 1))
		if s.Aspect == config.AspectPixels {
			aspect *= float64(source.Height) / float64(source.Width)
		}
		h, w = math.Sqrt(area/aspect), math.Sqrt(area*aspect)
		if max(h, w) <= 1 || s.Aspect == config.AspectFrame {
			return min(h, 1), min(w, 1)
		}
	}
	return h / max(h, w), w / max(h, w)
}

// SmallestCrop is the least share of the frame's short side that a side of a drawn crop covers.
func SmallestCrop(s config.Settings) float64 { return math.Sqrt(s.CropArea[0] / widestAspect) }

// TestBox is the region of a frame that a window shows: in the frame's own shape, or else the paper's central square.
func TestBox(aspect config.Aspect, width, height int) Box {
	h, w := testSide, testSide
	if aspect == config.AspectPixels {
		side := testSide * float64(min(width, height))
		h, w = side/float64(height), side/float64(width)
	}
	return Box{(1 - w) / 2, (1 - h) / 2, h, w}
}
