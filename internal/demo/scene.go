// One video: all that varies besides its action, and its pictures.

package demo

import (
	"math"
	"math/rand/v2"
)

// How hard the set is. Lengths are shares of the picture's side, and times are shares of the video.
const (
	labelledEach = 3 // training videos of each class that have a label

	leastRadius, mostRadius = 0.12, 0.18 // of the thing that acts
	leastReach, mostReach   = 0.3, 0.45  // of its path
	mostOffset              = 0.15       // of the path from the picture's middle
	mostRest                = 0.15       // before the action, and after it
	mostPause               = 0.1        // between its phases
	leastPhase              = 0.35       // share of the action's time that the quicker phase has

	strays      = 3    // smaller things that wander
	strayRadius = 0.08 // of each
	strayReach  = 0.15
	mostShake   = 0.015 // of the camera
)

type scene struct {
	action
	phases        [2]span
	middle        point
	radius, reach float64
	skin          texture

	backdrop texture
	shake    wobble
	strays   [strays]stray
}

type point struct{ x, y float64 }

type span struct{ from, to float64 }

// progress starts and ends slowly.
func (s span) progress(t float64) float64 {
	u := min(max((t-s.from)/(s.to-s.from), 0), 1)
	return u * u * (3 - 2*u)
}

// A wobble swings across and down, each at a rate of its own.
type wobble struct{ reach, rate, phase point }

func newWobble(r *rand.Rand, mostReach, mostCycles float64) wobble {
	upTo := func(most float64) point { return point{most * r.Float64(), most * r.Float64()} }
	return wobble{upTo(mostReach), upTo(2 * math.Pi * mostCycles), upTo(2 * math.Pi)}
}

func (w wobble) at(t float64) point {
	return point{w.reach.x * math.Sin(w.rate.x*t+w.phase.x), w.reach.y * math.Sin(w.rate.y*t+w.phase.y)}
}

type stray struct {
	home point
	wobble
	skin texture
}

func newScene(r *rand.Rand, a action) *scene {
	between := func(least, most float64) float64 { return least + (most-least)*r.Float64() }
	start, end, pause := between(0, mostRest), 1-between(0, mostRest), between(0, mostPause)
	turn := start + (end-start-pause)*between(leastPhase, 1-leastPhase)
	s := &scene{
		action: a, phases: [2]span{{start, turn}, {turn + pause, end}},
		middle: point{0.5 + between(-mostOffset, mostOffset), 0.5 + between(-mostOffset, mostOffset)},
		radius: between(leastRadius, mostRadius), reach: between(leastReach, mostReach),
		skin: newTexture(r, 110, 255), backdrop: newTexture(r, 0, 130), shake: newWobble(r, mostShake, 5),
	}
	for i := range s.strays {
		s.strays[i] = stray{point{r.Float64(), r.Float64()}, newWobble(r, strayReach, 1.5), newTexture(r, 110, 255)}
	}
	return s
}

// A disc is a thing as it is at one time.
type disc struct {
	middle           point
	radius, sin, cos float64
	skin             *texture
}

// discs are in the order in which they are drawn.
func (s *scene) discs(t float64) (all []disc) {
	for i := range s.strays {
		stray := &s.strays[i]
		swing := stray.at(t)
		all = append(all, disc{point{stray.home.x + swing.x, stray.home.y + swing.y}, strayRadius, 0, 1, &stray.skin})
	}
	p := s.pose(s.phases[0].progress(t), s.phases[1].progress(t))
	middle := point{s.middle.x + s.reach*p.right, s.middle.y + s.reach*p.down}
	sin, cos := math.Sincos(p.turn)
	return append(all, disc{middle, s.radius * math.Exp2(p.zoom), sin, cos, &s.skin})
}

// draw paints the disc over a picture that the camera's shake has shifted.
func (d disc) draw(picture []colour, shake point) {
	x, y, radius := (d.middle.x-shake.x)*side, (d.middle.y-shake.y)*side, d.radius*side // in pixels
	for row := max(int(y-radius), 0); row < min(int(y+radius)+1, side); row++ {
		for column := max(int(x-radius), 0); column < min(int(x+radius)+1, side); column++ {
			dx, dy := float64(column)+0.5-x, float64(row)+0.5-y
			if cover := min(radius-math.Hypot(dx, dy), 1); cover > 0 {
				// The disc shows half of its texture's side.
				onSkin := point{(dx*d.cos + dy*d.sin) / (4 * radius), (dy*d.cos - dx*d.sin) / (4 * radius)}
				picture[row*side+column] = picture[row*side+column].blend(d.skin.at(onSkin), cover)
			}
		}
	}
}

// picture is RGB [side, side, 3] at a time from 0 to 1.
func (s *scene) picture(t float64) []byte {
	picture, shake := make([]colour, side*side), s.shake.at(t)
	for i := range picture {
		picture[i] = s.backdrop.at(point{float64(i%side)/side + shake.x, float64(i/side)/side + shake.y})
	}
	for _, d := range s.discs(t) {
		d.draw(picture, shake)
	}
	rgb := make([]byte, 0, 3*len(picture))
	for _, c := range picture {
		rgb = append(rgb, byte(c.red), byte(c.green), byte(c.blue))
	}
	return rgb
}
