package augment

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"cate/internal/config"
)

func TestCaptionsShowSpeedReversalAndFlip(t *testing.T) {
	s := config.Small()
	s.Encode = []string{"speed", "reverse", "flip"}
	p, err := New(s)
	require.NoError(t, err)
	first, second := []float32{0, 0, 1, 1, 1, 3, 0, 1}, []float32{0, 0, 1, 1, -1, 8, 1, 1}
	require.Equal(t, []Caption{
		{"crop", "x\u00a0+0.00, y\u00a0+0.00, h\u00a0+0.00, w\u00a0+0.00"},
		{"speed", "×0.25"},
		{"time", "+5 frames"},
		{"reverse", "the second"},
		{"flip", "both"},
	}, p.Describe(first, second, []float32{0, 0, 0, 0, -2, 5, 1, 0}))
}

// Help, completion and the trials of `--encode auto` all read Offered, and reports read Describe.
func TestRegisteringIsAllThatANewOperationNeeds(t *testing.T) {
	const place = 99
	register(place, func(config.Settings) (operation, error) {
		return operation{
			name: "tilt", width: 1, encodings: []Encoding{{Name: "tilt", Token: linear("tilt")}},
			draw: func(r *rand.Rand, _ *View, tau []float32) { tau[0] = r.Float32() },
		}, nil
	})
	defer delete(builtIn, place)

	require.True(t, slices.ContainsFunc(Offered(), func(e Encoding) bool { return e.Name == "tilt" && !e.Partial }))
	s := config.Small()
	s.Encode = []string{"tilt"}
	p, err := New(s)
	require.NoError(t, err)
	require.Equal(t, "tilt", p.Encodings()[0].Name)
	tau := slices.Repeat([]float32{0.5}, p.Width())
	require.Contains(t, p.Describe(tau, tau, tau), Caption{"tilt", "[+0.50]"})
}
