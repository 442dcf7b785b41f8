// Package endtoend drives the built program as a user would: it kills it, fills its disk, and starts it under mpirun.
package endtoend

import (
	"bytes"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"cate"
	"cate/internal/hub/hubtest"
	"cate/internal/model"
	"cate/internal/rundir"
	"cate/internal/tensor"
	"cate/internal/video"
	"cate/internal/video/videotest"
	"cate/internal/work"
)

// home holds the program and the scan cache. Any user may read it.
var home string

func TestMain(m *testing.M) {
	var err error
	if home, err = os.MkdirTemp("", "cate-endtoend"); err != nil {
		log.Fatal(err)
	}
	_ = os.Chmod(home, 0o755)
	_ = os.Setenv("CATE_CACHE", filepath.Join(home, "cache"))
	hubtest.Isolate(home)
	_ = os.Setenv("GOMAXPROCS", "1") // for the program: a tiny model's threads would only wait for one another
	m.Run()
	_ = os.RemoveAll(home)
}

var build = sync.OnceValues(func() ([]byte, error) {
	_, _ = os.ReadDir("../../cmd/cate") // so that go test's cache notices a change there
	return exec.Command("go", "build", "-o", filepath.Join(home, "cate"), "../../cmd/cate").CombinedOutput()
})

func program(t *testing.T) string {
	t.Helper()
	output, err := build()
	require.NoError(t, err, "%s", output)
	return filepath.Join(home, "cate")
}

// tiny is a model that trains in a moment, with every source of randomness turned on.
const tiny = "--device cpu --preset small --frames 2 --stride 1 --size 16 --width 4 " +
	"--hidden 16 --heads 2 --layers 1 --out 8 " +
	"--encode crop,time --jitter 1 --blur 0.5 --batch 8 "

// endless is more steps than any test waits for.
const endless = "--steps 1000000 "

// pretrain gives the arguments that pretrain the tiny model.
func pretrain(data, run, flags string) []string {
	return append([]string{"pretrain", data, "-o", run}, strings.Fields(tiny+flags)...)
}

// process is a command with all that it has printed.
type process struct {
	*exec.Cmd
	t      *testing.T
	output bytes.Buffer
	ended  chan struct{}
}

