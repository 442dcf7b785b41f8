// Augmentations of the caller's own. They run on the loader's goroutines, where the caller could not catch a panic.

package cate

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"cate/internal/augment"
)

// Augmentation is a transformation of one's own, applied after cropping and before colour jitter. When Name is in
// Settings.Encode, the head is told how two views' τ differ; otherwise the encoder learns to ignore it.
//
// Both functions are called from many goroutines. A run repeats exactly if they use nothing but their arguments.
// If one panics, or τ is not finite, [Pretrain] stops with an error.
type Augmentation struct {
	Name  string
	Width int                               // numbers in τ; keep them of the order of 1
	Draw  func(r *rand.Rand, tau []float32) // fills a view's τ, which starts as zeros
	Apply func(c Clip, tau []float32)       // changes c.Pixels in place
}

// Clip is a view that an [Augmentation] edits.
type Clip struct {
	Frames, Size int
	Pixels       []byte // RGB [Frames, Size, Size, 3]
}

var errAugmentation = errors.New("augmentation failed")

// guarded is the augmentation as the pipeline takes it, with its faults passed to fail.
func (a Augmentation) guarded(fail context.CancelCauseFunc) augment.Custom {
	c := augment.Custom{Name: a.Name, Width: a.Width}
	if a.Draw == nil || a.Apply == nil {
		return c // which the pipeline refuses
	}
	fault := func(tau []float32, cause any) {
		fail(fmt.Errorf("%w: %q: %v", errAugmentation, a.Name, cause))
		clear(tau)
	}
	rescue := func(tau []float32) {
		if cause := recover(); cause != nil {
			fault(tau, cause)
		}
	}
	c.Draw = func(r *rand.Rand, tau []float32) {
		defer rescue(tau)
		a.Draw(r, tau)
		if slices.ContainsFunc(tau, func(x float32) bool { return !(math.Abs(float64(x)) <= math.MaxFloat32) }) {
			fault(tau, fmt.Sprint("it drew ", tau))
		}
	}
	c.Apply = func(clip augment.Clip, tau []float32) {
		defer rescue(tau)
		a.Apply(Clip(clip), tau)
	}
	return c
}
