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
		fmt.Fprintf(&table, "| `%s` | %s | %s | %s |\n", f.Name, columns[0][i], columns[1][i], strings.ToUpper(f.Help[:1])+f.Help[1:])
		i++
	}
	page, err := os.ReadFile("../../docs/settings.md")
	require.NoError(t, err)
	require.Contains(t, string(page), table.String())
}
