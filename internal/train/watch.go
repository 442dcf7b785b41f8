// Noticing a pretraining run that is learning nothing, and saying what to change.

package train

import (
	"fmt"

	"cate/internal/work"
)

const (
	watchedSteps = 50   // that are averaged
	leastWatched = 10   // in a short run
	nearChance   = 0.97 // of the loss at chance
	collapsed    = 0.01 // spread; a healthy encoder's is above 0.1
)

const (
	collapsedAdvice = "the features have collapsed: at step %d every clip gives nearly the same ones (spread %.3f). " +
		"Start again with a smaller --lr, and check with `cate inspect` that the videos differ and are not blank"
	stuckAdvice = "the loss is stuck at chance at step %d (%.2f, against %.2f): " +
		"the model cannot tell which views belong together. Start again with gentler augmentation " +
		"(--crop-area 0.6,1 --jitter 0 --blur 0), a larger --batch or a smaller --lr"
)

// watch averages the metrics over windows of steps after the warm-up. It speaks once.
type watch struct {
	steps        int
	loss, spread float64
	spoke        bool
}

func (w *watch) observe(m work.Metrics, warmup int) (advice string) {
	if w.spoke || m.Spread == nil || m.Step <= warmup {
		return ""
	}
	window := min(watchedSteps, max(m.Steps/4, leastWatched))
	w.steps++
	w.loss += m.Loss / float64(window)
	w.spread += *m.Spread / float64(window)
	if w.steps < window {
		return ""
	}
	switch {
	case w.spread < collapsed:
		advice = fmt.Sprintf(collapsedAdvice, m.Step, w.spread)
	case m.Chance > 0 && w.loss > nearChance*m.Chance && m.Step >= min(m.Steps/2, 4*max(warmup, watchedSteps)):
		advice = fmt.Sprintf(stuckAdvice, m.Step, w.loss, m.Chance)
	}
	*w = watch{spoke: advice != ""}
	return advice
}
