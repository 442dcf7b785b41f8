package config

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func resolve(t *testing.T, r Request) Settings {
	s, err := Resolve(r)
	require.NoError(t, err)
	return s
}

func TestSettingsStartFromThePresetThenTheRunThenTheDefault(t *testing.T) {
	begun := Fast()
	begun.Seed = 7
	require.Equal(t, Small(), resolve(t, Request{Preset: "small", Begun: &begun, Default: Fast()}))
	require.Equal(t, begun, resolve(t, Request{Begun: &begun, Default: Fast()}))
	require.Equal(t, Fast(), resolve(t, Request{Default: Fast()}))
}

func TestAModelToStartFromLendsItsShape(t *testing.T) {
	parent := Small()
	parent.Width, parent.Hidden = 8, 64
	want := Fast()
	want.Encoder = parent.Encoder
	require.Equal(t, want, resolve(t, Request{Preset: "fast", Init: &parent, InitHasHead: true}))
	want.Clip = parent.Clip
	require.Equal(t, want, resolve(t, Request{Default: Fast(), Init: &parent}))
	want.Head = parent.Head
	require.Equal(t, want, resolve(t, Request{Default: Fast(), Init: &parent, InitHasHead: true}))

	_, err := Resolve(Request{Default: Fast(), Init: &parent, Configure: func(s *Settings) error {
		return s.Set("width", "4")
	}})
	require.EqualError(t, err, "the model to start from has another width (8, not 4)")
}

func TestResolvingFillsInWhatIsLeftOpenAndChangesNoRequest(t *testing.T) {
	r := Request{Default: Small(), MicroBatch: 4, Ranks: 2, FPS: 25, Configure: func(s *Settings) error {
		s.Blocks[0], s.Dropout["time"], s.Objective = 2, 0.5, ""
		return nil
	}}
	s := resolve(t, r)
	require.Equal(t, []any{8, 25.0, 2, Contrastive}, []any{s.NormGroup, s.FPS, s.Blocks[0], s.Objective})
	require.Equal(t, Small(), r.Default)
	require.Equal(t, s, resolve(t, r))

	r.MicroBatch = 5
	_, err := Resolve(r)
	require.ErrorContains(t, err, "must be a multiple of norm-group (10)")
}

func TestTheKeyOfVersion2SettingsIsTheirText(t *testing.T) {
	text, err := os.ReadFile("../../test/endtoend/testdata/v2/run/config.yaml")
	require.NoError(t, err)
	s, err := Parse("config.yaml", text)
	require.NoError(t, err)
	_, withoutHeading, _ := strings.Cut(string(text), "\n")
	require.Equal(t, withoutHeading, s.Key())
	require.Contains(t, string(s.YAML()), "architecture: resnet")

	s.Optimiser = "nesterov"
	require.NotEqual(t, withoutHeading, s.Key())
}
