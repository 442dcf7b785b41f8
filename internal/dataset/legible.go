// This file gives a file's name a form that JSON, pages and terminals can hold.

package dataset

import "unicode/utf8"

// Legible leaves UTF-8 as it is. Any other name, which JSON would change beyond recovery, is spelt as in a list.
func Legible(name string) string {
	if utf8.ValidString(name) {
		return name
	}
	return Cell(name)
}
