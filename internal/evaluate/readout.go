// Whether a task takes descriptions of its videos, or their mean features.

package evaluate

import (
	"fmt"
	"slices"

	"cate/internal/engine"
	"cate/internal/model"
)

// Descriptions are held about three times over while a classifier is fitted, so they may take up to this share of
// memory. Fitting takes time by the square of the videos, and beyond mostDescribed it would outlast embedding them.
const describedOneIn, mostDescribed = 6, 20_000

// MostDescribed is how many descriptions of a width this process has room for.
func MostDescribed(width int) int {
	return min(int(engine.HostMemory()/describedOneIn/int64(4*max(width, 1))), mostDescribed)
}

// chooseReadout settles the job's Readout.
func (j *Job) chooseReadout(trials []Trial) error {
	asked := j.Readout
	j.Readout = Mean
	if asked == Mean || !j.Task.Describes || j.Protocol == Paper || j.Windows > model.MostWindows {
		return nil
	}
	videos := map[string]bool{}
	for _, t := range trials {
		for _, it := range slices.Concat(t.Train, t.Test) {
			videos[it.Path] = true
		}
	}
	room, err := engine.Gather(j.Model.Device.World, MostDescribed(j.Model.Describing().RowWidth()))
	if err != nil {
		return err
	}
	most := slices.Min(room)
	const tooMany = "the grid read-out has room for %d videos of this model, and there are %d"
	switch {
	case len(videos) <= most:
		j.Readout = Grid
	case asked == Grid:
		return fmt.Errorf(tooMany, most, len(videos))
	default:
		j.Notef(tooMany+", so their mean features are used", most, len(videos))
	}
	return nil
}
