// Package demo makes a set of videos whose actions differ by direction alone. Each class is another played
// backwards, so no single frame tells left from right or opening from closing. Each video has its own colours and
// backdrop, which tell it from the others at a glance and say nothing of its action.
package demo

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"

	"cate/internal/augment"
	"cate/internal/dataset"
	"cate/internal/video"
)

const (
	side   = 48
	frames = 40
	fps    = 20
	dots   = 7 // in a scene
)

// action says how fast a scene moves, at a speed of 1.
type action struct {
	name       string
	right, low float64 // sides of the picture, per frame
	turn       float64 // radians per frame, clockwise
	zoom       float64 // doublings per frame
}

var actions = []action{
	{name: "left", right: -0.025}, {name: "right", right: 0.025},
	{name: "up", low: -0.025}, {name: "down", low: 0.025},
	{name: "anticlockwise", turn: -0.08}, {name: "clockwise", turn: 0.08},
	{name: "inwards", zoom: -0.1}, {name: "outwards", zoom: 0.1},
}

// Write makes the videos under dir/train and dir/val, so many for each class in each. They are the same every time.
func Write(ctx context.Context, dir string, perClass int, progress func(done, total int)) error {
	return dataset.Each(ctx, 2*perClass*len(actions), progress, func(i int) error {
		a, split := actions[i%len(actions)], []string{"train", "val"}[i/len(actions)/perClass]
		path := filepath.Join(dir, split, a.name, fmt.Sprintf("%04d.mp4", i))
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return err
		}
		w, err := video.Create(path, video.WriteOptions{Width: side, Height: side, FPS: fps})
		if err != nil {
			return err
		}
		s := newScene(augment.Rand(0, "demo", i), a)
		for frame := 0; frame < frames && err == nil; frame++ {
			err = w.Write(s.picture(frame))
		}
		return errors.Join(err, w.Close())
	})
}

// scene is some dots that all follow one action.
type scene struct {
	action
	speed float64
	dots  [dots][2]float64 // where each starts, in [0, 1)²: across and down, or round and outwards

	ink      colour
	backdrop [4]colour // at the corners
}

type colour [3]float64

func newColour(r *rand.Rand, least, most float64) (c colour) {
	for i := range c {
		c[i] = least + (most-least)*r.Float64()
	}
	return c
}

// blend goes a share of the way to another colour.
func (c colour) blend(other colour, share float64) colour {
	for i := range c {
		c[i] += share * (other[i] - c[i])
	}
	return c
}

func newScene(r *rand.Rand, a action) scene {
	s := scene{action: a, speed: 0.6 + 0.8*r.Float64(), ink: newColour(r, 150, 255)}
	for i := range s.backdrop {
		s.backdrop[i] = newColour(r, 0, 120)
	}
	for i := range s.dots {
		s.dots[i] = [2]float64{r.Float64(), r.Float64()}
	}
	return s
}

// place gives a dot's position, and its brightness, which fades where it leaves one edge to come back at another.
func (s scene) place(dot [2]float64, frame int) (x, y, brightness float64) {
	t := s.speed * float64(frame)
	wrap := func(v float64) float64 { return v - math.Floor(v) }
	fade := func(v float64) float64 { return min(1, 10*v, 10*(1-v)) }
	if s.turn == 0 && s.zoom == 0 {
		x, y = wrap(dot[0]+s.right*t), wrap(dot[1]+s.low*t)
		return x, y, fade(x) * fade(y)
	}
	const doublings = 2.5 // from the least radius to the greatest
	out := wrap(dot[1] + s.zoom*t/doublings)
	sin, cos := math.Sincos(2*math.Pi*dot[0] + s.turn*t)
	radius := 0.6 * math.Exp2(doublings*(out-1))
	return 0.5 + radius*cos, 0.5 + radius*sin, fade(out)
}

func (s scene) picture(frame int) []byte {
	const radius = 3.5 // pixels
	light := make([]float64, side*side)
	for _, dot := range s.dots {
		x, y, brightness := s.place(dot, frame)
		for i := range light {
			if dx, dy := float64(i%side)+0.5-x*side, float64(i/side)+0.5-y*side; dx*dx+dy*dy < radius*radius {
				light[i] = max(light[i], brightness*min(1, radius-math.Hypot(dx, dy)))
			}
		}
	}
	rgb := make([]byte, 0, 3*len(light))
	for i, lit := range light {
		across, down := float64(i%side)/side, float64(i/side)/side
		top, bottom := s.backdrop[0].blend(s.backdrop[1], across), s.backdrop[2].blend(s.backdrop[3], across)
		c := top.blend(bottom, down).blend(s.ink, lit)
		rgb = append(rgb, byte(c[0]), byte(c[1]), byte(c[2]))
	}
	return rgb
}
