// The classes: what the thing in a video does.

package demo

import "math"

// A pose is where a thing is, from the middle of its path.
type pose struct {
	right, down float64 // as shares of the path's reach, from −½ to ½
	turn        float64 // radians, clockwise
	zoom        float64 // doublings
}

// An action gives the pose once each of its two phases has come so far, from 0 to 1.
type action struct {
	name string
	pose func(first, second float64) pose
}

// actions are in pairs of opposites. The first and the third differ by the order of their phases alone.
var actions = []action{
	{"right-then-up", rightThenUp}, {"down-then-left", backwards(rightThenUp)},
	{"up-then-right", upThenRight}, {"left-then-down", backwards(upThenRight)},
	{"clockwise", circle}, {"anticlockwise", backwards(circle)},
	{"grow-then-spin", growThenSpin}, {"spin-then-shrink", backwards(growThenSpin)},
}

func rightThenUp(first, second float64) pose { return pose{right: first - 0.5, down: 0.5 - second} }

func upThenRight(first, second float64) pose { return rightThenUp(second, first) }

// circle goes from the top to the bottom, and on to the top again.
func circle(first, second float64) pose {
	sin, cos := math.Sincos(math.Pi * (first + second))
	return pose{right: sin / 2, down: -cos / 2}
}

func growThenSpin(first, second float64) pose { return pose{zoom: first - 0.5, turn: math.Pi * second} }

func backwards(forwards func(first, second float64) pose) func(first, second float64) pose {
	return func(first, second float64) pose { return forwards(1-second, 1-first) }
}
