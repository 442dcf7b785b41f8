// Random colours that blend into one another.

package demo

import (
	"math"
	"math/rand/v2"
)

type colour struct{ red, green, blue float64 }

// blend returns the colour that lies a share of the way from c to other.
func (c colour) blend(other colour, share float64) colour {
	return colour{
		c.red + share*(other.red-c.red), c.green + share*(other.green-c.green), c.blue + share*(other.blue-c.blue),
	}
}

const knots = 8 // along a texture's side

// A texture is a square of side 1, which repeats.
type texture [knots][knots]colour

// newTexture has a tint for each quarter, which is lighter or darker at each knot.
func newTexture(r *rand.Rand, least, most float64) (t texture) {
	level := func() float64 { return least + (most-least)*r.Float64() }
	var tints [2][2]colour
	for quarter := range 4 {
		tints[quarter/2][quarter%2] = colour{level(), level(), level()}
	}
	for knot := range knots * knots {
		row, column, grey := knot/knots, knot%knots, level()
		t[row][column] = tints[2*row/knots][2*column/knots].blend(colour{grey, grey, grey}, 0.4)
	}
	return t
}

func (t *texture) at(p point) colour {
	between := func(v float64) (before, after int, share float64) {
		whole := math.Floor(v * knots)
		before = (int(whole)%knots + knots) % knots
		return before, (before + 1) % knots, v*knots - whole
	}
	left, right, across := between(p.x)
	top, bottom, down := between(p.y)
	return t[top][left].blend(t[top][right], across).blend(t[bottom][left].blend(t[bottom][right], across), down)
}
