// Package output writes the tables of `cate embed` and `cate predict`. Each is checked before the long work that
// fills it, and replaces nothing but its own earlier version.
package output

import (
	"fmt"
	"os"

	"cate/internal/dataset"
	"cate/internal/disk"
	"cate/internal/work"
)

// checkWritable leaves the check to the process that will write.
func checkWritable(path string, w work.Options) error {
	if !w.IsFirst() {
		return nil
	}
	return disk.CheckWritable(path)
}

// checkTable lets a command's CSV file replace nothing but its own earlier one, and never be a list of the set data.
func checkTable(path, data, command string, isOwn func(text []byte) bool, w work.Options) error {
	if dataset.IsList(path, data) {
		return fmt.Errorf("%s names a list of %s itself: choose another name", path, data)
	}
	if err := checkWritable(path, w); err != nil {
		return err
	}
	text, err := os.ReadFile(path)
	if err != nil && !os.IsNotExist(err) {
		return err
	}
	if len(text) > 0 && !isOwn(text) {
		return fmt.Errorf("%s would be replaced, and is not from an earlier %s: choose another name", path, command)
	}
	return nil
}

// span gives the cells of the columns start and end.
func span(from, to float64) []string {
	return []string{fmt.Sprintf("%.3f", from), fmt.Sprintf("%.3f", to)}
}
