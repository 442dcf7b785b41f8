// Putting a backbone into a model, and taking it out.

package model

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"cate/internal/config"
	"cate/internal/engine"
	"cate/internal/tensor"
)

// IsBackbone tells a backbone's weights, which are never learnt, from the encoder's own.
func IsBackbone(name string) bool { return strings.HasPrefix(name, BackbonePart+".") }

// ownEncoder gives the encoder's weights, less any backbone's.
func (f *File) ownEncoder() tensor.Named {
	own := Part("encoder", f.Weights)
	maps.DeleteFunc(own, func(name string, _ tensor.Tensor) bool { return IsBackbone(name) })
	return own
}

// A Backbone is a network that other encoders can hold frozen.
type Backbone struct {
	config.Backbone
	Size    int          // of its own clips
	Weights tensor.Named // under BackbonePart
	Facts   Facts        // of what it was trained on, if cate trained it
}

// AsBackbone takes a model's whole encoder for a backbone.
func (f *File) AsBackbone(source string) (*Backbone, error) {
	if f.Settings.Backbone != nil {
		return nil, errors.New("a model that has a backbone cannot be one")
	}
	streams, err := Streams(f.Settings)
	if err != nil {
		return nil, err
	} else if len(streams) > 1 {
		return nil, fmt.Errorf("a backbone has one stream, and %s has %d", source, len(streams))
	}
	return &Backbone{
		Backbone: *config.BackboneOf(f.Settings, source), Size: f.Settings.Size,
		Weights: engine.Prefixed(BackbonePart+".", engine.Under("encoder.", f.Weights)),
		Facts:   Facts{Seen: f.Seen, Taught: f.Taught},
	}, nil
}

// Join gives the model with a backbone beside its own streams, and no classifier. Its clips have this size, and are
// shrunk for its own streams to the size that those know.
func (f *File) Join(b *Backbone, size int) *File {
	s := b.Beside(f.Settings, size)
	facts := Facts{Step: f.Step, Origin: f.Origin, Seen: f.Seen, Taught: f.Taught}
	return &File{s, engine.Merge(Part("encoder", f.Weights), Part("head", f.Weights), b.Weights), facts}
}

// Beside gives the settings that Join does.
func (b *Backbone) Beside(s config.Settings, size int) config.Settings {
	s.Backbone = &b.Backbone
	s = s.Clone()
	s.Backbone.OwnSize, s.Size = s.Size, size
	return s
}

// Split undoes Join. The backbone is nil, and the model the same, unless it has one beside its own streams.
func (f *File) Split() (*File, *Backbone) {
	if f.Settings.Backbone == nil || f.Settings.Adapts() {
		return f, nil
	}
	s := f.Settings.Clone()
	b := &Backbone{Backbone: *s.Backbone, Size: s.Size, Weights: Part(BackbonePart, f.Weights)}
	s.Size, s.Backbone, b.OwnSize = b.OwnSize, nil, 0
	weights := engine.Merge(f.ownEncoder(), Part("head", f.Weights))
	return &File{s, weights, Facts{Step: f.Step, Origin: f.Origin, Seen: f.Seen, Taught: f.Taught}}, b
}

// IsPublished reports whether the weights are a publisher's, and cate has not trained them.
func (f *File) IsPublished() bool { return f.Step == 0 && PaceOf(f.Settings) > 0 }

// Sizes are those that the backbone may be shown frames at, from the largest, which is its own up to 224 pixels. None
// is below least, which is what any streams beside it need, since they take the same clip.
func (b *Backbone) Sizes(least int) []int {
	sizes := []int{224, 160, 128, 98}
	for i, size := range sizes {
		sizes[i] = max(min(size, b.Size), least)
	}
	return slices.Compact(sizes)
}

// Work is the multiply-adds for the frames that the backbone takes at once.
func (b *Backbone) Work(size int) (float64, error) {
	cost, err := CostOf(config.Settings{Clip: config.Clip{Frames: b.Frames, Size: size}, Encoder: b.Encoder()})
	return float64(cost.MACs), err
}

// SizeWithin is the largest of its Sizes whose Work is within a CPU's budget, or else the last. A GPU has 100 times
// that budget.
func (b *Backbone) SizeWithin(least int, budget float64, gpu bool) (size int, err error) {
	if gpu {
		budget *= 100
	}
	for _, size = range b.Sizes(least) {
		if work, err := b.Work(size); err != nil || work <= budget {
			return size, err
		}
	}
	return size, nil
}
