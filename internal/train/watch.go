// Noticing a pretraining run that is learning nothing, and saying what to change.

package train

import (
	"fmt"
	"strings"

	"cate/internal/config"
	"cate/internal/work"
)

const (
	watchedSteps = 50   // that are averaged
	leastWatched = 10   // in a short run
	collapsed    = 0.01 // spread; a healthy encoder's is above 0.1

	// The loss alone cannot show that a run is stuck. It starts at two or three times its value at chance, because
	// the first projections are confident and wrong, and is still above it when views are already finding their
	// partners. So the accuracy must be at chance too.
	nearChanceLoss     = 0.97 // of the loss at chance
	nearChanceAccuracy = 1.5  // of the accuracy at chance

	firstVerdict = 40  // the step before which no run is called stuck
	shortRun     = 300 // steps; the fewest that pretraining chooses by itself
)

// watch averages the metrics over the latest steps after the warm-up. It speaks once.
type watch struct {
	settings config.Settings
	videos   int // to train on
	warmup   int // steps

	latest []work.Metrics
	spoke  bool
}

func (w *watch) observe(m work.Metrics) (warning string) {
	if w.spoke || m.Spread == nil || m.Step <= w.warmup {
		return ""
	}
	window := min(watchedSteps, max(m.Steps/4, leastWatched))
	w.latest = append(w.latest, m)
	if len(w.latest) < window {
		return ""
	}
	var loss, accuracy, spread float64
	for _, each := range w.latest {
		loss += each.Loss / float64(window)
		accuracy += each.Accuracy / float64(window)
		spread += *each.Spread / float64(window)
	}
	w.latest = w.latest[1:]

	guessing := 100 / float64(2*w.settings.Batch-1)
	// BYOL's loss also falls when the targets grow alike, so a low one is no sign of learning.
	lossShowsLearning := w.settings.Objective != BYOL && loss <= nearChanceLoss*m.Chance
	atChance := m.Chance > 0 && !lossShowsLearning && accuracy < nearChanceAccuracy*guessing
	switch {
	case spread < collapsed:
		const format = "the features have collapsed: at step %d every clip gives nearly the same ones (spread %.3f). %s"
		warning = fmt.Sprintf(format, m.Step, spread, advice(w.againstCollapse()))
	case atChance && w.hasHadTime(m):
		const format = "the model is stuck at chance at step %d: %.1f%% of views find their partners, " +
			"and guessing would give %.1f%%. %s"
		warning = fmt.Sprintf(format, m.Step, accuracy, guessing, advice(w.againstChance()))
	}
	w.spoke = warning != ""
	return warning
}

// hasHadTime reports whether a run that can learn would have begun to. One at a rate of 0 is not meant to.
func (w *watch) hasHadTime(m work.Metrics) bool {
	enough := min(m.Steps/2, 4*max(w.warmup, watchedSteps))
	if w.settings.Objective == BYOL { // its first targets are an untrained encoder's, so it starts slowly
		enough += enough / 2
	}
	return w.settings.LR > 0 && m.Step >= max(firstVerdict, enough)
}

func (w *watch) againstCollapse() (changes []string) {
	if w.settings.LR > 0 {
		changes = append(changes, "a smaller --lr")
	}
	return changes
}

// againstChance lists the ways in which the run is harder than the preset small, which learns from few videos.
func (w *watch) againstChance() (changes []string) {
	s, easy := w.settings, config.Small()
	if flow := config.Flow(); s.Architecture == flow.Architecture && s.Optimiser == flow.Optimiser {
		easy.LR = flow.LR
	}
	if s.LR > easy.LR || s.LR < easy.LR/10 {
		changes = append(changes, fmt.Sprint("--lr ", easy.LR))
	}
	var gentler []string
	if s.CropArea[0] < easy.CropArea[0] {
		gentler = append(gentler, fmt.Sprintf("--crop-area %v,%v", easy.CropArea[0], easy.CropArea[1]))
	}
	if s.Jitter > 0 {
		gentler = append(gentler, "--jitter 0")
	}
	if s.Blur > 0 {
		gentler = append(gentler, "--blur 0")
	}
	if len(gentler) > 0 {
		changes = append(changes, "gentler augmentation ("+strings.Join(gentler, " ")+")")
	}
	if s.Batch < easy.Batch && 2*s.Batch <= w.videos {
		changes = append(changes, "a larger --batch")
	}
	if s.Steps < shortRun {
		changes = append(changes, "more --steps")
	}
	return changes
}

func advice(changes []string) string {
	text := "Check that the videos differ from each other and are not blank"
	if len(changes) > 0 {
		text += ", then start again with " + strings.Join(changes, ", or ")
	}
	return text
}
