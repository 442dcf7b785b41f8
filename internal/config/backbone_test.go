package config

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestABackboneIsStoredAndChecked(t *testing.T) {
	published := Small()
	published.Architecture, published.Frames, published.Details = "vit", 1, Details{"patch": 14, "epsilon": 1e-12}
	s := Flow()
	s.Backbone = BackboneOf(published, `hf://a/b@c: {"odd", name} #`+strings.Repeat(" long", 40))
	s.Backbone.OwnSize = 32
	read, err := Parse("test", s.YAML())
	require.NoError(t, err)
	require.Equal(t, s, read)
	require.Len(t, Differences(s, Flow()), 1)

	other := s.Clone()
	other.Backbone.Details["patch"], other.Backbone.Blocks[0] = 16, 2
	require.Equal(t, read, s)

	for damage, cause := range map[[2]string]string{
		{"own-size: 32", "own-size: 0"}:   "own-size must be",
		{"own-size: 32", "colour: 32"}:    "backbone takes",
		{"    width: 16", "    width: 0"}: "in the backbone, width",
	} {
		_, err := Parse("test", []byte(strings.Replace(string(s.YAML()), damage[0], damage[1], 1)))
		require.ErrorContains(t, err, cause)
	}
}
