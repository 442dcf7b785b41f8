// This file reads CLEVR, and derives from its scenes the two labels that the paper predicts.

package dataset

import (
	"cmp"
	"fmt"
	"math"
	"path"
	"slices"
	"strconv"
)

const clevrFewest, clevrMost = 3, 10 // objects in a scene

// clevrDistances are the lower edges of the buckets for the nearest object's distance.
var clevrDistances = []float64{0, 8, 8.5, 9, 9.5, 10}

type clevrScene struct {
	Image   string `json:"image_filename"`
	Objects []struct {
		Pixel [3]float64 `json:"pixel_coords"` // x, y, distance
	}
}

func (s *Set) clevr(a annotations) func() error {
	if a.first("CLEVR_train_scenes.json", "CLEVR_val_scenes.json") == "" {
		return nil
	}
	return func() error {
		s.Layout = "clevr"
		if err := s.offerTargets("count", "distance"); err != nil {
			return err
		}
		label := clevrScene.distance
		if s.options.Target == "count" {
			label = clevrScene.count
			for n := clevrFewest; n <= clevrMost; n++ {
				s.class(strconv.Itoa(n))
			}
		} else {
			for _, edge := range clevrDistances {
				s.class(fmt.Sprint(edge))
			}
		}
		for _, split := range []Split{Train, Val} {
			file, err := s.need(a, fmt.Sprintf("CLEVR_%s_scenes.json", split))
			if err != nil {
				return err
			}
			var all struct{ Scenes []clevrScene }
			if err := readJSON(file, &all); err != nil {
				return err
			}
			for _, scene := range all.Scenes {
				it := Item{Name: path.Join("images", string(split), scene.Image), Split: split}
				if err := s.addKnown(it, label(scene)); err != nil {
					return fmt.Errorf("%s: the %s of %s: %w", file, s.options.Target, scene.Image, err)
				}
			}
		}
		s.locate(".")
		return nil
	}
}

// offerTargets declares the labels that the set can give, and chooses the first unless the options name one.
func (s *Set) offerTargets(targets ...string) error {
	s.Targets = targets
	s.options.Target = cmp.Or(s.options.Target, targets[0])
	return s.checkOptions()
}

func (c clevrScene) count() string { return strconv.Itoa(len(c.Objects)) }

// distance is the last edge strictly below the nearest object's distance.
func (c clevrScene) distance() string {
	nearest := math.Inf(1)
	for _, object := range c.Objects {
		nearest = min(nearest, object.Pixel[2])
	}
	above, _ := slices.BinarySearch(clevrDistances, nearest)
	return fmt.Sprint(clevrDistances[max(above-1, 0)])
}
