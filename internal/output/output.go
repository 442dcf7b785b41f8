// Package output writes the tables of `cate embed` and `cate predict`. Each is checked before the long work that
// fills it.
package output

import (
	"fmt"

	"cate/internal/dataset"
	"cate/internal/disk"
	"cate/internal/work"
)

// check refuses a table that is a list of the set data, even with Force. It leaves the rest to the process that writes.
func check(data string, w work.Options, table disk.Output, others ...disk.Output) error {
	if dataset.IsList(table.Path, data) {
		return fmt.Errorf("%s names a list of %s itself: choose another name", table.Path, data)
	}
	if !w.IsFirst() {
		return nil
	}
	return disk.CheckTogether(append(others, table)...)
}

// span gives the cells of the columns start and end.
func span(from, to float64) []string {
	return []string{fmt.Sprintf("%.3f", from), fmt.Sprintf("%.3f", to)}
}
