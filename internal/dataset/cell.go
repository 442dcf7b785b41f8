// This file writes users' text into CSV cells so that spreadsheets show it and lists read it back unchanged.

package dataset

import (
	"slices"
	"strings"
)

// Cell prepares a name or a label for a csv.Writer. Text that a spreadsheet would run as a formula,
// or that reading a list would trim or take for an empty cell, gets a leading apostrophe, which reading removes.
func Cell(text string) string {
	if needsGuard(text) {
		return "'" + text
	}
	return text
}

func readCell(cell string) string {
	if text, ok := strings.CutPrefix(cell, "'"); ok && needsGuard(text) {
		return text
	}
	cell = strings.TrimSpace(cell)
	if meansEmpty(cell) {
		return ""
	}
	return cell
}

func needsGuard(text string) bool {
	text = strings.TrimLeft(text, "'")
	if text == "" {
		return false
	}
	formula := strings.IndexByte("=+-@", text[0]) >= 0
	return formula || text != strings.TrimSpace(text) || meansEmpty(text)
}

// meansEmpty reports whether a cell is how R, pandas, a database or a spreadsheet writes a missing value.
func meansEmpty(cell string) bool {
	return slices.Contains([]string{"NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL"}, cell)
}
