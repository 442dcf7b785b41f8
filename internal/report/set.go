// Finding the set that a report looks at.

package report

import (
	"cmp"
	"context"
	"os"
	"path/filepath"

	"cate/internal/dataset"
	"cate/internal/disk"
	"cate/internal/model"
)

// openSet leaves r.set nil if the first run's own set has gone. A set that was asked for must open.
func (r *reporter) openSet(ctx context.Context, origin model.Origin) (err error) {
	path, o := r.Data, r.Load
	if path == "" {
		if origin.Split > 1 {
			o.Split = cmp.Or(o.Split, origin.Split)
		}
		if origin.Layout == "something-else" { // without shots, its folder could open as Something-Something v2
			o.Shots = cmp.Or(o.Shots, 5)
		}
		path = r.findSet(ctx, o, origin.All)
	}
	r.set, err = dataset.Load(ctx, path, o, r.work)
	asked := r.Data != "" || r.Load != dataset.LoadOptions{}
	if err == nil || asked || ctx.Err() != nil {
		return err
	}
	r.work.Say(err.Error())
	const outcome = "so the parts that need them are left out. --data names a set to use."
	r.remarkf("The videos that %s was trained on are gone or cannot be read, %s", r.runs[0].Name, outcome)
	return nil
}

// findSet gives the path of the first run's set. If that has moved, it looks beside the run and in the working
// directory, for a set of the same name with the very videos that the run was trained on.
func (r *reporter) findSet(ctx context.Context, o dataset.LoadOptions, all bool) string {
	run := r.runs[0]
	if _, err := os.Stat(run.manifest.Data); err == nil {
		return disk.Nearby(run.manifest.Data)
	}
	isRunsOwn := func(items []dataset.Item) bool { return dataset.Fingerprint(items) == run.manifest.Videos }
	for _, tail := range tails(run.manifest.Data) {
		for _, path := range []string{filepath.Join(run.dir, "..", tail), tail} {
			set, err := dataset.Load(ctx, path, o, r.work.Quietly())
			if err != nil {
				continue
			}
			labelled, _ := set.Evaluation()
			if isRunsOwn(set.Pretraining(all)) || isRunsOwn(labelled.Train) {
				r.work.Sayf("the videos of %s have moved to %s", run.Name, path)
				return path
			}
		}
	}
	return run.manifest.Data
}
