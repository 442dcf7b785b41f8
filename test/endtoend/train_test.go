// `cate train` through kills, under mpirun, and on a folder that its first version wrote.

package endtoend

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"cate/internal/model"
	"cate/internal/rundir"
)

// train gives the arguments that make a classifier with the tiny model.
func train(data, run, flags string) []string {
	return append([]string{"train"}, pretrain(data, run, flags)[1:]...)
}

func TestTrainResumesToTheSameBytesAfterKills(t *testing.T) {
	const flags = "--steps 300 --checkpoint-every 50"
	data, whole, killed := videos(t, 20), newRun(t), newRun(t)
	start(t, train(data, whole, flags)...).ends(0, "cate predict")
	for _, step := range []int{1, 120} {
		start(t, train(data, killed, flags)...).reaches(filepath.Join(killed, rundir.PretrainDir), step).
			signal(syscall.SIGKILL).ends(-1)
	}
	start(t, "report", killed, "-o", filepath.Join(t.TempDir(), "early.html")).ends(0, "is unfinished")
	start(t, train(data, killed, flags)...).ends(0, "resuming from step")
	require.Equal(t, contents(t, whole)[model.FileName], contents(t, killed)[model.FileName])

	require.NoError(t, os.Remove(filepath.Join(killed, "train-result.json"))) // as if killed before its last write
	start(t, train(data, killed, flags)...).ends(0, "writing the report")
	require.Equal(t, contents(t, whole)[model.FileName], contents(t, killed)[model.FileName])
}

func TestTrainRefusesSeveralProcesses(t *testing.T) {
	spread(t, 2, "", train(storedLabels, newRun(t), "")...).ends(2, "runs as one process")
}

// The stored run was given a minute, which came to 4 steps.
func TestAStoredTrainFolderKeepsItsResultAndItsPlan(t *testing.T) {
	run := newRun(t)
	require.NoError(t, os.CopyFS(run, os.DirFS("testdata/v3/train")))
	require.NoError(t, os.WriteFile(filepath.Join(run, "report.html"), nil, 0o666))
	args := []string{"train", storedLabels, "-o", run, "--device=cpu", "--time=1m"}
	start(t, args...).ends(0, "already finished", "On 2 held-out videos", "Kept the pretrained encoder")

	want := weights(t, run)
	require.NoError(t, os.Remove(filepath.Join(run, model.FileName)))
	require.NotContains(t, start(t, args...).ends(0, "pretrain for 4 steps"), "timing")
	require.Equal(t, model.Part("encoder", want), model.Part("encoder", weights(t, run)))
}
