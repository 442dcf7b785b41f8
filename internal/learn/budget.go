// From a budget of time to steps.

package learn

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sort"
	"time"

	"cate/internal/work"
)

const (
	// planned is the share of the time left that a plan fills. The rest is for error in the rehearsal.
	planned = 0.88
	// mostOverrun is how many times its budget the shortest possible run may take before it is refused.
	mostOverrun = 2
	// reportedVideos is about how many a report decodes for its pictures.
	reportedVideos = 32
)

// A pace is the seconds that this machine takes.
type pace struct {
	pretrain, finetune stepPace
	open               float64 // to open and compile an encoder
	embed              float64 // for one video
	fit                float64 // for a classifier on fitted videos
	fitted             int
	see                float64 // for each multiply-add of a backbone
	backbone           float64 // for all that it adds to the run
}

type stepPace struct {
	start, step float64
	video       float64 // for an adapter's backbone to see one, before the first step
}

// fitting has parts that grow with the videos, their square and, up to a limit, their cube. This power lies between.
func (p pace) fitting(videos int) float64 {
	return p.fit * math.Pow(max(float64(videos)/float64(p.fitted), 1), 1.5)
}

// seconds is how long the whole run takes. To decode a video for training takes about as long as to embed it.
func (p pace) seconds(w workload, pretrainSteps, finetuneSteps int) float64 {
	videos, fit := func(n int) float64 { return float64(n) * p.embed }, p.fitting(w.labelled)
	report := videos(reportedVideos) + p.fitting(w.labelled+w.heldOut)
	total := p.backbone + p.open + videos(w.labelled+w.heldOut) + fit + report
	if pretrainSteps > 0 {
		decoded := min(w.videos, pretrainSteps*w.batch)
		total += p.pretrain.start + videos(decoded) + float64(pretrainSteps)*p.pretrain.step
		total += float64(w.videos+w.heldOut) * p.pretrain.video // embed was timed on frames that it had seen
	}
	if finetuneSteps > 0 {
		total += p.finetune.start + videos(w.labelled) + float64(finetuneSteps)*p.finetune.step
		total += p.open + videos(w.labelled) + 2*fit // both encoders are validated
	}
	return total
}

// share gives the most steps that fit in so many seconds, or else the least that there can be. Fine-tuning is left
// out if it would be too short, or would halve pretraining.
func (p pace) share(w workload, seconds float64) (pretrainSteps, finetuneSteps int) {
	greatest := func(least, most int, takes func(steps int) float64) int {
		return least + sort.Search(most-least, func(i int) bool { return takes(least+i+1) > seconds })
	}
	alone := greatest(w.least, w.most, func(n int) float64 { return p.seconds(w, n, 0) })
	if w.untrained || w.most == 0 { // pretraining has no more use for time
		pretrainSteps = alone
		finetuneSteps = greatest(0, w.finetuneSteps(w.usual), func(n int) float64 { return p.seconds(w, alone, n) })
	} else {
		pretrainSteps = greatest(w.least, w.most, func(n int) float64 { return p.seconds(w, n, w.finetuneSteps(n)) })
		finetuneSteps = w.finetuneSteps(pretrainSteps)
	}
	fits := p.seconds(w, pretrainSteps, finetuneSteps) <= seconds
	if !fits || finetuneSteps < fewestFinetune || 2*pretrainSteps < alone {
		return alone, 0
	}
	return pretrainSteps, finetuneSteps
}

// affordBackbone gives the seconds that the backbone adds, at the largest size that leaves time for the shortest
// pretraining. Where it helps, it gains far more than a longer one would. If no size fits, it is left out.
func (l *learner) affordBackbone(p pace, w workload, seconds float64) (float64, error) {
	planned := &l.plan.Backbone
	if planned.Size == 0 {
		return 0, nil
	}
	const fits = 5 // as long as so many of the encoder's own, since there are more, and on longer descriptions
	left, videos := seconds-p.seconds(w, w.least, 0), float64(w.labelled+w.heldOut)
	for _, size := range l.backbone.Sizes(l.settings.Size) {
		work, err := l.backbone.Work(size)
		takes := 2*p.open + videos*(p.embed+float64(l.windows())*work*p.see) + fits*p.fitting(w.labelled)
		if err != nil || takes <= left {
			planned.Size = size
			return takes, err
		}
	}
	planned.Size, planned.Why = 0, fmt.Sprintf("a time of %s leaves no room for it", l.plan.budget())
	return 0, nil
}

// spend measures the machine, and shares out what is then left of the budget.
func (l *learner) spend(ctx context.Context, w workload, budget time.Duration) (pretrain, finetune int, err error) {
	const tooShort = "a time of %s is too short for these videos on this machine"

	bounded, cancel := context.WithDeadline(ctx, l.Started.Add(mostOverrun*budget))
	defer cancel()
	p, err := l.rehearse(bounded, w, budget)
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		return 0, 0, work.Usagef(tooShort+", even to begin: give more, or leave out --time", budget)
	} else if err != nil {
		return 0, 0, err
	}
	spent := time.Since(l.Started).Seconds()
	if p.backbone, err = l.affordBackbone(p, w, planned*(budget.Seconds()-spent)); err != nil {
		return 0, 0, err
	}
	pretrain, finetune = p.share(w, planned*(budget.Seconds()-spent))
	needs := time.Duration((spent + p.seconds(w, pretrain, finetune)) * float64(time.Second))
	switch {
	case needs/mostOverrun > budget:
		return 0, 0, work.Usagef(tooShort+": the shortest run takes about %s", budget, rounded(needs))
	case needs > budget:
		l.work.Sayf("warning: "+tooShort+", so this is the shortest run, of about %s", budget, rounded(needs))
	default:
		l.work.Sayf("the whole run should take about %s", rounded(needs))
	}
	return pretrain, finetune, nil
}
