// From what a caller asks for to the settings of a run. Pretraining, evaluations, studies and benchmarks all come here.

package config

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"strings"
)

// Request is everything that decides a run's settings.
type Request struct {
	// The settings start from the first of these three that is given.
	Preset  string
	Begun   *Settings // those of a run that is being resumed
	Default Settings

	Init        *Settings // those of the model to start from, whose encoder must be kept
	InitHasHead bool
	Backbone    *Backbone // of a new adapter, which must be kept

	Configure         func(*Settings) error // the caller's own changes
	MicroBatch, Ranks int                   // videos on each process at once, or 0; and the number of processes
	FPS               float64               // the clock, unless the settings give one
}

// Start gives the settings as they are before the caller's own changes.
func (r Request) Start() (Settings, error) {
	s := r.Default
	if r.Preset != "" {
		var err error
		if s, err = Preset(r.Preset); err != nil {
			return Settings{}, err
		}
	} else if r.Begun != nil {
		return r.Begun.Clone(), nil
	}
	if r.Init != nil {
		s.Encoder = r.Init.Encoder
	}
	if r.Init != nil && r.Preset == "" {
		s.Clip = r.Init.Clip
		if r.InitHasHead {
			s.Head, s.TimeShift = r.Init.Head, r.Init.TimeShift
		}
	}
	return s.Clone(), nil
}

// Resolve gives the checked settings. It reads nothing but the request, and changes nothing.
func Resolve(r Request) (Settings, error) {
	if r.MicroBatch < 0 {
		return Settings{}, errors.New("micro-batch cannot be negative")
	}
	s, err := r.Start()
	if err != nil {
		return Settings{}, err
	}
	if r.Configure != nil {
		if err := r.Configure(&s); err != nil {
			return Settings{}, err
		}
	}
	s.Architecture = cmp.Or(s.Architecture, ResNet)
	s.Objective = cmp.Or(s.Objective, Contrastive)
	s.Optimiser = cmp.Or(s.Optimiser, Auto)
	if r.MicroBatch > 0 {
		s.NormGroup = min(r.MicroBatch*max(r.Ranks, 1), s.Batch)
	}
	if s.FPS == 0 {
		s.FPS = r.FPS
	}
	if r.Init != nil && !reflect.DeepEqual(s.Encoder, r.Init.Encoder) {
		changed := Differences(Settings{Encoder: r.Init.Encoder}, Settings{Encoder: s.Encoder})
		return Settings{}, fmt.Errorf("the model to start from has another %s", strings.Join(changed, ", "))
	}
	if r.Backbone != nil {
		if err := s.adapt(r.Backbone); err != nil {
			return Settings{}, err
		}
	}
	return s, s.Check()
}

// adapt gives an adapter its backbone. Another run's settings may have the same network under another name.
func (s *Settings) adapt(b *Backbone) error {
	if !s.Adapts() {
		return errors.New("only an adapter can learn from the frozen model to start from: " +
			"leave out the architecture, or train all of the model with --whole")
	}
	if own := s.Backbone.clone(); own != nil {
		own.Source = b.Source
		if !reflect.DeepEqual(own, b) {
			const format = "the settings are for the backbone %s, and %s is another network"
			return fmt.Errorf(format, s.Backbone.Source, b.Source)
		}
	}
	s.Backbone = b.clone()
	return nil
}
