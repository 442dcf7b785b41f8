package config

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

const clean = `# température
batch: 32
lr: 0.05
crop-area: [0.5, 0.9]
encode: [crop, time]
dropout: {crop: 0.2}
time-shift: false
head: transformer+mlp
`

func TestAFileReadsTheSameHoweverItWasSaved(t *testing.T) {
	want := Small()
	want.Batch, want.LR, want.CropArea, want.Encode = 32, 0.05, []float64{0.5, 0.9}, []string{"crop", "time"}
	want.Dropout, want.TimeShift, want.Kind = Rates{"crop": 0.2}, false, TransformerMLP

	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(with("\n", "\r\n"))
	require.NoError(t, err)
	for name, text := range map[string]string{
		"clean": clean, "BOM": "\ufeff" + clean, "CRLF": with("\n", "\r\n"), "CR": with("\n", "\r"), "UTF-16": utf16,
		"Latin-1":         with("é", "\xe9"),
		"tabs":            with(": ", ":\t", " [crop, time]", "\n\t- crop\n\t- time"),
		"no-break spaces": with(": ", ":\u00a0"),
		"names":           with("batch", "BATCH", "crop-area", "crop_area", "time-shift", "timeShift", "lr", "--lr"),
		"values":          with("32", "032", "0.05", "'5e-2'", "false", "No", "transformer", "Transformer"),
		"as flags":        with("[0.5, 0.9]", "0.5,0.9", "[crop, time]", "crop,time", "{crop: 0.2}", "crop=0.2"),
		"documents":       "---\n" + with("lr:", "---\nlr:") + "---\n",
	} {
		got := Small()
		require.NoError(t, got.Apply("a.yaml", []byte(text)), name)
		require.Equal(t, want, got, name)
	}
}

func TestErrorsNameFileLineAndCause(t *testing.T) {
	for line, want := range map[string]string{
		"lr: 0,05":             `a.yaml:2: lr takes a number such as 0.5, not "0,05"`,
		"crop-area: [0,6, 1]":  "a.yaml:2: crop-area takes 2 numbers, not the 3 of [0 6 1]",
		"dropout: {crop: 0,1}": "a.yaml:2: dropout takes rates such as crop=0.1",
		"steps: 1.000":         "a.yaml:2: steps takes a whole number",
		"blocks: [1,1,1,1.5]":  "a.yaml:2: blocks takes a list such as 1,1,1,1",
		"batch:":               "a.yaml:2: batch takes a whole number",
		"encode:":              "a.yaml:2: encode takes a list",
		"blur: 50":             "a.yaml:2: blur must be from 0 to 1, not 50",
		"lr: nan":              "a.yaml:2: lr must be from",
		"temperatur2: 1":       `a.yaml:2: unknown setting "temperatur2": did you mean "temperature"?`,
		"learning_rate: 1":     `did you mean "lr"?`,
		"micro-batch: 4":       "give the flag --micro-batch",
		"Seed: 2":              "a.yaml:2: seed is already set on line 1",
		"batch = 4\nlr: 1":     "a.yaml:2: could not find expected ':'",
	} {
		s := Small()
		require.ErrorContains(t, s.Apply("a.yaml", []byte("seed: 1\n"+line)), want)
	}
	require.EqualError(t, new(Small()).Apply("a.yaml", []byte("\r\n")), "a.yaml is empty")
}

func TestASettingClearsThoseThatFollowedFromIt(t *testing.T) {
	s := Small()
	require.NoError(t, s.Apply("a.yaml", []byte("norm-group: 4\nsteps: 7\nepochs: 2\nbatch: 8")))
	require.Equal(t, []int{4, 7}, []int{s.NormGroup, s.Steps})
	require.NoError(t, s.Set("batch", "6"))
	require.NoError(t, s.Set("epochs", "3"))
	require.Equal(t, []int{0, 0}, []int{s.NormGroup, s.Steps})
}

func TestEverySettingOfEveryPresetSurvivesAsAFlag(t *testing.T) {
	for _, name := range Presets {
		want, err := Preset(name)
		require.NoError(t, err)
		require.NoError(t, want.Check())
		var got Settings
		for f := range want.Fields() {
			require.NoError(t, got.Set(f.Name, f.String()))
		}
		require.Equal(t, want, got)
	}
}

func TestDifferencesNameEachSetting(t *testing.T) {
	other := Small()
	other.Seed, other.Encode = 3, nil
	require.Equal(t, []string{"encode (time, not none)", "seed (0, not 3)"}, Differences(Small(), other))
}

// FuzzApply checks that whatever is accepted can be stored and read back.
func FuzzApply(f *testing.F) {
	f.Add([]byte(clean))
	f.Add(Small().YAML())
	f.Add([]byte("mean: &a [1, 1, 1]\nstd: *a\nblocks: &b [*b]"))
	f.Fuzz(func(t *testing.T, text []byte) {
		s := Small()
		if err := s.Apply("a.yaml", text); err != nil {
			require.True(t, strings.HasPrefix(err.Error(), "a.yaml"), err)
		} else if s.Check() == nil {
			back, err := Parse("stored", s.YAML())
			require.NoError(t, err)
			require.Empty(t, Differences(s, back))
		}
	})
}

// A run's file from the first release names no encoder or optimiser, and none names a decorrelate of 0.
func TestAStoredFileRepeatsItsRunFromAnyRecipe(t *testing.T) {
	for _, version := range []string{"v1", "v2", "v3"} {
		text, err := os.ReadFile("../../test/endtoend/testdata/" + version + "/run/config.yaml")
		require.NoError(t, err)
		want, err := Parse(version, text)
		require.NoError(t, err)
		got := Flow()
		require.NoError(t, got.Apply(version, text))
		require.Equal(t, want, got)
	}
}
