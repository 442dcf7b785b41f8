// Several processes under a real mpirun, on this host.

package endtoend

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gomlx/gomlx/core/tensors/numpy"
	"github.com/stretchr/testify/require"

	"cate/internal/engine/enginetest"
	"cate/internal/engine/mpi/mpitest"
)

// job is an mpirun whose ranks have left their process IDs in a folder.
type job struct {
	*process
	ids string
}

// spread starts ranks that run a line of shell first, which may change their arguments or their folder.
func spread(t *testing.T, ranks int, first string, args ...string) job {
	t.Helper()
	ids := t.TempDir()
	script := `rank=$OMPI_COMM_WORLD_RANK; echo $$ > "$0/$rank"` + "\n" + first + "\n" + `exec "$@"`
	shell := append([]string{"-c", script, ids, program(t)}, args...)
	return job{launch(t, mpitest.Command(t, ranks, "sh", shell...)), ids}
}

func (j job) signalRank(rank int, s syscall.Signal) {
	id, err := strconv.Atoi(strings.TrimSpace(contents(j.t, j.ids)[strconv.Itoa(rank)]))
	require.NoError(j.t, err)
	require.NoError(j.t, syscall.Kill(id, s))
}

// onRank1 adds flags to the second rank alone.
func onRank1(flags string) string { return `[ $rank = 1 ] && set -- "$@" ` + flags }

// Of the first update, this compares the head's, which passes through no kink. The encoder's gradients are compared
// in internal/train, with smooth stand-ins for ReLU and the pool.
func TestRanksMatchOneProcess(t *testing.T) {
	data := videos(t, 20)
	// A new encoder's blocks are silent, so these runs start from one that has trained a little.
	common := "--steps 5 --lr 0.001 --checkpoint-every 1 --keep 5 --init " + finished(t, data, short)
	for _, group := range []int{8, 4} {
		flags := fmt.Sprint(common, " --norm-group ", group, " --seed ", enginetest.Seed(t))
		alone := finished(t, data, flags)
		for _, ranks := range []int{2, 4} {
			run := newRun(t)
			spread(t, ranks, "", pretrain(data, run, flags)...).ends(0)
			require.InEpsilon(t, metrics(t, alone)[0].Loss, metrics(t, run)[0].Loss, 2e-4)
			want, got := weights(t, checkpoint(alone, 1)), weights(t, checkpoint(run, 1))
			statistics, update := distance(want, got, "running_"), distance(want, got, "velocity:head")
			final := distance(weights(t, alone), weights(t, run), "")
			layout := fmt.Sprintf("%d ranks, groups of %d", ranks, group)
			t.Logf("%s: statistics %.1g, first update %.1g, final weights %.1g", layout, statistics, update, final)
			require.Less(t, max(statistics, update), 2e-4)
			require.Less(t, final, 1e-3)
		}
	}
}

func TestAJobStopsAndResumesOnOtherRanks(t *testing.T) {
	data, run := videos(t, 20), newRun(t)
	args := pretrain(data, run, endless+"--checkpoint-every 3")

	j := spread(t, 2, "", args...)
	j.reaches(run, 4)
	j.signalRank(1, syscall.SIGKILL)
	select {
	case <-j.ended:
		j.ends(128 + int(syscall.SIGKILL))
	case <-time.After(30 * time.Second):
		require.FailNow(t, "the job outlived a dead rank")
	}

	for _, next := range []struct {
		ranks int
		stop  func(job)
	}{
		{4, func(j job) { j.signalRank(3, syscall.SIGTERM) }},
		{2, func(j job) { j.signal(syscall.SIGUSR1) }}, // which mpirun passes on
	} {
		resumed := fmt.Sprintf("resuming from step %d\n", slices.Max(saved(run)))
		j = spread(t, next.ranks, "", args...)
		j.reaches(run, logged(run)+1)
		next.stop(j)
		output := j.ends(130, resumed)
		require.Equal(t, 1, strings.Count(output, fmt.Sprintf("saved at step %d of", logged(run))), output)
		require.Equal(t, logged(run), slices.Max(saved(run)))
	}
	spread(t, 3, "", args...).ends(1, "cannot be shared equally among 3 processes")
}

