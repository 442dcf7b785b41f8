// The evaluations that run the training loop: fine-tuning, and the paper's linear protocol.

package cate

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cate/internal/augment"
	"cate/internal/config"
	"cate/internal/dataset"
	"cate/internal/engine"
	"cate/internal/loader"
	"cate/internal/model"
	"cate/internal/train"
)

// Fifty epochs of a small set are too few steps to learn in, so fine-tuning gives it more, and smaller, ones.
const smallSet, smallSetBatch, smallSetSteps = 1000, 32, 1500

// train runs and scores each trial in a folder of its own, and saves the first model.
func (e *evaluator) train(ctx context.Context, trials []trial) (parts []Evaluation, err error) {
	if run, _ := train.ReadManifest(e.Output); run != nil && e.Output != "" && len(trials) > 1 {
		return nil, engine.Shared(fmt.Errorf("%s holds a single %s run, and this evaluation has %d: choose another folder", e.Output, run.Task, len(trials)))
	}
	var first *model.File
	var scratch []string
	for _, t := range trials {
		job, dir := e.training(t), e.outputFolder()
		if dir == "" {
			if dir, err = job.scratchFolder(e.device); err != nil {
				return nil, err
			}
			scratch = append(scratch, dir)
		} else if len(trials) > 1 {
			dir = filepath.Join(dir, strings.ReplaceAll(t.name, " ", "-"))
		}
		trained, err := job.run(ctx, e.device, dir)
		if err != nil {
			return nil, err
		}
		part, err := e.scoreTrained(ctx, t, trained)
		if err != nil {
			return nil, err
		}
		if parts = append(parts, part); first == nil {
			first = trained.file
		}
	}
	if err := e.save(first); err != nil || !e.isFirst() {
		return parts, err
	}
	for _, dir := range scratch {
		_ = os.RemoveAll(dir) // at worst it stays in the cache
	}
	return parts, nil
}

func (e *evaluator) training(t trial) *training {
	set := t.data.set
	job := &training{
		Options: e.options, TrainOptions: e.TrainOptions, data: t.data, items: t.Train, instances: loader.Instances,
		init: e.file, facts: e.facts(set.Classes),
		base: func(*engine.Device, *Settings) (Settings, error) { return e.recipe(len(t.Train)), nil },
		task: func(s Settings, _ *augment.Pipeline) (train.Task, error) {
			if !slices.ContainsFunc(t.Train, func(it dataset.Item) bool { return it.Label != t.Train[0].Label }) {
				return train.Task{}, errors.New("a classifier needs training examples of at least two classes")
			}
			if e.task == "finetune" {
				return train.Finetuning(s, len(set.Classes)), nil
			}
			return train.LinearProtocol(s, len(set.Classes)), nil
		},
	}
	switch {
	case e.task == "early":
		job.instances = func(items []dataset.Item, _ config.Clip) []loader.Instance { return loader.FirstFrames(items) }
	case e.Protocol == "paper" && e.file.Settings.Frames > 1:
		job.testLength = 2
	}
	if e.task == "finetune" && set.OfficialSplits > 1 { // the encoder now knows this split's training videos
		job.facts.Origin.Layout, job.facts.Origin.Split = set.Layout, set.Options().Split
	}
	return job
}

// recipe is the paper's section 4.2, with the model's own crop. As in SimCLR, colour and blur are for pretraining alone.
func (e *evaluator) recipe(videos int) Settings {
	s, rate := e.Settings(), 0.16
	s.Encode, s.Jitter, s.Blur = nil, 0, 0
	s.Training = config.Training{Objective: config.Contrastive, Optimiser: config.Auto, Epochs: 50, Batch: 256, Temperature: s.Temperature, Seed: e.Seed}
	if e.task == "finetune" {
		rate, s.Batch, s.WeightDecay = 0.02, 128, 1e-4
	}
	if e.Protocol == "paper" {
		s.Stride = 1
	} else if videos < smallSet {
		s.Batch, s.Epochs, s.Steps = smallSetBatch, 0, smallSetSteps
	}
	s.LR = rate / math.Sqrt(float64(s.Batch))
	return s
}

// scratchFolder names a folder in the cache after all that decides the result, so that only the same job finds it again.
func (t *training) scratchFolder(d *engine.Device) (string, error) {
	s, err := t.settings(d, nil)
	if err != nil {
		return "", Usage(err)
	}
	cache, err := dataset.CacheDir()
	key := sha256.Sum256(fmt.Appendln(s.YAML(), t.facts.Parent, dataset.Fingerprint(t.items), t.labels()))
	return filepath.Join(cache, "training", fmt.Sprintf("%x", key[:12])), err
}

// labels is the fingerprint of what a supervised run is taught.
func (t *training) labels() string {
	if len(t.facts.Classes) == 0 {
		return ""
	}
	hash := sha256.New()
	_, _ = fmt.Fprintf(hash, "%q", t.facts.Classes)
	for _, it := range t.items {
		_, _ = fmt.Fprintln(hash, it.Label)
	}
	return fmt.Sprintf("%x", hash.Sum(nil)[:16])
}

// scoreTrained uses the model just as it would be used after Open.
func (e *evaluator) scoreTrained(ctx context.Context, t trial, trained *Trained) (part Evaluation, err error) {
	m := &Model{file: trained.file, options: e.options, device: e.device}
	if m.encoder, err = model.Freeze(m.device, m.file); err != nil {
		return part, err
	}
	defer m.encoder.Free()
	table, err := e.tabulate(ctx, m, t.Test)
	if err != nil {
		return part, err
	}
	test, lost := table.examples(t.Test), trained.Skipped-t.data.skipped()
	e.failed = max(e.failed, lost+len(t.Test)-test.Rows)
	part = t.result(len(t.Train)-lost, test.Rows)
	err = part.score(m.classifier(), test)
	return part, err
}
