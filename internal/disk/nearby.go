// Paths as people like to read them.

package disk

import "path/filepath"

// Nearby shortens an absolute path to one from the working directory, if it lies below it.
func Nearby(path string) string {
	here, _ := filepath.Abs(".")
	if short, err := filepath.Rel(here, path); err == nil && filepath.IsLocal(short) {
		return short
	}
	return path
}
