// The encoder's architectures. Each is one file that registers itself, under the name that settings and model files
// give it.

package model

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"cate/internal/config"
	"cate/internal/registry"
)

// Architecture is a network that the encoder can be. Its weights, its cost and its ONNX graph all follow from Maps.
type Architecture struct {
	Name string

	// Maps takes normalised clips, with three channels of the type s.DType, and gives the output of each stage. It
	// must treat all clips alike, and mix them only through batch norm.
	Maps func(s Scope, e config.Encoder, clips Map) []Map

	// Features is the number of channels in the last map, or in the last of each stream together.
	Features func(e config.Encoder) int

	// Float32 keeps the clips in that type, for a network that starts with small differences between pixels.
	Float32 bool

	// Details are those that the settings may give. Maps and Features get them all, and within their limits.
	Details map[string]Detail

	// Pace is set for a network whose weights are usually published ones. It is fine-tuned briefly and with AdamW, at
	// this share of the rate of the new layers on top of it.
	Pace float64
}

// A Detail is a number that only some architectures have.
type Detail struct {
	Usual, Least, Most float64
	Fractional         bool
}

// completed gives e with every detail.
func (a Architecture) completed(e config.Encoder) config.Encoder {
	given := e.Details
	e.Details = config.Details{}
	for name, d := range a.Details {
		e.Details[name] = d.Usual
	}
	maps.Copy(e.Details, given)
	return e
}

func (a Architecture) check(details config.Details) error {
	for _, name := range slices.Sorted(maps.Keys(details)) {
		switch d, v := a.Details[name], details[name]; {
		case d == Detail{}:
			known := slices.Sorted(maps.Keys(a.Details))
			return fmt.Errorf("the architecture %s has no detail %q: it has %q", a.Name, name, known)
		case !(d.Least <= v && v <= d.Most):
			return fmt.Errorf("the detail %s must be from %v to %v, not %v", name, d.Least, d.Most, v)
		case !d.Fractional && v != math.Trunc(v):
			return fmt.Errorf("the detail %s must be a whole number, not %v", name, v)
		}
	}
	return nil
}

var architectures = registry.New[Architecture]("architecture")

// Register adds an architecture. Call it from an init function: it panics if the name is taken or a field is missing.
func Register(a Architecture) {
	if a.Name == "" || a.Maps == nil || a.Features == nil {
		panic(fmt.Sprintf("the architecture %q needs a Name, Maps and Features", a.Name))
	}
	architectures.Add(a.Name, a)
}

// Architectures lists the registered names, in order.
func Architectures() []string { return architectures.Names() }

// ArchitectureOf returns the architecture that e names, or an error that lists those that exist. It also checks
// e's details.
func ArchitectureOf(e config.Encoder) (Architecture, error) {
	a, err := architectures.Find(cmp.Or(e.Architecture, config.ResNet))
	if err != nil {
		return a, err
	}
	return a, a.check(e.Details)
}

// IsResNet reports whether e is the paper's network, which it is if it names no architecture.
func IsResNet(e config.Encoder) bool { return e.Architecture == config.ResNet || e.Architecture == "" }
