package video

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

var (
	fixtureDir string
	whole      = Box{W: 1, H: 1}
)

func TestMain(m *testing.M) {
	var err error
	if fixtureDir, err = os.MkdirTemp("", "video"); err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(fixtureDir) }()
	m.Run()
}

var makeFixtures = sync.OnceValue(func() error {
	for _, script := range []string{"testdata/make-awkward.sh", "testdata/make-more.sh"} {
		if out, err := exec.Command("bash", script, fixtureDir).CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w: %s", script, err, out)
		}
	}
	return nil
})

func fixture(t testing.TB, name string) string {
	t.Helper()
	require.NoError(t, makeFixtures())
	return filepath.Join(fixtureDir, name)
}

func shared(t testing.TB, pattern string) []string {
	t.Helper()
	paths, err := filepath.Glob("../../../shared/data/" + pattern)
	require.NoError(t, err)
	if len(paths) == 0 {
		t.Skipf("../shared/data/%s is absent", pattern)
	}
	return paths
}

// ffmpeg runs the command on arguments that have no spaces in them, and returns its output.
func ffmpeg(t testing.TB, format string, values ...any) []byte {
	t.Helper()
	var complaints bytes.Buffer
	command := exec.Command("ffmpeg", strings.Fields("-nostdin -v error -y "+fmt.Sprintf(format, values...))...)
	command.Stderr = &complaints
	out, err := command.Output()
	require.NoError(t, err, complaints.String())
	return out
}

// oracle is every frame as the ffmpeg command shows it, [frames, height, width, 3].
func oracle(t testing.TB, path string, width, height int) []byte {
	t.Helper()
	const flags = "bilinear+accurate_rnd+full_chroma_int+full_chroma_inp"
	filter := fmt.Sprintf("scale=%d:%d:flags=%s,format=gbrp", width, height, flags)
	return ffmpeg(t, "-threads 1 -i %s -fps_mode passthrough -vf %s -pix_fmt rgb24 -f rawvideo -", path, filter)
}

func mustOpen(t testing.TB, path string) *Reader {
	t.Helper()
	r, err := Open(path)
	require.NoError(t, err)
	t.Cleanup(r.Close)
	return r
}

// small is every frame of a video, [frames, 16, 24, 3].
func small(t testing.TB, path string) []byte {
	t.Helper()
	return read(t, mustOpen(t, path), whole, 24, 16)
}

// prepared transcodes a video, and returns the result's path.
func prepared(t testing.TB, path string) string {
	t.Helper()
	out := filepath.Join(t.TempDir(), "prepared.mp4")
	require.NoError(t, Transcode(t.Context(), path, out, TranscodeOptions{}))
	return out
}

// read returns a box of some frames, or of all if none is named, [frames, height, width, 3].
func read(t testing.TB, r *Reader, box Box, width, height int, frames ...int) []byte {
	t.Helper()
	if len(frames) == 0 {
		for frame := range r.Info().Frames {
			frames = append(frames, frame)
		}
	}
	size := height * width * 3
	rgb := make([]byte, len(frames)*size)
	cuts := make([]Cut, len(frames))
	for i, frame := range frames {
		cuts[i] = Cut{Frame: frame, Box: box, Width: width, Height: height, RGB: rgb[i*size:][:size]}
	}
	require.NoError(t, r.Read(cuts))
	return rgb
}

// distance is the root mean square difference, in levels.
func distance(t testing.TB, a, b []byte) float64 {
	t.Helper()
	require.Equal(t, len(a), len(b))
	var sum float64
	for i := range a {
		d := float64(a[i]) - float64(b[i])
		sum += d * d
	}
	return math.Sqrt(sum / float64(len(a)))
}

func load(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return data
}

func save(t testing.TB, dir, name string, data []byte) string {
	t.Helper()
	path := filepath.Join(dir, name)
	require.NoError(t, os.WriteFile(path, data, 0o666))
	return path
}
