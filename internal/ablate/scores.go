// The evaluations that every run of a study gets, each done once.

package ablate

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"cate/internal/dataset"
	"cate/internal/disk"
	"cate/internal/encoder"
	"cate/internal/evaluate"
)

// scoresDir is the folder in a run for a study's scores. The run's own evaluations will not do: they go by the
// set's path, and `cate eval` replaces them.
const scoresDir = "ablate"

// test is one task on one set.
type test struct {
	Test
	set      *dataset.Set
	protocol string // paper, or empty for the task's default
	readout  string // empty for the task's default
	setKey   string // empty under Validate, where each round has a key
}

// listTests lists the study's tasks on each set, and makes sure that the sets can be scored on.
func (r *runner) listTests(ctx context.Context) error {
	sets, err := r.scoredSets(ctx)
	if err != nil {
		return err
	}
	for _, set := range sets {
		key := ""
		if !r.Validate {
			if key, err = set.Key(ctx); err != nil {
				return err
			}
		}
		for _, name := range r.study.Tasks {
			if err := r.addTest(name, set, key); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *runner) addTest(name string, set *dataset.Set, setKey string) error {
	task, err := evaluate.Find(name)
	if err != nil {
		return err
	}
	if err := r.checkSplit(task, set); err != nil {
		return err
	}
	t := test{set: set, setKey: setKey, readout: r.readout(task)}
	if r.KeepSeen {
		t.setKey += " with seen videos"
	}
	t.Test = Test{Data: set.Source(), Layout: set.Layout, Target: set.Asked.Target, Task: name}
	if r.Validate {
		t.Target = set.Options().Target
	}
	if r.Protocol == evaluate.Paper && task.Trained != nil {
		t.protocol = evaluate.Paper
	}
	if !slices.ContainsFunc(r.tests, func(other test) bool { return other.Test == t.Test }) {
		r.tests = append(r.tests, t)
	}
	return nil
}

// checkSplit makes sure that the task can be scored on the set's own split, if it is to be.
func (r *runner) checkSplit(task evaluate.Task, set *dataset.Set) error {
	if r.Validate {
		return nil
	}
	if _, err := set.Evaluation(); err != nil && !task.Unlabelled {
		return err
	}
	if set == r.set && len(r.training) == len(set.Items) && !r.KeepSeen { // better said before the training than after
		return fmt.Errorf("%w: %s has no split, so the runs would be pretrained on all of it. Put some videos in "+
			"train/ and some in val/, or give --keep-seen, which may flatter the runs", evaluate.ErrSeen, set.Source())
	}
	return nil
}

// readout is what to ask of the task.
func (r *runner) readout(task evaluate.Task) string {
	switch {
	case !task.Describes || r.Protocol == evaluate.Paper:
		return evaluate.Mean
	case r.study.Varied == nil:
		return cmp.Or(r.Readout, evaluate.Mean)
	}
	return r.Readout
}

// scoredSets has CLEVR once for each of its targets, as in the paper, unless one was asked for.
// Validate judges by one target.
func (r *runner) scoredSets(ctx context.Context) (sets []*dataset.Set, err error) {
	given := r.Eval
	if len(given) == 0 {
		given = []*dataset.Set{r.set}
	}
	for _, set := range given {
		if set.Layout != "clevr" || set.Asked.Target != "" || r.Validate {
			sets = append(sets, set)
			continue
		}
		for _, target := range set.Targets {
			o := dataset.LoadOptions{Options: dataset.Options{Target: target}}
			labelled, err := dataset.Load(ctx, set.Source(), o, r.work)
			if err != nil {
				return nil, err
			}
			sets = append(sets, labelled)
		}
	}
	return sets, nil
}

// scoreKey names the folder of a kept score.
func (r *runner) scoreKey(t test, rd round) string {
	key := disk.Digest(t.Task, t.protocol, t.setKey+rd.withinKey, r.precision)
	if r.study.BeyondPaper {
		key = disk.Digest(key, "whole frames")
	}
	if t.readout != evaluate.Mean {
		key = disk.Digest(key, evaluate.Grid)
	}
	return key
}

// score evaluates a finished run, unless the same has been done on the same videos.
func (r *runner) score(ctx context.Context, run string, t test, rd round) (*evaluate.Result, error) {
	kept := filepath.Join(run, scoresDir, r.scoreKey(t, rd))
	done, err := evaluate.Read(kept)
	if err != nil {
		return nil, err
	}
	// The default read-out gives way to the mean where memory is short. That will not do if the grid is asked for.
	i := slices.IndexFunc(done, func(result evaluate.Result) bool { return result.Readout == evaluate.Grid })
	if i < 0 && t.readout != evaluate.Grid {
		i = slices.IndexFunc(done, func(result evaluate.Result) bool { return result.Top1 != nil })
	}
	if i >= 0 && done[i].Top1 != nil {
		return &done[i], nil
	}
	m, err := encoder.Open(ctx, run, r.work)
	if err != nil {
		return nil, err
	}
	defer m.Close()
	o := evaluate.Options{
		Protocol: t.protocol, Readout: t.readout, Seed: rd.seed, Within: rd.within,
		KeepSeen: r.KeepSeen, Train: r.Train, PaperCrop: !r.study.BeyondPaper,
	}
	o.Train.MicroBatch = 0 // which is for pretraining
	result, err := evaluate.New(m, t.set).Run(ctx, t.Task, o)
	if err != nil {
		return nil, err
	}
	if !r.Validate { // or a report would take it for a score on the set's own split
		if err := result.Save(run); err != nil {
			return nil, err
		}
	}
	return result, result.Save(kept)
}
