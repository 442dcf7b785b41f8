// A published network that an encoder holds frozen.

package config

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Adapter names the encoder that learns from a backbone's patches, and not from pixels.
const Adapter = "adapter"

// backboneName is the one setting that has no flag: it follows from the model that a run starts from.
const backboneName = "backbone"

// Backbone is a network whose weights never change. It sees the clip at its full size. The fields that an Encoder has
// too mean the same.
type Backbone struct {
	Source       string    `yaml:"source,omitempty"` // its name, for people
	Architecture string    `yaml:"architecture"`
	Width        int       `yaml:"width"`
	Blocks       []int     `yaml:"blocks"`
	Temporal     bool      `yaml:"temporal"`
	Mean         []float64 `yaml:"mean"`
	Std          []float64 `yaml:"std"`
	Details      Details   `yaml:"details,omitempty"`
	Motion       float64   `yaml:"motion,omitempty"`

	Frames  int `yaml:"frames"`             // that it takes at once: 1 for an image network
	OwnSize int `yaml:"own-size,omitempty"` // that the clip is shrunk to for the encoder's own layers; 0 in an adapter
}

// BackboneOf describes the encoder of a model that has no backbone itself.
func BackboneOf(s Settings, source string) *Backbone {
	s = s.Clone()
	return &Backbone{
		Source: source, Architecture: s.Architecture, Width: s.Width, Blocks: s.Blocks, Temporal: s.Temporal,
		Mean: s.Mean, Std: s.Std, Details: s.Details, Motion: s.Motion, Frames: s.Frames,
	}
}

// Encoder is the backbone as an encoder of its own.
func (b Backbone) Encoder() Encoder {
	return Encoder{
		Architecture: b.Architecture, Width: b.Width, Blocks: b.Blocks, Temporal: b.Temporal,
		Mean: b.Mean, Std: b.Std, Details: b.Details, Motion: b.Motion,
	}
}

// Adapts reports whether the encoder's own layers take its backbone's patches.
func (e Encoder) Adapts() bool { return e.Architecture == Adapter }

// StartStep is what the starts of clips are multiples of. An adapter's clips then share frames, each of which its
// backbone need see only once.
func (s Settings) StartStep() int {
	if s.Adapts() {
		return s.Stride
	}
	return 1
}

func (b *Backbone) clone() *Backbone {
	if b == nil {
		return nil
	}
	c := *b
	c.Blocks, c.Mean, c.Std = slices.Clone(b.Blocks), slices.Clone(b.Mean), slices.Clone(b.Std)
	c.Details = maps.Clone(b.Details)
	return &c
}

// String is one line of YAML.
func (b *Backbone) String() string {
	if b == nil {
		return "none"
	}
	var n yaml.Node
	_ = n.Encode(b) // plain values always encode
	return oneLine(&n)
}

func oneLine(n *yaml.Node) string {
	flow := *n
	flow.Style = yaml.FlowStyle
	text, _ := yaml.Marshal(&flow)
	return strings.TrimSpace(string(text))
}

func parseBackbone(to **Backbone, text string) error {
	if strings.EqualFold(text, "none") {
		return nil
	}
	decoder := yaml.NewDecoder(strings.NewReader(text))
	decoder.KnownFields(true)
	return decoder.Decode(to)
}

func (s Settings) checkBackbone() error {
	b := s.Backbone
	switch {
	case b == nil && s.Adapts():
		return errors.New("an adapter needs a backbone: `cate pretrain --init MODEL` trains one on a published model")
	case b == nil:
		return nil
	case b.Architecture == Adapter:
		return errors.New("an adapter cannot be a backbone")
	case s.Adapts() && s.Motion > 0:
		return errors.New("an adapter takes no pixels, so its motion must be 0")
	}
	own := Small()
	own.Encoder, own.Frames, own.Size = b.Encoder(), b.Frames, s.Size
	if err := own.Check(); err != nil {
		return fmt.Errorf("in the backbone, %w", err)
	}
	if s.Adapts() && s.Frames%b.Frames != 0 {
		return fmt.Errorf("frames (%d) must be a multiple of the %d that the backbone takes", s.Frames, b.Frames)
	}
	if err := within(8, 2048, b.OwnSize); err != nil && !s.Adapts() {
		return fmt.Errorf("the backbone's own-size %w", err)
	}
	return nil
}
