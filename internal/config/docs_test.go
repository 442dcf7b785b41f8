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
