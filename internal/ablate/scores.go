// The evaluations that every run of a study gets, each done once.

package ablate

import (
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
	setKey   string
}

// listTests lists the study's tasks on each set, and makes sure that the sets can be scored on.
func (r *runner) listTests(ctx context.Context) error {
	linear, _ := evaluate.Find(evaluate.Linear)
	if err := linear.Check(evaluate.Options{Protocol: r.Protocol}); err != nil {
		return err
	}
	sets, err := r.scoredSets(ctx)
	if err != nil {
		return err
	}
	for _, set := range sets {
		key, err := set.Key(ctx)
		if err != nil {
			return err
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
	if _, err := set.Evaluation(); err != nil && !task.Unlabelled {
		return err
	}
	if set == r.set && len(r.items) == len(set.Items) && !r.KeepSeen { // better said before the training than after
		return fmt.Errorf("%w: %s has no split, so the runs would be pretrained on all of it. "+
			"Put some videos in train/ and some in val/, or give --keep-seen, which may flatter the runs",
			evaluate.ErrSeen, set.Source())
	}
	t := test{set: set, setKey: setKey}
	if r.KeepSeen {
		t.setKey += " with seen videos"
	}
	t.Test = Test{Data: set.Source(), Layout: set.Layout, Target: set.Asked.Target, Task: name}
	if r.Protocol == evaluate.Paper && task.Trained != nil {
		t.protocol = evaluate.Paper
	}
	if !slices.ContainsFunc(r.tests, func(other test) bool { return other.Test == t.Test }) {
		r.tests = append(r.tests, t)
	}
	return nil
}

// scoredSets has CLEVR once for each of its targets, as in the paper, unless one was asked for.
func (r *runner) scoredSets(ctx context.Context) (sets []*dataset.Set, err error) {
	given := r.Eval
	if len(given) == 0 {
		given = []*dataset.Set{r.set}
	}
	for _, set := range given {
		if set.Layout != "clevr" || set.Asked.Target != "" {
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

// score evaluates a finished run, unless the same has been done on the same videos.
func (r *runner) score(ctx context.Context, run string, t test, seed uint64) (*evaluate.Result, error) {
	key := disk.Digest(t.Task, t.protocol, t.setKey, r.precision)
	if r.study.BeyondPaper {
		key = disk.Digest(key, "whole frames")
	}
	kept := filepath.Join(run, scoresDir, key)
	done, err := evaluate.Read(kept)
	if err != nil {
		return nil, err
	}
	if len(done) > 0 && done[0].Top1 != nil {
		return &done[0], nil
	}
	m, err := encoder.Open(run, r.work)
	if err != nil {
		return nil, err
	}
	defer m.Close()
	o := evaluate.Options{
		Protocol: t.protocol, Readout: evaluate.Mean, Seed: seed,
		KeepSeen: r.KeepSeen, Train: r.Train, PaperCrop: !r.study.BeyondPaper,
	}
	o.Train.MicroBatch = 0 // which is for pretraining
	result, err := evaluate.New(m, t.set).Run(ctx, t.Task, o)
	if err != nil {
		return nil, err
	}
	if err := result.Save(run); err != nil {
		return nil, err
	}
	return result, result.Save(kept)
}
