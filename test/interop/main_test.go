// Package interop_test checks the cate command against the Python packages that it trades files with. The tests run
// only where CATE_PYTHON names an interpreter that has them, as under `make test-interop`.
package interop_test

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"cate/internal/engine"
	"cate/internal/model"
	"cate/internal/safetensors"
)

const tolerance = 1e-4

var (
	interpreter = os.Getenv("CATE_PYTHON")
	scratch     string // lasts for all tests

	build = sync.OnceValues(func() ([]byte, error) {
		return exec.Command("go", "build", "-o", scratch, "../../cmd/cate").CombinedOutput()
	})
)

func TestMain(m *testing.M) {
	var err error
	if scratch, err = os.MkdirTemp("", "cate-interop"); err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	m.Run()
}

// run returns a command's standard output.
func run(t *testing.T, program string, args ...string) []byte {
	t.Helper()
	if interpreter == "" {
		t.Skip("CATE_PYTHON names no interpreter: run `make test-interop`")
	}
	var errors bytes.Buffer
	command := exec.CommandContext(t.Context(), program, args...)
	command.Stderr = &errors
	command.Env = append(os.Environ(), "CATE_CACHE="+scratch, "PYTHONPATH=../../bench:"+os.Getenv("PYTHONPATH"))
	out, err := command.Output()
	require.NoError(t, err, "%s %v\n%s", program, args, &errors)
	return out
}

func cate(t *testing.T, args ...string) {
	t.Helper()
	out, err := build()
	require.NoError(t, err, "%s", out)
	run(t, filepath.Join(scratch, "cate"), args...)
}

// consume returns what one of consume.py's readers found.
func consume[T any](t *testing.T, args ...string) (found T) {
	t.Helper()
	printed := run(t, interpreter, append([]string{"consume.py"}, args...)...)
	require.NoError(t, json.Unmarshal(printed, &found))
	return found
}

// sample is a folder whose case.safetensors holds two clips.
type sample struct {
	folder   string
	pixels   []byte    // [2, T, S, S, 3]
	features []float32 // [2, F], if a published network gave them
}

func (s sample) path(name string) string { return filepath.Join(s.folder, name) }

func (s sample) casePath() string { return s.path("case.safetensors") }

// publish has publish.py save a project's network in a new sample's folder.
func publish(t *testing.T, project string) sample {
	t.Helper()
	s := sample{folder: t.TempDir()}
	run(t, interpreter, "publish.py", project, s.folder)
	tensors, _, err := safetensors.ReadFile(s.casePath())
	require.NoError(t, err)
	s.features = tensors["features"].Data
	for _, v := range tensors["pixels"].Data {
		s.pixels = append(s.pixels, byte(v))
	}
	return s
}

// encode runs a model on exact pixels, which a video's decoding and scaling would change.
func encode(t *testing.T, path string, pixels []byte) []float32 {
	t.Helper()
	f, err := model.Load(path)
	require.NoError(t, err)
	device, err := engine.Open(engine.Options{Device: "cpu", Precision: "float32"})
	require.NoError(t, err)
	defer device.Close()
	encoder, err := model.Freeze(device, f)
	require.NoError(t, err)
	defer encoder.Free()
	features, err := encoder.Features(pixels)
	require.NoError(t, err)
	return features
}

// requireSame also refuses values so small that any would pass.
func requireSame(t *testing.T, want, got []float32) {
	t.Helper()
	require.Len(t, got, len(want))
	require.Greater(t, slices.Max(want), float32(0.1))
	var worst float32
	for i := range want {
		worst = max(worst, want[i]-got[i], got[i]-want[i])
	}
	t.Logf("values up to %.3g differ by at most %.2g", slices.Max(want), worst)
	require.InDelta(t, 0, worst, tolerance)
}
