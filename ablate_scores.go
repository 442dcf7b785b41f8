// The evaluations that every run of a study gets, each done once.

package cate

import (
	"context"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"slices"

	"cate/internal/ablate"
)

// studyTest is one task on one set.
type studyTest struct {
	ablate.Test
	data     *Data
	contents string // data's fingerprint
}

// tests lists the study's tasks on each set, and makes sure that the sets can be scored on.
func (o AblateOptions) tests(ctx context.Context, study ablate.Study, data *Data) (tests []studyTest, err error) {
	sets := slices.Clone(o.Eval)
	if len(sets) == 0 {
		sets = []*Data{data}
	}
	for i := 0; i < len(sets); i++ {
		d := sets[i]
		if err := d.check(); err != nil {
			return nil, err
		}
		if d.set.Layout == "clevr" && d.options.Target == "" { // the paper scores both targets
			for _, target := range d.set.Targets {
				labelled, err := OpenData(ctx, d.set.Source(), DataOptions{Target: target}, o.Options)
				if err != nil {
					return nil, err
				}
				sets = append(sets, labelled)
			}
			continue
		}
		for _, task := range study.Tasks {
			if _, err := d.set.Evaluation(); err != nil && task != "time-shift" { // which needs no labels
				return nil, err
			}
			test := ablate.Test{Data: d.set.Source(), Layout: d.set.Layout, Target: d.options.Target, Task: task}
			if !slices.ContainsFunc(tests, func(t studyTest) bool { return t.Test == test }) {
				tests = append(tests, studyTest{test, d, d.contents()})
			}
		}
	}
	return tests, nil
}

// contents changes when the set's videos, labels or splits do, but not when it moves.
func (d *Data) contents() string {
	hash := sha256.New()
	_, _ = fmt.Fprintln(hash, d.options.Split, d.options.Target, d.options.Shots)
	for _, it := range d.set.Items {
		_, _ = fmt.Fprintln(hash, it.Name, it.Info.Frames, it.Split, d.set.ClassOf(it))
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}

// evaluate scores a finished run, unless the same has been done on the same videos.
func (o AblateOptions) evaluate(ctx context.Context, run string, test studyTest, seed uint64) (*Evaluation, error) {
	options := EvalOptions{Seed: seed, TrainOptions: TrainOptions{CheckpointEvery: o.CheckpointEvery, Keep: o.Keep, NoCache: o.NoCache}}
	if o.Protocol == "paper" && test.Task != "time-shift" {
		options.Protocol = o.Protocol
	}
	// The run's own list of evaluations is for reports: it goes by the set's path, and `cate eval` replaces entries.
	kept := filepath.Join(run, "ablate", digest(test.Task, options.Protocol, test.contents))
	if done, err := ReadEvaluations(kept); err != nil {
		return nil, err
	} else if len(done) > 0 && done[0].Top1 != nil {
		return &done[0], nil
	}
	m, err := Open(run, o.Options)
	if err != nil {
		return nil, err
	}
	defer m.Close()
	e, err := m.Evaluate(ctx, test.Task, test.data, options)
	if err != nil {
		return nil, err
	}
	if err := e.Save(run); err != nil {
		return nil, err
	}
	return e, e.Save(kept)
}
