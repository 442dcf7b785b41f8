package demo

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// steady is a scene in which nothing but the action moves, with phases of equal length.
func steady(a action) *scene {
	s := newScene(rand.New(rand.NewPCG(1, 2)), a)
	s.phases, s.shake = [2]span{{0, 0.5}, {0.5, 1}}, wobble{}
	for i := range s.strays {
		s.strays[i].wobble = wobble{}
	}
	return s
}

func TestEachActionIsAnotherPlayedBackwards(t *testing.T) {
	for i := 0; i < len(actions); i += 2 {
		one, other := steady(actions[i]), steady(actions[i+1])
		for _, time := range []float64{0.125, 0.375, 0.75} {
			require.Equal(t, one.picture(time), other.picture(1-time), one.name)
			require.NotEqual(t, one.picture(time), other.picture(time), one.name)
		}
	}
}

func TestTwoActionsDifferByOrderAlone(t *testing.T) {
	one, other := steady(actions[0]), steady(actions[2])
	require.Equal(t, one.picture(0), other.picture(0))
	require.NotEqual(t, one.picture(0.5), other.picture(0.5))
	require.Equal(t, one.picture(1), other.picture(1))
}

func TestFewTrainingVideosAreListedWithLabels(t *testing.T) {
	text := string(list("videos", labelledEach+3))
	require.Equal(t, 3*len(actions), strings.Count(text, ",,train\n"))
	require.Equal(t, labelledEach, strings.Count(text, ",clockwise,train\n"))
	require.Equal(t, labelledEach+3, strings.Count(text, ",clockwise,val\n"))
}
