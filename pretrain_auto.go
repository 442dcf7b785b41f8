// Choosing what to encode, which the paper leaves as future work: short trials, judged within the training split.

package cate

import (
	"context"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"

	"cate/internal/augment"
	"cate/internal/dataset"
	"cate/internal/engine"
	"cate/internal/model"
)

const (
	trialShare               = 4  // the trials together take at most one in so many of the run's steps
	shortTrial               = 50 // steps
	trialFitted, trialScored = 8000, 2000
)

// trialEncodings are tried one at a time. arrow is not among them, since time includes it.
var trialEncodings = []string{"crop", "time", "speed", "reverse", "flip", "colour"}

// settleEncodings fixes the run's settings, replacing an encode of auto with the encodings that trials choose.
func (t *training) settleEncodings(ctx context.Context, d *engine.Device, dir string, begun *Settings) error {
	var usual []string
	configure := t.Configure
	t.Configure = func(s *Settings) error {
		if usual = slices.Clone(s.Encode); configure == nil {
			return nil
		}
		return configure(s)
	}
	s, err := t.settings(d, begun)
	if err := engine.Together(d.World, Usage(err)); err != nil {
		return err
	}
	auto := slices.Equal(s.Encode, []string{"auto"})
	if err := engine.Agree(d.World, "whether encode is auto", fmt.Sprint(auto)); err != nil {
		return err
	}
	if auto {
		c := chooser{training: *t, device: d, dir: filepath.Join(dir, trialsDir), settings: s}
		if t.choice, err = c.choose(ctx, usual, begun != nil); err != nil {
			return err
		}
		s.Encode = t.choice.Encode
		t.notify("the trials chose to encode %s", encodeText(s.Encode))
	}
	t.Configure, t.base = nil, func(*engine.Device, *Settings) (Settings, error) { return s, nil }
	return nil
}

// chooser runs the trials of one run.
type chooser struct {
	training // the run's, until plan makes it a trial's
	device   *engine.Device
	dir      string
	settings Settings
	judged   dataset.Evaluation
}

// choose returns the stored choice if the run has begun with it, or if it was made for these settings and videos.
func (c *chooser) choose(ctx context.Context, usual []string, begun bool) (*Choice, error) {
	world := c.device.World
	stored, err := readChoice(c.dir)
	if err == nil && begun && stored == nil {
		err = Usage(fmt.Errorf("%s was not started with --encode auto: choose a new folder", filepath.Dir(c.dir)))
	}
	if err := engine.Together(world, err); err != nil {
		return nil, err
	} else if begun {
		return &stored.Choice, nil
	}
	usual = slices.DeleteFunc(usual, c.refuses)
	changes := slices.DeleteFunc(slices.Clone(trialEncodings), c.refuses)
	if err := engine.Together(world, c.plan(len(changes)+2)); err != nil {
		return nil, err
	}
	var labels []int
	for _, it := range slices.Concat(c.judged.Train, c.judged.Test) {
		labels = append(labels, it.Label)
	}
	key := digest(c.name(usual), dataset.Fingerprint(c.judged.Test), fmt.Sprint(labels))
	if stored != nil && stored.Key == key {
		return &stored.Choice, nil
	}
	if c.settings.Steps < shortTrial {
		c.notify("warning: with only %d steps each, the trials may differ by chance alone; a longer run has longer trials", c.settings.Steps)
	}
	choice, err := search(usual, changes, len(c.judged.Test), func(encode []string) (Trial, error) { return c.try(ctx, encode) })
	if err != nil {
		return nil, err
	}
	if choice.Steps = c.settings.Steps; world.Rank() == 0 {
		err = storedChoice{choiceVersion, key, *choice}.write(c.dir)
	}
	return choice, engine.Together(world, err)
}

// refuses reports whether the other settings rule an encoding out.
func (c *chooser) refuses(name string) bool {
	s := c.settings
	s.Encode = []string{name}
	_, err := augment.New(s, c.custom...)
	return err != nil
}

