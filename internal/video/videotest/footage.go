// Footage that differs from one recording to the next as a camera's does.

package videotest

import (
	"math"
	"math/rand/v2"
	"testing"

	"cate/internal/video"
)

const footageSide = 48

// A Recording is a disc that wanders in front of a backdrop.
type Recording struct {
	Scene int // chooses the backdrop; the first 27 are all of different colours
	Take  int // chooses the disc's path
}

// Cut writes some of the recording's frames as a video.
func (r Recording) Cut(t testing.TB, path string, first, frames int) {
	t.Helper()
	random := rand.New(rand.NewPCG(uint64(r.Take), 0))
	var rates, phases [4]float64
	for i := range rates {
		rates[i], phases[i] = 0.08+0.25*random.Float64(), 2*math.Pi*random.Float64()
	}
	wave := func(i, frame int) float64 { return footageSide / 5 * math.Sin(rates[i]*float64(frame)+phases[i]) }
	// Scenes lie on a grid of three steps each in brightness, redness and blueness.
	light, red, blue := 60+r.Scene/9%3*65, (r.Scene%3-1)*36, (r.Scene/3%3-1)*36
	o := video.WriteOptions{Width: footageSide, Height: footageSide, FPS: 20}
	Write(t, path, o, frames, func(frame int, rgb []byte) {
		frame += first
		x0, y0 := footageSide/2+wave(0, frame)+wave(1, frame), footageSide/2+wave(2, frame)+wave(3, frame)
		for i := range footageSide * footageSide {
			x, y := i%footageSide, i/footageSide
			grey := light + (x-footageSide/2)/2
			pixel := []byte{byte(grey + red), byte(grey - (red+blue)/2), byte(grey + blue)}
			if math.Hypot(float64(x)-x0, float64(y)-y0) < 5 {
				pixel = []byte{255, 255, 255}
			}
			copy(rgb[3*i:], pixel)
		}
	})
}

// SwipeFrames is the length of one swipe.
const SwipeFrames = 24

// Swipes films a bar that crosses the picture once for each of the ways, 0 to the right and 1 to the left.
func Swipes(t testing.TB, r *rand.Rand, path string, ways ...int) {
	const side = 32
	top, shade := r.IntN(4), byte(180+r.IntN(70))
	o := video.WriteOptions{Width: side, Height: side, FPS: 12}
	Write(t, path, o, SwipeFrames*len(ways), func(frame int, rgb []byte) {
		left := 2 + frame%SwipeFrames
		if ways[frame/SwipeFrames] == 1 {
			left = side - 5 - left
		}
		for i := range rgb {
			if x, y := i/3%side, i/3/side; x >= left && x < left+5 && y >= top+4 && y < top+24 {
				rgb[i] = shade
			}
		}
	})
}
