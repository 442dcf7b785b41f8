// Checks on a command's output, made before its long work.

package main

import (
	"fmt"
	"os"

	"cate/internal/dataset"
	"cate/internal/disk"
)

func (a *app) checkWritable(path string) error {
	if !a.isFirst() {
		return nil
	}
	return disk.CheckWritable(path)
}

// checkTable lets a command's CSV file replace nothing but its own earlier one, and never be a list of DATA.
func (a *app) checkTable(path, data, command string, isOwn func(text []byte) bool) error {
	if dataset.IsList(path, data) {
		return fmt.Errorf("%s names a list of %s itself: choose another name", path, data)
	}
	if err := a.checkWritable(path); err != nil {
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
