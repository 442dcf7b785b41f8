// Operations from outside this package, written in plain Go.

package augment

import (
	"fmt"
	"math/rand/v2"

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

func (c Custom) build(config.Settings) (operation, error) {
	if c.Name == "" || c.Width < 1 || c.Draw == nil || c.Apply == nil {
		return operation{}, fmt.Errorf("augmentation %q needs a name, a width of 1 or more, Draw and Apply", c.Name)
	}
	return operation{
		name: c.Name, width: c.Width,
		draw: func(r *rand.Rand, _ *View, tau []float32) { c.Draw(r, tau) },
		edit: c.Apply,
		// The prefix keeps the layer apart from the head's own, whatever its name.
		encodings: []Encoding{{Name: c.Name, Token: linear("custom." + c.Name)}},
	}, nil
}
