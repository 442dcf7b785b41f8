// What a call makes of the folder that it finds: a new run, one to resume, a finished one, or one with new labels.

package learn

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"cate/internal/config"
	"cate/internal/dataset"
	"cate/internal/disk"
	"cate/internal/evaluate"
	"cate/internal/model"
	"cate/internal/pretrain"
	"cate/internal/rundir"
	"cate/internal/work"
)

// begin settles the learner's plan and stores it. If the run is finished, it gives the result instead.
func (l *learner) begin(ctx context.Context) (*Result, error) {
	stored, settings, err := readPlan(l.dir)
	if err != nil {
		return nil, err
	}
	// Until there are weights, there is nothing to protect, and anything may be changed.
	begun := stored != nil && (rundir.NewestWeights(l.pretrainDir()) != "" || rundir.IsFinished(l.dir))
	var fixed bool
	if begun {
		fixed, err = l.ask(ctx, *stored, &settings)
	} else {
		fixed, err = l.ask(ctx, plan{}, nil)
	}
	if err != nil {
		return nil, err
	}
	var changed []string
	if stored != nil {
		changed = append(stored.differences(l.plan), config.Differences(settings, l.settings)...)
	}
	if begun && len(changed) > 0 {
		return nil, l.refuse("settings: " + strings.Join(changed, ", "))
	}
	if begun {
		finished, err := l.finished()
		if err != nil || finished != nil {
			return finished, err
		}
	}
	if err := l.checkOutputs(stored != nil); err != nil {
		return nil, err
	}
	if err := l.reopen(ctx); err != nil {
		return nil, err
	}
	switch {
	case stored != nil && stored.Key == l.key && len(changed) == 0:
		l.plan = *stored
	case begun:
		err = l.planAgain(ctx, *stored, fixed)
	default:
		err = l.makePlan(ctx, l.futureFacts(), fixed)
	}
	if err != nil {
		return nil, err
	}
	l.work.Sayf("the plan: %s", l.plan)
	return nil, disk.WriteJSON(planPath(l.dir), l.plan)
}

// ask works out what the call asks for, taking what it leaves out from a run that has begun. It reports whether the
// caller has set the length of pretraining.
func (l *learner) ask(ctx context.Context, earlier plan, begun *config.Settings) (fixed bool, err error) {
	items := l.set.Pretraining(false)
	request := l.Train.Request(items, l.work)
	request.Preset, request.Begun = l.Preset, begun
	l.plan = plan{
		Version: folderVersion, Key: l.key, Seconds: earlier.Seconds, Init: earlier.Init, NoPretrain: l.NoPretrain,
	}
	if l.Time > 0 {
		l.plan.Seconds = l.Time.Seconds()
	}
	if l.Init != "" {
		l.plan.Init = ""
	} else {
		l.plan.Backbone = earlier.Backbone
	}
	if l.init != nil {
		l.plan.Init = l.init.ID()
		request.Init, request.InitHasHead = &l.init.Settings, len(model.Part("head", l.init.Weights)) > 0
	}
	if l.gpu, err = l.hasGPU(); err != nil {
		return false, err
	}
	if begun != nil {
		request.FPS = begun.FPS
	} else if l.Preset == "" {
		var reason string
		request.Default, reason = pretrain.Suggest(items, l.gpu, request)
		l.work.Sayf("starting from %s", reason)
	}
	if l.settings, err = config.Resolve(request); err != nil {
		return false, work.Usage(err)
	}
	if l.settings.Backbone != nil && l.init == nil && begun == nil {
		return false, work.Usagef("the settings have a backbone: leave that out, or give --init the adapter's run")
	}
	if slices.Contains(l.settings.Encode, config.Auto) {
		return false, work.Usagef("--encode auto is for `cate pretrain`: name the encodings that it chooses")
	}
	l.plan.Settings = string(l.settings.YAML())
	if l.Init == "" && begun == nil {
		err = l.openDefault(ctx)
	}
	if l.backbone != nil {
		l.plan.Backbone = l.opened
	}
	return setsLength(request), err
}