func TestAJobThatCannotStartNamesTheCause(t *testing.T) {
	data := videos(t, 20)
	args := pretrain(data, newRun(t), short)
	spread(t, 2, onRank1("--seed 5"), args...).ends(1, "rank 1 disagrees with rank 0 on seed (5, not 0)")
	spread(t, 2, onRank1("--all"), args...).ends(1, "rank 1 disagrees with rank 0 on data")
	spread(t, 2, onRank1("--device cuda:99"), args...).ends(1, "cate: rank 1: ")
	spread(t, 2, "", append(args, "--blur=2")...).ends(2, "blur must be")
	spread(t, 2, "", "inspect", data).ends(2, "runs as one process")
	onlyRank0FindsData := `[ $rank = 0 ] && cd "` + filepath.Dir(data) + `"`
	spread(t, 2, onlyRank0FindsData, pretrain("data", newRun(t), short)...).ends(1, "cate: rank 1: ", "data")
}

func TestABadVideoOnOneRankIsNamed(t *testing.T) {
	data, run, hosts := videos(t, 20), newRun(t), t.TempDir()
	for _, host := range []string{"0", "1"} {
		require.NoError(t, os.CopyFS(filepath.Join(hosts, host, "data"), os.DirFS(data)))
	}
	j := spread(t, 2, `cd "`+hosts+`/$rank"`, pretrain("data", run, endless+"--no-cache")...)
	j.reaches(run, 1)
	gone := "data" + trainingFiles(t, data)[0][len(data):]
	require.NoError(t, os.Remove(filepath.Join(hosts, "1", gone)))
	j.reaches(run, logged(run)+30).signal(syscall.SIGUSR1).ends(130, "skipped "+gone)
}

// In fine-tuning, each device has its own batch statistics. A micro-batch of one video makes them independent of the
// number of devices.
func TestFinetuningSpreads(t *testing.T) {
	data := videos(t, 10)
	base := finished(t, data, short)
	alone := newRun(t)
	together := newRun(t)
	finetune := func(out string) []string {
		flags := strings.Fields("--device cpu --steps 3 --batch 4 --micro-batch 1 --size 64 --lr 0.001 --json")
		return append([]string{"eval", "finetune", base, data, "-o", out}, flags...)
	}
	scores := func(output string) string { return regexp.MustCompile(`"top1".*"skipped"`).FindString(output) }
	want := scores(start(t, finetune(alone)...).ends(0, "top1"))
	require.Equal(t, want, scores(spread(t, 2, "", finetune(together)...).ends(0)))
	require.InEpsilon(t, metrics(t, alone)[2].Loss, metrics(t, together)[2].Loss, 2e-4)
	for _, part := range []string{"encoder", "classifier"} {
		require.Less(t, distance(weights(t, alone), weights(t, together), part), 1e-3)
	}
}

func TestEmbeddingSpreads(t *testing.T) {
	data, dir := videos(t, 11), t.TempDir()
	run := finished(t, data, short)
	start(t, "embed", run, data, "-o", filepath.Join(dir, "1.npy")).ends(0)
	spread(t, 3, "", "embed", run, data, "-o", filepath.Join(dir, "3.npy")).ends(0)
	rows := func(name string) []float32 {
		features, err := numpy.FromNpyFile(filepath.Join(dir, name))
		require.NoError(t, err)
		return slices.Concat(features.Value().([][]float32)...)
	}
	require.InDeltaSlice(t, rows("1.npy"), rows("3.npy"), 1e-4)
	require.Equal(t, contents(t, dir)["1.csv"], contents(t, dir)["3.csv"])
}
