package video

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOnlyALongStepIsAPause(t *testing.T) {
	require.Zero(t, paceOf(Times{0, 0.1, 0.2, 5.2, 5.3}, 10))
	require.Zero(t, paceOf(Times{0, 1, 2}, 1))
	require.Equal(t, Pace{Lapse: true}, paceOf(Times{0, 60, 120, 300, 360}, 1.0/60), "two frames were missed")
	require.Equal(t, Pace{Lapse: true, Paused: 3540}, paceOf(Times{0, 60, 3660, 3720}, 1.0/60))
}

func TestPausesConvertTimesBothWays(t *testing.T) {
	times := Times{0, 0.1, 100, 100.1, 2_592_000, 2_592_000.1}
	pauses := times.Pauses(10)
	for frame, seconds := range times {
		require.InDelta(t, seconds, pauses.TrueTime(float64(frame)/10), timeRounding)
		require.InDelta(t, float64(frame)/10, pauses.RunningTime(seconds), timeRounding)
	}
	require.InDelta(t, 0.15, pauses.TrueTime(0.15), timeRounding)
	require.InDelta(t, 0.2, pauses.RunningTime(50), timeRounding)
}
