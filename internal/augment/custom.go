// Operations from outside this package, written in plain Go.

package augment

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"cate/internal/config"
)

// An Augmentation is an operation that New adds to the built-in ones. Custom is one.
type Augmentation interface {
	build(config.Settings) (operation, error)
}

// Custom is an augmentation that edits a clip's bytes, after cropping and before colour jitter. When its name is
// among the settings' encodings, the head is told τj − τi through a linear layer.
//
// Draw and Apply are called from many goroutines. A run repeats exactly if they use nothing but their arguments.
type Custom struct {
	Name  string
	Width int                               // numbers in τ; keep them of the order of 1
	Draw  func(r *rand.Rand, tau []float32) // fills τ, which starts as zeros
	Apply func(c Clip, tau []float32)       // changes c.Pixels in place
}

const widestCustom = 1 << 20

func (c Custom) build(config.Settings) (operation, error) {
	if c.Name == "" || c.Width < 1 || c.Draw == nil || c.Apply == nil {
		return operation{}, fmt.Errorf("augmentation %q needs a name, a width of 1 or more, Draw and Apply", c.Name)
	}
	if c.Width > widestCustom {
		const format = "augmentation %q has a width of %d, and the limit is %d"
		return operation{}, fmt.Errorf(format, c.Name, c.Width, widestCustom)
	}
	return operation{
		name: c.Name, width: c.Width,
		draw: func(r *rand.Rand, _ *View, tau []float32) { c.Draw(r, tau) },
		edit: c.Apply,
		// The prefix keeps the layer apart from the head's own, whatever its name.
		encodings: []Encoding{{Name: c.Name, Token: linear("custom." + c.Name)}},
	}, nil
}

// ErrCustom is the cause of an error in a guarded augmentation.
var ErrCustom = errors.New("augmentation failed")

// Guarded passes a panic, or a τ that is not finite, to fail. Draw and Apply run on the loader's goroutines, where
// their author could not catch either.
func (c Custom) Guarded(fail func(error)) Custom {
	draw, apply := c.Draw, c.Apply
	if draw == nil || apply == nil {
		return c // New refuses an incomplete augmentation
	}
	fault := func(tau []float32, cause any) {
		fail(fmt.Errorf("%w: %q: %v", ErrCustom, c.Name, cause))
		clear(tau)
	}
	rescue := func(tau []float32) {
		if cause := recover(); cause != nil {
			fault(tau, cause)
		}
	}
	c.Draw = func(r *rand.Rand, tau []float32) {
		defer rescue(tau)
		draw(r, tau)
		if slices.ContainsFunc(tau, func(x float32) bool { return !(math.Abs(float64(x)) <= math.MaxFloat32) }) {
			fault(tau, fmt.Sprint("it drew ", tau))
		}
	}
	c.Apply = func(clip Clip, tau []float32) {
		defer rescue(tau)
		apply(clip, tau)
	}
	return c
}