func (l *learner) hasGPU() (bool, error) {
	device, err := l.work.Quietly().OpenDevice()
	if err != nil {
		return false, err
	}
	defer device.Close()
	return device.GPU, nil
}

// setsLength reports whether the caller's own changes give steps or epochs, even those that there would have been.
func setsLength(r config.Request) bool {
	s, err := r.Start()
	if err != nil || r.Configure == nil {
		return false
	}
	s.Steps, s.Epochs = s.Steps+1, s.Epochs+1
	was := s.Training
	return r.Configure(&s) == nil && (s.Steps != was.Steps || s.Epochs != was.Epochs)
}

// futureFacts are those that the encoder will have once it is pretrained.
func (l *learner) futureFacts() model.Facts {
	facts := model.Facts{Origin: pretrain.Origin(l.set, false)}
	if l.init != nil {
		facts.Seen, facts.Taught = l.init.Seen, l.init.Taught
	}
	facts.Seen = facts.Seen.With(l.set.Pretraining(false))
	return facts
}

// planAgain keeps the pretraining of a run whose set has changed, if it is still much the same footage, and
// leaves enough unseen videos to score.
func (l *learner) planAgain(ctx context.Context, earlier plan, fixed bool) error {
	items := l.set.Pretraining(false)
	weights, err := l.pretrainedSoFar(items)
	if err != nil {
		return err
	}
	// New labels can move a quarter of the training videos out of a drawn holdout.
	unseen := len(slices.DeleteFunc(slices.Clone(items), weights.Seen.Has))
	if 3*unseen > len(items) || weights.Origin.Split != pretrain.Origin(l.set, false).Split {
		return l.refuse(fmt.Sprintf("data (%d of the %d training videos of %s are new to it)",
			unseen, len(items), l.set.Source()))
	}
	l.plan.PretrainSteps = earlier.PretrainSteps
	err = l.makePlan(ctx, weights.Facts, false)
	if errors.Is(err, evaluate.ErrSeen) {
		return l.planAfresh(ctx, fixed)
	} else if err != nil {
		return err
	}
	l.work.Sayf("the labels or some videos have changed, so the classifier is made again, from the same pretraining")
	return nil
}

// planAfresh sets aside a pretraining that has seen what must now be scored, as when unlabelled videos get labels.
func (l *learner) planAfresh(ctx context.Context, fixed bool) error {
	if err := l.checkInitIsGiven(); err != nil {
		return err
	}
	l.plan.PretrainSteps = 0
	if err := l.makePlan(ctx, l.futureFacts(), fixed); err != nil {
		return err
	}
	l.work.Say("the encoder has seen most of the videos that are now held out, so it is pretrained again without them")
	return l.setAside("the earlier run", append(slices.Clip(endings), rundir.PretrainDir))
}

// pretrainedSoFar gives the pretrained model, or the checkpoint from which pretraining can go on with the items.
func (l *learner) pretrainedSoFar(items []dataset.Item) (*model.File, error) {
	dir := l.pretrainDir()
	if rundir.IsFinished(dir) {
		return model.Load(dir)
	}
	folder, err := rundir.Open(dir, false)
	if err != nil {
		return nil, err
	}
	if !folder.HasProgress() {
		return nil, l.refuse("videos or labels, and its pretraining is gone")
	}
	quiet := l.work.Quietly() // pretraining will say it all
	if _, err := folder.Reconcile(rundir.Roster{Set: l.set, Items: items}, quiet.Say); err != nil {
		return nil, err
	}
	return folder.NewestCheckpoint(quiet.Say)
}

// refuse is the error for a change to a run that has begun.
func (l *learner) refuse(what string) error {
	refusal := fmt.Errorf("%s was started with other %s: choose a new folder", l.dir, what)
	if weights := rundir.NewestWeights(l.pretrainDir()); weights != "" {
		return fmt.Errorf("%w (--init %s carries the weights over)", refusal, weights)
	}
	return refusal
}
