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
	"cate/internal/video"
	"cate/internal/work"
)

const (
	side   = 48
	frames = 40
	fps    = 20
	dots   = 7 // that follow a scene's action
	strays = 3 // that each follow any action
)

// action says how fast a scene moves, at a speed of 1.
type action struct {
	name       string
	right, low float64 // sides of the picture, per frame
	turn       float64 // radians per frame, clockwise
	zoom       float64 // doublings per frame
}

// actions are in pairs of opposites.
var actions = []action{
	{name: "left", right: -0.025}, {name: "right", right: 0.025},
	{name: "up", low: -0.025}, {name: "down", low: 0.025},
	{name: "anticlockwise", turn: -0.08}, {name: "clockwise", turn: 0.08},
	{name: "inwards", zoom: -0.1}, {name: "outwards", zoom: 0.1},
}

// Write makes perClass videos of each class under dir/train, and as many under dir/val. They are the same every time.
func Write(ctx context.Context, dir string, perClass int, progress func(done, total int)) error {
	return work.Each(ctx, 2*perClass*len(actions), progress, func(i int) error {
		class := i % len(actions)
		split := []string{"train", "val"}[i/len(actions)/perClass]
		path := filepath.Join(dir, split, actions[class].name, fmt.Sprintf("%04d.mp4", i))
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return err
		}
		w, err := video.Create(path, video.WriteOptions{Width: side, Height: side, FPS: fps})
		if err != nil {
			return err
		}
		s := newScene(augment.Rand(0, "demo", i), class)
		for frame := range frames {
			if err := w.Write(s.picture(frame)); err != nil {
				return errors.Join(err, w.Close())
			}
		}
		return w.Close()
	})
}

// scene is some dots, most of which follow one action.
type scene struct {
	speed    float64
	dots     [dots + strays]dot
	ink      colour
	backdrop [4]colour // at the corners
}

type dot struct {
	action
	start [2]float64 // in [0, 1)²: across and down, or round and outwards
}

type colour [3]float64

func newColour(r *rand.Rand, least, most float64) (c colour) {
	for i := range c {
		c[i] = least + (most-least)*r.Float64()
	}
	return c
}

// blend returns the colour that lies a share of the way from c to other.
func (c colour) blend(other colour, share float64) colour {
	for i := range c {
		c[i] += share * (other[i] - c[i])
	}
	return c
}

func newScene(r *rand.Rand, class int) scene {
	s := scene{speed: 0.6 + 0.8*r.Float64(), ink: newColour(r, 150, 255)}
	for i := range s.backdrop {
		s.backdrop[i] = newColour(r, 0, 120)
	}
	for i := range s.dots {
		s.dots[i] = dot{actions[class], [2]float64{r.Float64(), r.Float64()}}
		if i >= dots { // XOR leaves every action as likely, and gives opposite classes opposite strays
			s.dots[i].action = actions[class^r.IntN(len(actions))]
		}
	}
	return s
}

// place gives a dot's position, and its brightness, which fades where it leaves one edge to come back at another.
func (d dot) place(t float64) (x, y, brightness float64) {
	wrap := func(v float64) float64 { return v - math.Floor(v) }
	fade := func(v float64) float64 { return min(1, 10*v, 10*(1-v)) }
	if d.turn == 0 && d.zoom == 0 {
		x, y = wrap(d.start[0]+d.right*t), wrap(d.start[1]+d.low*t)
		return x, y, fade(x) * fade(y)
	}
	const doublings = 2.5 // from the least radius to the greatest
	out := wrap(d.start[1] + d.zoom*t/doublings)
	sin, cos := math.Sincos(2*math.Pi*d.start[0] + d.turn*t)
	radius := 0.6 * math.Exp2(doublings*(out-1))
	return 0.5 + radius*cos, 0.5 + radius*sin, fade(out)
}

func (s scene) picture(frame int) []byte {
	const radius = 3.5 // pixels
	light := make([]float64, side*side)
	for _, d := range s.dots {
		x, y, brightness := d.place(s.speed * float64(frame))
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
