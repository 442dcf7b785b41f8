// Few-shot classification: the linear probe, from a few videos of each class.

package evaluate

import (
	"cmp"
	"fmt"
	"slices"

	"cate/internal/dataset"
	"cate/internal/measure"
)

func init() {
	Register(Task{
		Name: "few-shot", About: "linear, from a few videos of each class (--shots, 5 by default)", Place: 30,
		Cached: probe, Trained: trainLinear, Draw: drawShots, Describes: true,
	})
}

const defaultShots, defaultDraws = 5, 5

// drawShots keeps an official few-shot split as it is, and makes seeded draws from any other.
func drawShots(j *Job, whole Trial) (draws []Trial) {
	if official := whole.Set.Options().Shots; official > 0 {
		j.Shots = official
		return []Trial{whole}
	}
	j.Shots = cmp.Or(j.Shots, defaultShots)
	labels, counts := dataset.Labels(whole.Train), make([]int, len(whole.Set.Classes))
	for _, label := range labels {
		counts[label]++
	}
	if short := slices.DeleteFunc(counts, func(n int) bool { return n >= j.Shots }); len(short) > 0 {
		j.Notef("classes with fewer than %d training videos give all that they have: there are %d", j.Shots, len(short))
	}
	for n := range cmp.Or(j.Draws, defaultDraws) {
		draw := whole
		draw.Name, draw.Train = fmt.Sprint("draw ", n+1), nil
		for _, i := range measure.DrawShots(labels, j.Shots, j.Seed<<16+uint64(n)) {
			draw.Train = append(draw.Train, whole.Train[i])
		}
		draws = append(draws, draw)
	}
	return draws
}
