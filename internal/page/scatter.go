// This file draws t-SNE pictures, giving each class one look in every run.

package page

import (
	"math"
	"slices"
)

// scatterReach is how far from the centre of the "scatter" template's picture a dot may lie.
const scatterReach = 150

type scatters struct {
	Classes  []string
	Pictures []scatter
}

type scatter struct {
	Run  string
	Dots []placedDot
}

type placedDot struct {
	X, Y  float64
	Class int
}

func newScatters(runs []Run) (s scatters) {
	for _, run := range runs {
		for _, dot := range run.TSNE {
			s.Classes = append(s.Classes, dot.Class)
		}
	}
	slices.Sort(s.Classes)
	s.Classes = slices.Compact(s.Classes)
	for _, run := range runs {
		if len(run.TSNE) > 0 {
			s.Pictures = append(s.Pictures, scatter{run.Name, placeDots(run.TSNE, s.Classes)})
		}
	}
	return s
}

// placeDots centres the dots, and scales both directions alike.
func placeDots(dots []Dot, classes []string) (placed []placedDot) {
	left, right := math.Inf(1), math.Inf(-1)
	top, bottom := math.Inf(1), math.Inf(-1)
	for _, dot := range dots {
		left, right = min(left, dot.X), max(right, dot.X)
		top, bottom = min(top, dot.Y), max(bottom, dot.Y)
	}
	scale := 2 * scatterReach / max(right-left, bottom-top, 1e-12)
	for _, dot := range dots {
		x, y := dot.X-(left+right)/2, dot.Y-(top+bottom)/2
		placed = append(placed, placedDot{tenth(x * scale), tenth(y * scale), slices.Index(classes, dot.Class)})
	}
	return placed
}
