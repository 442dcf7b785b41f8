package cate

import (
	"testing"

	"github.com/stretchr/testify/require"

	"cate/internal/augment"
	"cate/internal/config"
	"cate/internal/loader"
	"cate/internal/page"
)

func TestCaptionsShowSpeedReversalAndFlip(t *testing.T) {
	s := config.Small()
	s.Encode = []string{"speed", "reverse", "flip"}
	p, err := augment.New(s)
	require.NoError(t, err)
	pair := loader.Pair{ // crop (4), speed, time, reverse, flip
		Tau:   [2][]float32{{0, 0, 1, 1, 1, 3, 0, 1}, {0, 0, 1, 1, -1, 8, 1, 1}},
		Delta: []float32{0, 0, 0, 0, -2, 5, 1, 0},
	}
	require.Subset(t, describeTau(p, pair, true), []page.Field{
		{Name: "time", Value: "+5 frames"}, {Name: "speed", Value: "×0.25"}, {Name: "reverse", Value: "the second"}, {Name: "flip", Value: "both"},
	})
}