func launch(t *testing.T, cmd *exec.Cmd) *process {
	t.Helper()
	p := &process{Cmd: cmd, t: t, ended: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = &p.output, &p.output
	require.NoError(t, cmd.Start())
	go func() {
		_ = cmd.Wait() // the status is in ProcessState
		close(p.ended)
	}()
	t.Cleanup(func() { <-p.ended }) // the test's context has ended it
	return p
}

func start(t *testing.T, args ...string) *process {
	t.Helper()
	return launch(t, exec.CommandContext(t.Context(), program(t), args...))
}

// limited starts the program under a ulimit.
func limited(t *testing.T, limit string, args ...string) *process {
	t.Helper()
	shell := []string{"-c", "ulimit " + limit + ` && exec "$@"`, "sh", program(t)}
	return launch(t, exec.CommandContext(t.Context(), "sh", append(shell, args...)...))
}

// ends waits for an exit status and for words in the output, which it returns.
func (p *process) ends(status int, words ...string) string {
	p.t.Helper()
	<-p.ended
	text := p.output.String()
	require.Equal(p.t, status, p.ProcessState.ExitCode(), text)
	require.NotContains(p.t, text, "goroutine ")
	for _, want := range words {
		require.Contains(p.t, text, want)
	}
	return text
}

// fails wants status 1, and one last line with all the words.
func (p *process) fails(words ...string) {
	p.t.Helper()
	_, line, _ := strings.Cut(p.ends(1), "cate: ")
	require.Equal(p.t, 1, strings.Count(line, "\n"), line)
	for _, want := range words {
		require.Contains(p.t, line, want)
	}
}

// until waits for something that the process must bring about before it ends.
func (p *process) until(done func() bool) {
	p.t.Helper()
	for !done() {
		select {
		case <-p.ended:
			require.FailNow(p.t, "it ended too soon", p.output.String())
		case <-time.After(time.Millisecond):
		}
	}
}

func (p *process) reaches(run string, step int) *process {
	p.t.Helper()
	p.until(func() bool { return logged(run) >= step })
	return p
}

func (p *process) signal(s syscall.Signal) *process {
	require.NoError(p.t, p.Process.Signal(s))
	return p
}

func newRun(t *testing.T) string { return filepath.Join(t.TempDir(), "run") }

// videos writes n videos of noise into two class folders. About a fifth are held out.
func videos(t *testing.T, n int) string {
	dir := filepath.Join(t.TempDir(), "data")
	for i := range n {
		writeVideo(t, filepath.Join(dir, fmt.Sprint("class", i%2), fmt.Sprintf("%02d.mp4", i)), i, 8)
	}
	return dir
}

func writeVideo(t *testing.T, path string, seed, frames int) {
	noise := rand.NewChaCha8([32]byte{byte(seed)})
	format := video.WriteOptions{Width: 32, Height: 32, FPS: 10}
	videotest.Write(t, path, format, frames, func(_ int, rgb []byte) { _, _ = noise.Read(rgb) })
}

// trainingFiles are the paths of a set's training videos.
func trainingFiles(t *testing.T, data string) (paths []string) {
	set, err := cate.OpenData(t.Context(), data, cate.DataOptions{}, cate.Options{})
	require.NoError(t, err)
	for _, f := range set.Summary().Files {
		if f.Split == "train" {
			paths = append(paths, f.Path)
		}
	}
	return paths
}

// logged counts the steps in a run's metrics.
func logged(run string) int {
	text, _ := os.ReadFile(filepath.Join(run, "metrics.jsonl"))
	return bytes.Count(text, []byte("\n"))
}

// metrics reads a run's metrics, and clears the fields that depend on timing.
func metrics(t *testing.T, run string) []work.Metrics {
	all, err := rundir.ReadMetrics(run)
	require.NoError(t, err)
	for i := range all {
		all[i].Time, all[i].ClipsPerSecond, all[i].InputWait = time.Time{}, 0, 0
	}
	return all
}

func checkpoint(run string, step int) string {
	return filepath.Join(run, "checkpoints", fmt.Sprintf("step-%010d.safetensors", step))
}

// saved gives the steps of a run's checkpoints.
func saved(run string) (steps []int) {
	entries, _ := os.ReadDir(filepath.Join(run, "checkpoints"))
	for _, e := range entries {
		var step int
		if _, err := fmt.Sscanf(e.Name(), "step-%d.safetensors", &step); err == nil {
			steps = append(steps, step)
		}
	}
	return steps
}

// rewound copies a finished run, and leaves the copy as if it had been killed just after saving a step.
func rewound(t *testing.T, finished string, step int) string {
	run := newRun(t)
	require.NoError(t, os.CopyFS(run, os.DirFS(finished)))
	require.NoError(t, os.Remove(filepath.Join(run, model.FileName)))
	for _, later := range saved(run) {
		if later > step {
			require.NoError(t, os.Remove(checkpoint(run, later)))
		}
	}
	return run
}

func weights(t *testing.T, path string) tensor.Named {
	t.Helper()
	f, err := model.Load(path)
	require.NoError(t, err)
	return f.Weights
}

func requireSameRun(t *testing.T, want, got string) {
	t.Helper()
	require.Zero(t, distance(weights(t, want), weights(t, got), ""))
	require.Equal(t, metrics(t, want), metrics(t, got))
}

// distance is the relative norm of the difference, over the tensors whose names contain part, as one vector.
func distance(want, got tensor.Named, part string) float64 {
	var difference, norm float64
	for name, w := range want {
		if !strings.Contains(name, part) {
			continue
		}
		for i := range w.Data {
			difference += math.Pow(float64(w.Data[i]-got[name].Data[i]), 2)
			norm += math.Pow(float64(w.Data[i]), 2)
		}
	}
	return math.Sqrt(difference / norm)
}

// contents are all the files of a folder.
func contents(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	top, _ := filepath.Glob(filepath.Join(dir, "*"))
	below, _ := filepath.Glob(filepath.Join(dir, "*", "*"))
	for _, path := range slices.Concat(top, below) {
		text, _ := os.ReadFile(path) // a folder has none
		files[path[len(dir)+1:]] = string(text)
	}
	require.NotEmpty(t, files)
	return files
}
