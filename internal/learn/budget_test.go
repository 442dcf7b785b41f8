package learn

import (
	"testing"

	"github.com/stretchr/testify/require"

	"cate/internal/config"
)

var (
	twoCores = pace{
		pretrain: stepPace{start: 2, step: 0.2}, finetune: stepPace{start: 1, step: 0.1},
		open: 1, embed: 0.01, fit: 1, fitted: 300,
	}
	someWork = workload{
		videos: 400, labelled: 400, heldOut: 400, batch: 16,
		usual: 1000, least: 20, most: 7500, mostFinetune: 1500, ratio: 2,
	}
)

func TestStepsFillABudgetAndNeverPassIt(t *testing.T) {
	for seconds := 40.0; seconds < 1600; seconds *= 1.3 {
		pretrain, finetune := twoCores.share(someWork, seconds)
		takes := twoCores.seconds(someWork, pretrain, finetune)
		require.LessOrEqual(t, takes, seconds)
		require.InDelta(t, seconds, takes, 0.5)
		require.LessOrEqual(t, finetune, min(pretrain, 1500))
	}
	for seconds, tunes := range map[float64]bool{50: false, 120: true} {
		_, finetune := twoCores.share(someWork, seconds)
		require.Equal(t, tunes, finetune > 0, seconds)
	}
}

func TestStepsStayWithinTheirLimits(t *testing.T) {
	steps := func(w workload, seconds float64) [2]int {
		pretrain, finetune := twoCores.share(w, seconds)
		return [2]int{pretrain, finetune}
	}
	require.Equal(t, [2]int{20, 0}, steps(someWork, 1))
	require.Equal(t, [2]int{7500, 1500}, steps(someWork, 1e6))

	fewLabels, control, relabelled := someWork, someWork, someWork
	fewLabels.mostFinetune = 0
	require.Greater(t, steps(fewLabels, 600)[0], steps(someWork, 600)[0])
	control.untrained, control.least, control.most = true, 60, 60
	require.Equal(t, [2]int{60, 1000}, steps(control, 600))
	relabelled.least, relabelled.most = 0, 0
	require.Equal(t, [2]int{0, 1000}, steps(relabelled, 600))
}

func TestStepsThatAreGivenAreKnownEvenIfTheyAreTheDefault(t *testing.T) {
	for changes, want := range map[string]bool{"seed: 2": false, "steps: 1000": true, "epochs: 3": true} {
		configure := func(s *config.Settings) error { return s.Apply("test", []byte(changes)) }
		require.Equal(t, want, setsLength(config.Request{Preset: "small", Configure: configure}), changes)
	}
}
