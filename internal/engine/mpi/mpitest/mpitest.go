// Package mpitest starts programs under a real mpirun, for tests.
package mpitest

import (
	"context"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"testing"
	"time"
)

// Env returns the environment, with settings that keep the ranks to shared memory and loopback. It skips the test
// where there is no mpirun.
func Env(t testing.TB) []string {
	t.Helper()
	if _, err := exec.LookPath("mpirun"); err != nil {
		t.Skip("mpirun is not on PATH")
	}
	return append(os.Environ(), "OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1",
		"OMPI_MCA_pml=ob1", "OMPI_MCA_btl=self,vader", "OMPI_MCA_oob_tcp_if_include=lo")
}

// Command runs ranks copies of a program on this host, however few cores it has. A job that hangs is ended.
func Command(t testing.TB, ranks int, program string, args ...string) *exec.Cmd {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	t.Cleanup(cancel)
	launch := []string{"--oversubscribe", "--bind-to", "none", "--host", "localhost"}
	launch = append(launch, "-n", strconv.Itoa(ranks), program)
	cmd := exec.CommandContext(ctx, "mpirun", append(launch, args...)...)
	cmd.Env = Env(t)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) } // which mpirun passes on to the ranks
	cmd.WaitDelay = 10 * time.Second
	return cmd
}
