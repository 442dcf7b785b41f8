// Stopping a run, and going on with it.

package endtoend

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"cate/internal/model"
)

var kills = flag.Int("kills", 6, "how often TestKillsChangeNothing kills its run")

// short leaves checkpoints at steps 2, 4 and 6.
const short = "--steps 6 --checkpoint-every 2 "

func finished(t *testing.T, data, flags string) string {
	t.Helper()
	run := newRun(t)
	start(t, pretrain(data, run, flags)...).ends(0)
	return run
}

func TestKillsChangeNothing(t *testing.T) {
	const every = 2
	data, run := videos(t, 20), newRun(t)
	flags := fmt.Sprintf("--steps %d --micro-batch 4 --checkpoint-every %d", 5**kills+20, every)
	isSaving := func() bool {
		pending, _ := filepath.Glob(filepath.Join(run, "checkpoints", ".step-*"))
		return len(pending) > 0
	}
	random := rand.New(rand.NewPCG(1, 2))
	duringSave := 0
	for i := range *kills {
		p := start(t, pretrain(data, run, flags)...)
		before := logged(run)
		switch i % 3 {
		case 0: // while it starts
			time.Sleep(time.Duration(random.IntN(200)) * time.Millisecond)
		case 1: // within a step
			p.reaches(run, before+every+1+random.IntN(3))
			time.Sleep(time.Duration(random.IntN(10000)) * time.Microsecond)
		case 2:
			p.reaches(run, before+1).until(func() bool { return isSaving() || logged(run) > before+2*every })
		}
		p.signal(syscall.SIGKILL).ends(-1)
		if i%3 == 2 && isSaving() {
			duringSave++
		}
		newest := slices.Max(append(saved(run), 0))
		require.LessOrEqual(t, logged(run)-newest, every, "steps lost")
		require.GreaterOrEqual(t, logged(run), newest, "metrics lost")
		for _, step := range saved(run) {
			weights(t, checkpoint(run, step))
		}
	}
	t.Logf("%d of %d kills came during a save", duringSave, *kills)
	resumed := fmt.Sprintf("resuming from step %d\n", slices.Max(saved(run)))
	start(t, pretrain(data, run, flags)...).ends(0, resumed)

	unbroken := finished(t, data, flags)
	requireSameRun(t, unbroken, run)
	require.NotNil(t, metrics(t, run)[0].Probe)
	names := func(dir string) []string { return slices.Collect(maps.Keys(contents(t, dir))) }
	require.ElementsMatch(t, names(unbroken), names(run))
}

func TestSignalsSaveFirst(t *testing.T) {
	data, run := videos(t, 20), newRun(t)
	for _, s := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGUSR1} {
		output := start(t, pretrain(data, run, endless+"--keep 2")...).reaches(run, logged(run)+1).signal(s).ends(130)
		require.Contains(t, output, fmt.Sprintf("saved at step %d of", logged(run)))
		require.Equal(t, logged(run), slices.Max(saved(run)))
	}
	require.Len(t, saved(run), 2)
}

