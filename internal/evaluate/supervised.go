// What the tasks that run the training loop share.

package evaluate

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"

	"cate/internal/config"
	"cate/internal/dataset"
	"cate/internal/disk"
	"cate/internal/encoder"
	"cate/internal/engine"
	"cate/internal/model"
	"cate/internal/rundir"
	"cate/internal/train"
	"cate/internal/work"
)

// supervised is a recipe of the paper's section 4.2.
type supervised struct {
	task        train.TaskBuilder
	rate, decay float64
	batch       int
	tunes       bool // the encoder learns too
}

// Fifty epochs of a small set are too few steps to learn in, so fine-tuning gives it more, and smaller, ones.
const smallSet, smallSetBatch, smallSetSteps = 1000, 32, 1500

// In PyTorch's terms, published weights get AdamW with a weight decay of 0.05, and their classifier a rate of 0.001.
const publishedRate, publishedDecay, publishedEpochs, publishedLeastSteps = 1, 5e-5, 10, 100

// suitPublished changes the recipe for weights that know much already. They need few steps, and crops that show most
// of the frame, as the test's views do.
func suitPublished(s *config.Settings, videos int, protocol string) {
	s.Optimiser, s.WeightDecay = "adamw", publishedDecay
	if protocol == Paper {
		return
	}
	s.CropArea = []float64{0.5, 1}
	s.Epochs, s.Steps = publishedEpochs, 0
	if videos/s.Batch*publishedEpochs < publishedLeastSteps {
		s.Epochs, s.Steps = 0, publishedLeastSteps
	}
}

// run trains and scores each trial in a folder of its own, and saves the first model.
func (v supervised) run(ctx context.Context, j *Job, trials []Trial) ([]Result, error) {
	if run, _ := rundir.ReadManifest(j.Output); run != nil && j.Output != "" && len(trials) > 1 {
		return nil, engine.Shared(fmt.Errorf("%s holds a single %s run, and this evaluation has %d: "+
			"choose another folder", j.Output, run.Task, len(trials)))
	}
	parts, dirs := make([]Result, len(trials)), make([]string, len(trials))
	var first *model.File
	for i, t := range trials {
		var err error
		if dirs[i], err = v.folder(j, t, len(trials)); err != nil {
			return nil, err
		}
		trained, err := v.train(ctx, j, &t, dirs[i])
		if err != nil {
			return nil, err
		}
		if parts[i], err = j.scoreTrained(ctx, t, trained); err != nil {
			return nil, err
		}
		if i == 0 {
			first = trained.File
		}
	}
	if err := j.save(first); err != nil {
		return nil, err
	}
	if j.outputFolder() == "" && j.Model.Work.IsFirst() {
		for _, dir := range dirs {
			_ = os.RemoveAll(dir) // at worst it stays in the cache
		}
	}
	return parts, nil
}

// folder is where a trial is trained. Without an output folder, it is one in the cache that is named after the
// settings, the model, the videos and the labels, so that the same job finds it again.
func (v supervised) folder(j *Job, t Trial, trials int) (string, error) {
	switch dir := j.outputFolder(); {
	case dir != "" && trials > 1:
		return filepath.Join(dir, strings.ReplaceAll(t.Name, " ", "-")), nil
	case dir != "":
		return dir, nil
	}
	s, err := v.settings(j, t, j.Train.Request(t.Train, j.Model.Work), j.Model.Settings.Aspect)
	if err != nil {
		return "", err
	}
	videos, labels := dataset.Fingerprint(t.Train), t.roster().Fingerprint()
	key := sha256.Sum256(fmt.Appendln([]byte(s.Key()), j.facts(nil).Parent, videos, labels))
	cache, err := disk.CacheDir()
	return filepath.Join(cache, "training", fmt.Sprintf("%x", key[:12])), err
}

func (t Trial) roster() rundir.Roster {
	return rundir.Roster{Set: t.Set, Items: t.Train, Labelled: true}
}

// train also takes out of the trial what may no longer be scored.
func (v supervised) train(ctx context.Context, j *Job, t *Trial, dir string) (*train.Result, error) {
	m := j.Model
	run, err := train.Open(m.Device, dir, t.roster(), m.Work)
	if err != nil {
		return nil, err
	}
	defer run.Close()
	plan := train.Plan{
		Options: j.Train, NewTask: v.task, Init: m.File, Facts: j.facts(t.Set.Classes),
		FirstFrames: j.Task.FirstFrame,
		DoubleClip:  j.Protocol == Paper && m.Settings.Frames > 1 && !j.Task.FirstFrame,
	}
	if v.tunes && t.Set.OfficialSplits > 1 { // the encoder will know this split's training videos
		plan.Facts.Origin.Layout, plan.Facts.Origin.Split = t.Set.Layout, t.Set.Options().Split
	}
	plan.Settings, err = v.settings(j, *t, run.Request(j.Train), j.aspect(run.Begun))
	if err == nil && !dataset.HasTwoClasses(t.Train) {
		err = work.Usage(errors.New("a classifier needs training examples of at least two classes"))
	}
	if err := engine.Together(m.Device.World, err); err != nil {
		return nil, err
	}
	trained, err := run.Train(ctx, plan)
	if err != nil {
		return nil, err
	}
	return trained, j.dropTrainedOn(t, run.Items)
}

// aspect is that of the training crops. Outside the paper's protocol it is the frame's, so that the classifier can be
// shown whole frames.
func (j *Job) aspect(begun *config.Settings) config.Aspect {
	switch {
	case begun != nil:
		return begun.Aspect
	case j.view().reading.Central:
		return j.Model.Settings.Aspect
	}
	return config.AspectFrame
}

// settings keep the area of the model's own crop. As in SimCLR, colour and blur are for pretraining alone.
func (v supervised) settings(j *Job, t Trial, request config.Request, aspect config.Aspect) (config.Settings, error) {
	s := j.Model.Settings
	s.Aspect = aspect
	s.Encode, s.Jitter, s.Blur = nil, 0, 0
	s.Training = config.Training{
		Objective: s.Objective, Optimiser: config.Auto, Temperature: s.Temperature,
		Epochs: 50, Batch: v.batch, WeightDecay: v.decay, Seed: j.Seed,
	}
	if j.Protocol == Paper {
		s.Stride = 1
	} else if len(t.Train) < smallSet {
		s.Batch, s.Epochs, s.Steps = smallSetBatch, 0, smallSetSteps
	}
	rate := v.rate
	if v.tunes && model.PaceOf(s) > 0 {
		rate = publishedRate
		suitPublished(&s, len(t.Train), j.Protocol)
	}
	s.LR = rate / math.Sqrt(float64(s.Batch))

	request.Default, request.Init = s, &s // so that the encoder cannot be changed
	resolved, err := config.Resolve(request)
	return resolved, work.Usage(err)
}

// scoreTrained uses the model just as it would be used after opening it.
func (j *Job) scoreTrained(ctx context.Context, t Trial, trained *train.Result) (Result, error) {
	m, err := encoder.On(j.Model.Device, trained.File, j.Model.Work)
	if err != nil {
		return Result{}, err
	}
	defer m.Close()
	view := j.view()
	view.reading = m.Reading
	table := New(m, t.Set).table(view)
	failed, err := table.Add(ctx, t.Test)
	if err != nil {
		return Result{}, err
	}
	lost := trained.Skipped - t.Set.Skipped() // while training
	j.failed = max(j.failed, lost+failed)
	test := table.Examples(t.Test)
	r := t.Result(len(t.Train)-lost, test.Rows)
	err = r.Score(m.Classifier(), test)
	return r, err
}
