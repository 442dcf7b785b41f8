// These tests run their own binary again under mpirun, where the same test then plays one rank.

package mpi

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"cate/internal/engine/mpi/mpitest"
)

const childVariable = "CATE_TEST_CHILD"

func isChild() bool { return os.Getenv(childVariable) != "" }

func onlyThis(t *testing.T) string { return "-test.run=^" + t.Name() + "$" }

// launch runs the calling test on several ranks.
func launch(t *testing.T, ranks int) (output string, status int) {
	t.Helper()
	cmd := mpitest.Command(t, ranks, os.Args[0], onlyThis(t))
	cmd.Env = append(cmd.Env, childVariable+"=1")
	text, _ := cmd.CombinedOutput()
	return string(text), cmd.ProcessState.ExitCode()
}

func requirePasses(t *testing.T, ranks int) {
	t.Helper()
	output, status := launch(t, ranks)
	require.Zero(t, status, output)
	require.Equal(t, ranks, strings.Count(output, "PASS"), output)
}

func mustJoin(t *testing.T) *World {
	t.Helper()
	w, err := Join()
	require.NoError(t, err)
	require.NotNil(t, w)
	return w
}

func TestCollectives(t *testing.T) {
	if !isChild() {
		requirePasses(t, 2)
		requirePasses(t, 3)
		return
	}
	w := mustJoin(t)
	require.Equal(t, w.Rank(), w.LocalRank())

	parts, err := w.Exchange(bytes.Repeat([]byte{byte(w.Rank())}, 50_000*w.Rank()))
	require.NoError(t, err)
	require.Len(t, parts, w.Size())
	for rank, part := range parts {
		require.Equal(t, bytes.Repeat([]byte{byte(rank)}, 50_000*rank), part)
	}
	require.NoError(t, w.Sum(make([]float32, 5)))
	calls, sent, waited := w.Traffic()
	require.Equal(t, []int64{2, int64(50_000*w.Rank() + 20)}, []int64{calls, sent})
	require.Positive(t, waited)

	for _, count := range []int{0, 1, 7, 4099, 100_003, 1_000_003} { // Open MPI picks its algorithm by size
		requireSum(t, w, count)
	}
	require.NoError(t, w.Close())
	require.NoError(t, w.Close())
	require.ErrorIs(t, w.Sum(nil), errClosed)
}

func noise(rank, count int) []float32 {
	random, values := rand.New(rand.NewPCG(uint64(rank), 0)), make([]float32, count)
	for i := range values {
		values[i] = float32(random.NormFloat64())
	}
	return values
}

func requireSum(t *testing.T, w *World, count int) {
	t.Helper()
	values, done := noise(w.Rank(), count), make(chan error)
	go func() {
		runtime.LockOSThread() // and never unlocked, so that each sum comes from a thread of its own
		done <- w.Sum(values)
	}()
	require.NoError(t, <-done)

	bits, err := binary.Append(nil, binary.LittleEndian, values)
	require.NoError(t, err)
	parts, err := w.Exchange(bits)
	require.NoError(t, err)
	for _, part := range parts {
		require.True(t, bytes.Equal(bits, part), "the ranks' sums of %d values differ", count)
	}

	for rank := range w.Size() {
		for i, value := range noise(rank, count) {
			values[i] -= value
		}
	}
	var worst float32
	for _, rest := range values {
		worst = max(worst, rest, -rest)
	}
	require.Less(t, worst, float32(1e-5))
}

func TestGoKeepsItsSignals(t *testing.T) {
	if !isChild() {
		requirePasses(t, 2)
		return
	}
	w := mustJoin(t)
	var missing *World
	require.Panics(t, func() { missing.Rank() })
	received := make(chan os.Signal, 1)
	for _, number := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGUSR1} {
		signal.Notify(received, number)
		require.NoError(t, syscall.Kill(os.Getpid(), number))
		require.Equal(t, number, <-received)
	}
	require.NoError(t, w.Close())
}

