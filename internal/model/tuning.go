// How fast published weights may learn without losing what they know.

package model

import "cate/internal/config"

// The usual values of Architecture.Pace.
const (
	convolutionPace = 0.1
	transformerPace = 0.02
)

// PaceOf gives the Pace of a model's architecture, or 0 if the model is trained by the paper's recipe. The paper's
// ResNet may be either: it counts as published if it has its publisher's crop.
func PaceOf(s config.Settings) float64 {
	switch {
	case s.Backbone != nil: // its published weights are frozen, and its own are new
		return 0
	case IsResNet(s.Encoder) && s.Centre > 0:
		return convolutionPace
	}
	a, _ := ArchitectureOf(s.Encoder) // an unknown one is refused wherever its graph is built
	return a.Pace
}
