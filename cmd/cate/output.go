// What the commands that write files share.

package main

import (
	"github.com/spf13/cobra"

	"cate/internal/disk"
)

func addForceFlag(cmd *cobra.Command, force *bool) {
	cmd.Flags().BoolVar(force, "force", false, "replace a file that this command did not write, or that has changed")
}

// makeWayFor sends what the command prints to standard error, if its output file is standard output.
func (a *app) makeWayFor(file string) {
	if disk.IsStandardOutput(file) {
		a.stdout = a.stderr
	}
}
