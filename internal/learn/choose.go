// Whether to keep the encoder as it is or fine-tuned, judged on a fifth of the labelled training videos.

package learn

import (
	"context"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"cate/internal/dataset"
	"cate/internal/disk"
	"cate/internal/encoder"
	"cate/internal/evaluate"
	"cate/internal/model"
	"cate/internal/train"
)

const (
	finetuneDir = "finetune"

	fewestValidated = 20  // videos
	fewestEach      = 4   // videos to fine-tune on, for the average class
	mostChance      = 0.1 // that an encoder which is no better would win by as much
)

// Validation is the evidence for the choice. cate.Validation documents each field.
type Validation struct {
	Videos int      `json:"videos"`
	Before float64  `json:"before"`
	After  *float64 `json:"after,omitempty"`
	Wins   int      `json:"wins"`
	Losses int      `json:"losses"`
}

// validationOf divides a trial's training videos. None whose label the encoder has learnt is among those to score.
func validationOf(t evaluate.Trial, facts model.Facts) (within dataset.Evaluation) {
	within.Train, within.Test = t.Set.HoldOutWithin(t.Train, facts.Taught.Has)
	return within
}

// whyNotValidate is empty if the labels can show whether fine-tuning pays.
func whyNotValidate(within dataset.Evaluation) string {
	classes := len(slices.Compact(slices.Sorted(slices.Values(dataset.Labels(within.Train)))))
	labelled := len(within.Train) + len(within.Test)
	switch {
	case len(within.Test) >= fewestValidated && len(within.Train) >= fewestEach*classes:
		return ""
	case len(within.Test) == 0 && labelled >= 5*max(fewestValidated, classes):
		return "no group of the labelled videos can be set aside to show whether fine-tuning pays"
	}
	return fmt.Sprintf("%d labelled training videos are too few to show whether fine-tuning pays", labelled)
}

// beyondNoise is a one-sided sign test, on the videos that just one of two classifiers has right.
func beyondNoise(wins, losses int) bool {
	return wins > losses && distuv.Binomial{N: float64(wins + losses), P: 0.5}.CDF(float64(losses)) <= mostChance
}

// validate scores videos that pretraining has seen, which favours neither encoder.
func validate(ctx context.Context, e *evaluate.Evaluator, within dataset.Evaluation) (*evaluate.Result, error) {
	return e.Run(ctx, evaluate.Linear, evaluate.Options{Within: &within, KeepSeen: true})
}

// choose gives the evaluator of the encoder to keep, and says why in r. If that is not the first, the caller closes
// its model.
func (l *learner) choose(ctx context.Context, first *evaluate.Evaluator, r *Result) (*evaluate.Evaluator, error) {
	if l.plan.FinetuneSteps == 0 {
		r.Reason = l.plan.NoFinetune
		return first, nil
	}
	trial, err := heldOutTrial(ctx, first)
	if err != nil {
		return nil, err
	}
	within := validationOf(trial, first.Model.Facts)
	l.work.Sayf("validating on %d of the labelled training videos", len(within.Test))
	before, err := validate(ctx, first, within)
	if err != nil {
		return nil, err
	}
	r.Validation = &Validation{Videos: before.Test, Before: *before.Top1}
	if wrong := int(math.Round(float64(before.Test) * (100 - *before.Top1) / 100)); !beyondNoise(wrong, 0) {
		r.Reason = fmt.Sprintf("it has %d of %d validation videos right, so fine-tuning could not be shown to pay",
			before.Test-wrong, before.Test)
		return first, nil
	}
	second, err := l.finetune(ctx, first, within.Train)
	if errors.Is(err, train.ErrNotFinite) {
		r.Reason = "fine-tuning diverged"
		return first, nil
	} else if err != nil {
		return nil, err
	}
	r.FinetuneSteps = l.plan.FinetuneSteps
	after, err := validate(ctx, second, within)
	if err == nil && r.judge(before, after) {
		return second, nil
	}
	second.Model.Close()
	return first, err
}

// finetune trains in a folder that is named after all that can change within a run.
func (l *learner) finetune(
	ctx context.Context, e *evaluate.Evaluator, items []dataset.Item,
) (*evaluate.Evaluator, error) {
	steps := l.plan.FinetuneSteps
	name := finetuneDir + "-" + disk.Digest(l.key, fmt.Sprint(steps), e.Model.ID())
	tuned, err := e.Finetune(ctx, items, filepath.Join(l.dir, name), l.finetuning(steps))
	if err != nil {
		return nil, err
	}
	m, err := encoder.On(e.Model.Device, tuned, l.work)
	if err != nil {
		return nil, err
	}
	return evaluate.New(m, l.set), nil
}

// judge records the comparison, and reports whether fine-tuning has won it.
func (r *Result) judge(before, after *evaluate.Result) bool {
	v := r.Validation
	v.After = after.Top1
	v.Wins, v.Losses = after.Against(before)
	r.Reason = fmt.Sprintf("fine-tuning took top-1 on %d validation videos from %.1f%% to %.1f%%",
		v.Videos, v.Before, *v.After)
	won := beyondNoise(v.Wins, v.Losses)
	if won {
		r.Kept = Finetuned
	} else if v.Wins > v.Losses {
		r.Reason += ", which may be chance"
	}
	return won
}