func TestSumsOfDifferentLengthsFailOnAllRanks(t *testing.T) {
	if !isChild() {
		requirePasses(t, 2)
		return
	}
	w := mustJoin(t)
	err := w.Sum(make([]float32, 3+w.Rank()))
	require.ErrorContains(t, err, "one is summing 3 values while another is summing 4 values")
	require.ErrorContains(t, w.Sum(nil), "out of step")
	require.NoError(t, w.Close())
}

func TestLeavingEarlyHangsNobody(t *testing.T) {
	if !isChild() {
		requirePasses(t, 3)
		return
	}
	w := mustJoin(t)
	if w.Rank() == 1 {
		require.ErrorContains(t, w.Close(), "out of step")
		return
	}
	require.ErrorContains(t, w.Sum(make([]float32, 2)), "one is leaving the job")
	require.NoError(t, w.Close())
}

// requireEndsJob has rank 1 call end while rank 0 waits for it.
func requireEndsJob(t *testing.T, wantStatus int, end func(*World)) {
	t.Helper()
	if !isChild() {
		output, status := launch(t, 2)
		require.Equal(t, wantStatus, status, output)
		return
	}
	w := mustJoin(t)
	if w.Rank() == 1 {
		end(w)
	}
	require.Error(t, w.Sum(make([]float32, 2)))
}

func TestAbortEndsTheJob(t *testing.T) {
	requireEndsJob(t, 7, func(w *World) { w.Abort(7) })
}

func TestAbortDuringACallEndsTheJob(t *testing.T) {
	requireEndsJob(t, 7, func(w *World) {
		w.mutex.Lock()
		w.Abort(7)
	})
}

func TestADeadRankEndsTheJob(t *testing.T) {
	die := func(*World) { require.NoError(t, syscall.Kill(os.Getpid(), syscall.SIGKILL)) }
	requireEndsJob(t, 128+int(syscall.SIGKILL), die)
}

func TestOneProcessJoinsNothing(t *testing.T) {
	for name, env := range map[string]map[string]string{
		"no launcher":          {},
		"sbatch":               {"SLURM_NTASKS": "8", "SLURM_PROCID": "0"},
		"srun -n 1":            {"SLURM_NTASKS": "1", slurmSize: "1"},
		"mpirun -n 1 in a job": {"OMPI_COMM_WORLD_SIZE": "1", slurmSize: "4"},
	} {
		t.Run(name, func(t *testing.T) {
			for _, variable := range sizeVariables {
				t.Setenv(variable, "")
			}
			for variable, value := range env {
				t.Setenv(variable, value)
			}
			w, err := Join()
			require.NoError(t, err)
			require.Nil(t, w)
		})
	}
}

// requireRefusal starts one process with the variables that a launcher of several would set.
func requireRefusal(t *testing.T, want string, env ...string) {
	t.Helper()
	if isChild() {
		_, err := Join()
		require.ErrorContains(t, err, want)
		return
	}
	cmd := exec.CommandContext(t.Context(), os.Args[0], onlyThis(t))
	cmd.Env = append([]string{childVariable + "=1"}, env...)
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, string(output))
}

func TestRefusesWithoutTheLibrary(t *testing.T) {
	requireRefusal(t, "cannot load Open MPI", "OMPI_COMM_WORLD_SIZE=2", libraryVariable+"="+t.TempDir()+"/missing.so")
}

func TestRefusesAnotherLibrary(t *testing.T) {
	requireRefusal(t, "ompi_mpi_comm_world", "OMPI_COMM_WORLD_SIZE=2", libraryVariable+"=libm.so.6")
}

func TestRefusesSrunWithoutPMIx(t *testing.T) {
	requireRefusal(t, "srun --mpi=pmix", slurmSize+"=2")
}

func TestRefusesAnotherMPIsLauncher(t *testing.T) {
	requireRefusal(t, "one of 2 processes (PMI_SIZE), but only 1 joined", append(mpitest.Env(t), "PMI_SIZE=2")...)
}

func TestLibraryIsNamed(t *testing.T) {
	mpitest.Env(t)
	require.Regexp(t, `^Open MPI v\d.* \(/.*libmpi\.so.*\)$`, Library())
}