// plan holds out a fifth of the training split, which no trial pretrains on, and shares the steps among the trials.
func (c *chooser) plan(trials int) error {
	s := &c.settings
	s.Encode = nil
	if _, err := augment.New(*s, c.custom...); err != nil {
		return Usage(err)
	}
	if n := len(c.instances(c.items, s.Clip)); s.Steps == 0 {
		s.Steps = s.Epochs * max(n/s.Batch, 1)
	}
	if s.Steps < trialShare*trials {
		return Usage(fmt.Errorf("--encode auto needs a run of at least %d steps, to have some for each trial", trialShare*trials))
	}
	s.Steps, s.Epochs, s.WarmupEpochs = s.Steps/(trialShare*trials), 0, 0

	kept, held := holdOutFifth(c.data.set.Pretraining(false), augment.Rand(s.Seed, "trials"))
	labelled := func(items []dataset.Item, most int) []dataset.Item {
		items = slices.DeleteFunc(slices.Clone(items), func(it dataset.Item) bool { return it.Label == dataset.NoLabel })
		return items[:min(most, len(items))]
	}
	fit := labelled(kept, trialFitted)
	c.items, c.judged = kept, dataset.Evaluation{Train: fit, Test: labelled(held, trialScored)}
	c.facts.Origin.All, c.Keep, c.Configure, c.choosesEncodings = false, 1, nil, false
	if len(c.judged.Test) == 0 || !slices.ContainsFunc(fit, func(it dataset.Item) bool { return it.Label != fit[0].Label }) {
		return Usage(errors.New("--encode auto judges its trials by labels, and the training videos have too few: label some of two or more classes, or name the encodings"))
	}
	return nil
}

// name is a trial's folder, which differs with all that decides its model.
func (c *chooser) name(encode []string) string {
	from := ""
	if c.init != nil {
		from = c.init.ID()
	}
	return encodeText(encode) + "-" + digest(string(c.settings.YAML()), dataset.Fingerprint(c.items), from)
}

// try pretrains one trial, or resumes it, and scores it as `eval linear` would.
func (c *chooser) try(ctx context.Context, encode []string) (Trial, error) {
	result, job, s := Trial{Encode: append([]string{}, encode...), Run: c.name(encode)}, c.training, c.settings
	s.Encode = encode
	job.base = func(*engine.Device, *Settings) (Settings, error) { return s, nil }
	c.notify("trial: encoding %s", encodeText(encode))
	trained, err := job.run(ctx, c.device, filepath.Join(c.dir, result.Run))
	if err != nil {
		return result, err
	}
	m := &Model{file: trained.file, options: c.Options, device: c.device}
	if m.encoder, err = model.Freeze(m.device, m.file); err != nil {
		return result, err
	}
	defer m.encoder.Free()
	parts, err := (&evaluator{Model: m, task: "linear", data: c.data}).probe(ctx, []trial{{Evaluation: c.judged, data: c.data}})
	if err == nil {
		result.Top1 = *parts[0].Top1
	}
	return result, err
}

// search tries the usual encodings, then each change to them alone, then together the changes that helped. To help is
// to win by more than the standard error of a difference between two accuracies on so many videos.
func search(usual, changes []string, videos int, try func(encode []string) (Trial, error)) (*Choice, error) {
	first, err := try(usual)
	if err != nil {
		return nil, err
	}
	p := (first.Top1/100*float64(videos) + 1) / float64(videos+2) // never quite 0 or 1, where the error would vanish
	c := &Choice{Videos: videos, Margin: 100 * math.Sqrt(2*p*(1-p)/float64(videos)), Trials: []Trial{first}}
	best := first
	helps := func(names ...string) (bool, error) {
		encode := slices.DeleteFunc(slices.Concat(usual, names), func(name string) bool {
			return slices.Contains(usual, name) && slices.Contains(names, name)
		})
		t, err := try(encode)
		c.Trials = append(c.Trials, t)
		better := t.Top1 > first.Top1+c.Margin
		if better && t.Top1 > best.Top1 {
			best = t
		}
		return better, err
	}
	var helpful []string
	for _, name := range changes {
		if better, err := helps(name); err != nil {
			return nil, err
		} else if better {
			helpful = append(helpful, name)
		}
	}
	if len(helpful) > 1 {
		_, err = helps(helpful...)
	}
	c.Encode = best.Encode
	return c, err
}
