package config

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheReferenceHasEverySettingAndItsPresets(t *testing.T) {
	columns := make([][]string, 0)
	for _, name := range []string{"small", "kinetics"} {
		s, err := Preset(name)
		require.NoError(t, err)
		var values []string
		for f := range s.Fields() {
			values = append(values, f.String())
		}
		columns = append(columns, values)
	}
	var table strings.Builder
	i := 0
	for f := range new(Settings).Fields() {
		meaning := strings.ToUpper(f.Help[:1]) + f.Help[1:]
		fmt.Fprintf(&table, "| `%s` | %s | %s | %s |\n", f.Name, columns[0][i], columns[1][i], meaning)
		i++
	}
	page, err := os.ReadFile("../../docs/reference.md")
	require.NoError(t, err)
	require.Contains(t, string(page), table.String())
}

func TestTheReferenceSaysHowTheOtherPresetsDiffer(t *testing.T) {
	page, err := os.ReadFile("../../docs/reference.md")
	require.NoError(t, err)
	for name, parent := range map[string]string{
		"fast": "small", "flow": "fast", "ssv2": "kinetics", "dsprites": "kinetics",
	} {
		s, err := Preset(name)
		require.NoError(t, err)
		from, err := Preset(parent)
		require.NoError(t, err)
		var changes []string
		for f := range s.Fields() {
			if old, _ := from.Field(f.Name); old.String() != f.String() {
				changes = append(changes, fmt.Sprintf("`%s` %s", f.Name, f))
			}
		}
		require.Contains(t, string(page), fmt.Sprintf("`%s` | `%s` | %s |", name, parent, strings.Join(changes, ", ")))
	}
}
