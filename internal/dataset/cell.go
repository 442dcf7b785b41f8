// This file writes users' text into CSV cells so that spreadsheets show it and lists read it back unchanged.

package dataset

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Cell prepares a name or a label for a csv.Writer. Text that a spreadsheet would run as a formula,
// or that reading a list would trim or take for an empty cell, gets a leading apostrophe, which reading removes.
// A byte that a list cannot hold, such as the é of a name in Latin-1, is spelt out as <0xE9>.
func Cell(text string) string {
	text = spellBytes(text)
	if needsGuard(text) {
		return "'" + text
	}
	return text
}

func readCell(cell string) string {
	if text, ok := strings.CutPrefix(cell, "'"); ok && needsGuard(text) {
		return restoreBytes(text)
	}
	cell = strings.TrimSpace(cell)
	if meansEmpty(cell) {
		return ""
	}
	return restoreBytes(cell)
}

// speltByte is in ASCII, which any program keeps, and is unlike the % of URLs and the \ of Windows' paths.
var speltByte = regexp.MustCompile(`<0x[0-9A-F]{2}>`)

// spellBytes spells out what is not UTF-8, the control characters that CSV cannot quote, and the < of any text that
// only looks spelt out.
func spellBytes(text string) string {
	text = speltByte.ReplaceAllStringFunc(text, func(alike string) string { return "<0x3C>" + alike[1:] })
	var spelt strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if r == utf8.RuneError && size == 1 || r < ' ' && r != '\t' && r != '\n' {
			fmt.Fprintf(&spelt, "<0x%02X>", text[0])
		} else {
			spelt.WriteString(text[:size])
		}
		text = text[size:]
	}
	return spelt.String()
}

func restoreBytes(text string) string {
	if !strings.Contains(text, "<0x") { // as nearly every cell of a long list
		return text
	}
	return speltByte.ReplaceAllStringFunc(text, func(spelt string) string {
		value, _ := strconv.ParseUint(strings.Trim(spelt, "<>"), 0, 8)
		return string([]byte{byte(value)})
	})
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