func TestWhatMayChangeOnResuming(t *testing.T) {
	data := videos(t, 20)
	whole := finished(t, data, short+"--micro-batch 4")

	t.Run("not a setting", func(t *testing.T) {
		run := rewound(t, whole, 2)
		before := contents(t, run)
		for flags, want := range map[string]string{
			"--lr 0.3":        "lr (0.15, not 0.3)",
			"--steps 9":       "steps (6, not 9)",
			"--encode none":   "encode (crop,time, not none)",
			"--batch 64":      "batch (8, not 16)",
			"--micro-batch 2": "--micro-batch",
			"--all":           "data (",
			"--init " + whole: "init (",
		} {
			start(t, pretrain(data, run, short+flags)...).fails(want)
		}
		require.Equal(t, before, contents(t, run))
	})
	t.Run("not the stored settings", func(t *testing.T) {
		for _, finish := range []bool{false, true} {
			run := rewound(t, whole, 2)
			if finish {
				require.NoError(t, os.Link(filepath.Join(whole, model.FileName), filepath.Join(run, model.FileName)))
			}
			edited := strings.Replace(contents(t, run)["config.yaml"], "steps: 6", "steps: 9", 1)
			require.NoError(t, os.WriteFile(filepath.Join(run, "config.yaml"), []byte(edited), 0o666))
			start(t, "pretrain", data, "-o", run).fails("was edited", "steps (6, not 9)")
		}
	})
	t.Run("how it is carried out, and where the data is", func(t *testing.T) {
		run := rewound(t, whole, 2)
		moved := filepath.Join(t.TempDir(), "moved")
		require.NoError(t, os.CopyFS(moved, os.DirFS(data)))
		flags := strings.Fields("--device=cpu --workers=3 --no-cache --checkpoint-every=1 --keep=1 --micro-batch=8")
		args := append([]string{"pretrain", moved, "-o", run}, flags...)
		start(t, args...).ends(0, "resuming from step 2", "keeping the run's norm-group")
		requireSameRun(t, whole, run)
		require.Equal(t, []int{6}, saved(run))
		start(t, "pretrain", moved, "-o", run).ends(0, "already finished")
	})
	t.Run("a run's settings repeat it in a new folder", func(t *testing.T) {
		settings := filepath.Join(whole, "config.yaml")
		run := newRun(t)
		start(t, "pretrain", data, "-o", run, "--device=cpu", "--config", settings).ends(0)
		requireSameRun(t, whole, run)

		run = newRun(t) // 16 videos make two batches of 6
		start(t, "pretrain", data, "-o", run, "--config", settings, "--batch=6", "--epochs=2").ends(0)
		require.Equal(t, 4, logged(run))
	})
	t.Run("init gives the weights, and need not be given again", func(t *testing.T) {
		first := finished(t, data, short+"--lr 0 --init "+whole)
		require.Zero(t, distance(weights(t, whole), weights(t, first), ".weight"))
		run := rewound(t, first, 4)
		start(t, "pretrain", data, "-o", run, "--device=cpu").ends(0)
		requireSameRun(t, first, run)
		start(t, pretrain(data, newRun(t), "--width 8 --init "+whole)...).ends(2, "width (4, not 8)")
	})
}

func TestResumingWhenTheDataHasChanged(t *testing.T) {
	data := videos(t, 20)
	whole := finished(t, data, short)
	files := trainingFiles(t, data)
	name := func(path string) string { return path[len(data)+1:] }
	after := func(change func(dir string)) *process {
		dir := filepath.Join(t.TempDir(), "data")
		require.NoError(t, os.CopyFS(dir, os.DirFS(data)))
		change(dir)
		return start(t, pretrain(dir, rewound(t, whole, 2), short)...)
	}
	remove := func(paths ...string) func(string) {
		return func(dir string) {
			for _, path := range paths {
				require.NoError(t, os.Remove(filepath.Join(dir, name(path))))
			}
		}
	}
	after(remove(files[0])).ends(0, name(files[0])+": gone since the run began", "resuming from step 2")
	after(remove(files[:5]...)).fails(name(files[0]), "and 4 more: gone")
	shorten := func(dir string) { writeVideo(t, filepath.Join(dir, name(files[0])), 99, 5) }
	after(shorten).fails(name(files[0]), "another length")
	after(func(dir string) {
		for i := range 4 {
			writeVideo(t, filepath.Join(dir, "class0", fmt.Sprint("new", i, ".mp4")), 90+i, 8)
		}
	}).fails("other data")

	all, _ := filepath.Glob(filepath.Join(data, "class0", "*"))
	heldOut := all[slices.IndexFunc(all, func(path string) bool { return !slices.Contains(files, path) })]
	after(remove(heldOut)).ends(0, "held out now") // another takes its place in the holdout
}

func TestLabelsDoNotReachTheEncoder(t *testing.T) {
	data := videos(t, 10)
	paths, _ := filepath.Glob(filepath.Join(data, "*", "*"))
	unlabelled := filepath.Join(t.TempDir(), "list.csv")
	require.NoError(t, os.WriteFile(unlabelled, []byte("path\n"+strings.Join(paths, "\n")), 0o666))
	with, without := finished(t, data, short+"--all"), finished(t, unlabelled, short)
	require.NotNil(t, metrics(t, with)[0].Probe)
	require.Nil(t, metrics(t, without)[0].Probe)
	require.Zero(t, distance(weights(t, with), weights(t, without), ""))
}
