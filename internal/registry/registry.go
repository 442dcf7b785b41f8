// Package registry holds things that add themselves by name, each from the init function of its own file.
package registry

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Registry is the things of one kind. It must not change once the program has started.
type Registry[T any] struct {
	kind   string
	things map[string]T
}

// New makes a registry whose errors speak of a kind, such as "optimiser".
func New[T any](kind string) Registry[T] { return Registry[T]{kind, map[string]T{}} }

// Add panics if the name is taken.
func (r Registry[T]) Add(name string, thing T) {
	if _, taken := r.things[name]; taken {
		panic(fmt.Sprintf("the %s %q is registered twice", r.kind, name))
	}
	r.things[name] = thing
}

// Find returns the named thing, or an error that lists the names.
func (r Registry[T]) Find(name string) (T, error) {
	thing, ok := r.things[name]
	if !ok {
		return thing, fmt.Errorf("unknown %s %q: choose from %s", r.kind, name, strings.Join(r.Names(), ", "))
	}
	return thing, nil
}

// Names are sorted.
func (r Registry[T]) Names() []string { return slices.Sorted(maps.Keys(r.things)) }
