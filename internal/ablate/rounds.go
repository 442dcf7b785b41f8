// The videos that the runs of one seed learn from, and are judged on.

package ablate

import (
	"fmt"

	"cate/internal/dataset"
	"cate/internal/disk"
	"cate/internal/pretrain"
)

// A round is what the runs of one seed share.
type round struct {
	seed     uint64
	items    []dataset.Item // to pretrain on
	contents string         // of the items

	within    *dataset.Evaluation // under Validate, the videos to fit on and to score
	withinKey string              // of their contents, labels and groups
}

// newRound holds out another part of the training split for each seed, so that a mean over seeds rests on more videos.
func (r *runner) newRound(seed uint64) (rd round, err error) {
	rd = round{seed: seed, items: r.training}
	if r.Validate {
		v, ok := pretrain.HoldOut(r.set, seed)
		if !ok {
			return rd, fmt.Errorf("--validate holds out a fifth of the groups and recordings in the training split "+
				"of %s, and with seed %d too few labels are left: it needs one among those, and two classes among "+
				"the rest", r.set.Source(), seed)
		}
		rd.items, rd.within = v.Items, &v.Judged
		if rd.withinKey, err = keyOf(v.Judged, r.set.Classes); err != nil {
			return rd, err
		}
	}
	rd.contents, err = dataset.Contents(rd.items)
	return rd, err
}

func keyOf(e dataset.Evaluation, classes []string) (string, error) {
	parts := []string{fmt.Sprintf("%q", classes)}
	for _, side := range [][]dataset.Item{e.Train, e.Test} {
		contents, err := dataset.Contents(side)
		if err != nil {
			return "", err
		}
		parts = append(parts, contents)
		for _, it := range side {
			parts = append(parts, fmt.Sprintf("%d %s", it.Label, it.Together()))
		}
	}
	return disk.Digest(parts...), nil
}
