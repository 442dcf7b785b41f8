// Choosing what to encode, which the paper leaves as future work: short trials, judged within the training split.

package pretrain

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"cate/internal/augment"
	"cate/internal/dataset"
	"cate/internal/disk"
	"cate/internal/encoder"
	"cate/internal/engine"
	"cate/internal/evaluate"
	"cate/internal/loader"
	"cate/internal/rundir"
	"cate/internal/train"
	"cate/internal/work"
)

const (
	trialShare = 4  // the trials together take at most one in so many of the run's steps
	shortTrial = 50 // steps
)

// chooser runs the trials of one run. Its plan and items are the run's, until shorten and holdOut make them a trial's.
type chooser struct {
	pretrainer
	dir    string
	items  []dataset.Item
	judged dataset.Evaluation
}

// choose returns the stored choice if the run has begun with it, or if it was made for these settings and videos.
func (c *chooser) choose(ctx context.Context, usual []string, begun bool) (*Choice, error) {
	world := c.device.World
	stored, err := readChoice(c.dir)
	if err == nil && begun && stored == nil {
		err = work.Usagef("%s was not started with --encode auto: choose a new folder", filepath.Dir(c.dir))
	}
	if err := engine.Together(world, err); err != nil {
		return nil, err
	}
	if begun {
		return &stored.Choice, nil
	}
	usual = slices.DeleteFunc(usual, c.refuses)
	changes := c.changes()
	trials := len(changes) + 2 // the usual encodings, each change, and the helpful ones together
	if err = c.shorten(trials); err == nil {
		err = c.holdOut()
	}
	if err := engine.Together(world, err); err != nil {
		return nil, err
	}
	labels := dataset.Labels(slices.Concat(c.judged.Train, c.judged.Test))
	key := disk.Digest(c.name(usual), dataset.Fingerprint(c.judged.Test), fmt.Sprint(labels))
	if stored != nil && stored.Key == key {
		return &stored.Choice, nil
	}
	steps := c.plan.Settings.Steps
	if steps < shortTrial {
		c.work.Sayf("warning: with only %d steps each, the trials may differ by chance alone; "+
			"a longer run has longer trials", steps)
	}
	choice, err := search(usual, changes, func(encode []string) (Trial, int, error) { return c.try(ctx, encode) })
	if err != nil {
		return nil, err
	}
	choice.Steps = steps
	if c.work.IsFirst() {
		err = storedChoice{choiceVersion, key, *choice}.write(c.dir)
	}
	return choice, engine.Together(world, err)
}

// changes are the encodings to try turning on or off.
func (c *chooser) changes() (names []string) {
	for _, e := range augment.Offered() {
		if !e.Partial && !c.refuses(e.Name) {
			names = append(names, e.Name)
		}
	}
	return names
}

// refuses reports whether the other settings rule an encoding out.
func (c *chooser) refuses(name string) bool {
	s := c.plan.Settings
	s.Encode = []string{name}
	pipeline, err := augment.New(s, c.plan.Custom...)
	return err != nil || s.Adapts() && len(pipeline.OnPixels()) > 0
}

// shorten shares the steps among the trials.
func (c *chooser) shorten(trials int) error {
	s := &c.plan.Settings
	s.Encode = nil
	if _, err := augment.New(*s, c.plan.Custom...); err != nil {
		return work.Usage(err)
	}
	if s.Steps == 0 {
		s.Steps = s.Epochs * max(len(loader.Instances(c.items, s.Clip))/s.Batch, 1)
	}
	least := trialShare * trials
	if s.Steps < least {
		return work.Usagef("--encode auto needs a run of at least %d steps, to have some for each trial", least)
	}
	s.Steps, s.Epochs, s.WarmupEpochs = s.Steps/least, 0, 0
	c.plan.Options.Keep = 1
	return nil
}

// holdOut sets a fifth of the training split aside to judge by. No trial pretrains on it.
func (c *chooser) holdOut() error {
	v, ok := HoldOut(c.set, c.plan.Settings.Seed)
	c.items, c.judged = v.Items, v.Judged
	c.plan.Facts.Origin.All = false
	if !ok {
		return work.Usagef("--encode auto judges its trials by labels, and the training videos have too few: " +
			"label some of two or more classes, or name the encodings")
	}
	return nil
}

// name is a trial's folder, which differs with all that decides its model.
func (c *chooser) name(encode []string) string {
	parent := ""
	if c.plan.Init != nil {
		parent = c.plan.Init.ID()
	}
	return encodeText(encode) + "-" + disk.Digest(c.plan.Settings.Key(), dataset.Fingerprint(c.items), parent)
}

// try pretrains one trial, or resumes it, and scores it as `eval linear --readout mean` would. It also counts the
// videos scored.
func (c *chooser) try(ctx context.Context, encode []string) (Trial, int, error) {
	c.work.Sayf("trial: encoding %s", encodeText(encode))
	t := Trial{Encode: append([]string{}, encode...), Run: c.name(encode)}
	run, err := train.Open(c.device, filepath.Join(c.dir, t.Run), rundir.Roster{Set: c.set, Items: c.items}, c.work)
	if err != nil {
		return t, 0, err
	}
	defer run.Close()
	plan := c.plan
	plan.Settings.Encode = encode
	trained, err := run.Train(ctx, plan)
	if err != nil {
		return t, 0, err
	}
	m, err := encoder.On(c.device, trained.File, c.work)
	if err != nil {
		return t, 0, err
	}
	defer m.Close()
	score, err := evaluate.New(m, c.set).Run(ctx, evaluate.Linear, evaluate.Options{
		Within: &c.judged, Readout: evaluate.Mean,
	})
	if err != nil {
		return t, 0, err
	}
	t.Top1 = *score.Top1
	return t, score.Test, nil
}
