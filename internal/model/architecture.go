// The encoder's architectures. Each is one file that registers itself, under the name that settings and model files
// give it.

package model

import (
	"cmp"
	"fmt"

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

// ArchitectureOf returns the architecture that e names, or an error that lists those that exist.
func ArchitectureOf(e config.Encoder) (Architecture, error) {
	return architectures.Find(cmp.Or(e.Architecture, config.ResNet))
}

// IsResNet reports whether e is the paper's network, which it is if it names no architecture.
func IsResNet(e config.Encoder) bool { return e.Architecture == config.ResNet || e.Architecture == "" }
