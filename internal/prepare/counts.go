// Preparing a set for a caller, who hears of each problem and gets the totals.

package prepare

import (
	"context"

	"cate/internal/dataset"
	"cate/internal/work"
)

// Counts are of a prepared set's videos.
type Counts struct {
	Written int `json:"written"`
	Reused  int `json:"reused"`  // from an earlier, unfinished call
	Skipped int `json:"skipped"` // by the scan, or since
}

// Set is Run for a set that was loaded.
func Set(ctx context.Context, set *dataset.Set, dir string, shortSide int, w work.Options) (Counts, error) {
	if err := set.CheckUsable(); err != nil {
		return Counts{}, err
	}
	r, err := Run(ctx, set, dir, Options{ShortSide: shortSide, Force: w.Force, Progress: w.Stage("preparing")})
	for _, p := range r.Problems {
		w.Say(p.Notice())
	}
	return Counts{Written: r.Written, Reused: r.Reused, Skipped: set.Skipped() + len(r.Problems)}, err
}
