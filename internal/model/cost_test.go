package model_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"cate/internal/config"
	"cate/internal/model"
)

// Activations choose the default micro-batch, and with it a run's result.
func TestTheCostOfThePresets(t *testing.T) {
	for preset, want := range map[string]model.Cost{
		"fast":     {MACs: 31_313_920, Activations: 386_048},
		"small":    {MACs: 91_095_040, Activations: 1_114_112},
		"kinetics": {MACs: 83_480_018_944, Activations: 223_182_848},
		"clevr":    {MACs: 4_087_136_256, Activations: 13_948_928},
	} {
		s, err := config.Preset(preset)
		require.NoError(t, err)
		cost, err := model.CostOf(s)
		require.NoError(t, err)
		require.Equal(t, want, cost, preset)
	}
}

func TestTheCostOfAttention(t *testing.T) {
	const tokens, width = 3 * 4 * 4, 4
	const (
		convolution = tokens * 3 * 3 * width
		projections = 4 * tokens * width * width
		mixing      = 2 * tokens * tokens * width
	)
	cost, err := model.CostOf(settingsOf("placed"))
	require.NoError(t, err)
	require.EqualValues(t, convolution+projections+mixing, cost.MACs)
	require.Greater(t, cost.Activations, int64(2*tokens*tokens), "each head keeps its scores")
}
