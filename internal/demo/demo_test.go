package demo

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEachActionIsAnotherPlayedBackwards(t *testing.T) {
	for i := 0; i < len(actions); i += 2 {
		one, other := newScene(rand.New(rand.NewPCG(1, 2)), i), newScene(rand.New(rand.NewPCG(1, 2)), i+1)
		require.Equal(t, one.picture(5), other.picture(-5), actions[i].name)
		require.NotEqual(t, one.picture(5), other.picture(5), actions[i].name)
	}
}
