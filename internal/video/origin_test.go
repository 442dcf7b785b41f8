package video

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func transcoded(t *testing.T, src string, o TranscodeOptions) []byte {
	t.Helper()
	path := filepath.Join(t.TempDir(), "out.mp4")
	require.NoError(t, Transcode(t.Context(), src, path, o))
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return data
}

func saved(t *testing.T, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "saved.mp4")
	require.NoError(t, os.WriteFile(path, data, 0o666))
	return path
}

const someOrigin = 0xfedcba9876543210

func TestAnOriginFollowsTheVideoAndChangesNothingElse(t *testing.T) {
	withEach(t, &seekableCodecs, func(t *testing.T) {
		plain := transcoded(t, fixture(t, "base.mp4"), TranscodeOptions{})
		marked := transcoded(t, fixture(t, "base.mp4"), TranscodeOptions{Origin: someOrigin})
		require.Equal(t, plain, marked[:WithoutOrigin(bytes.NewReader(marked), int64(len(marked)))])

		want := mustOpen(t, saved(t, plain)).Info()
		require.Zero(t, want.Origin)
		want.Origin = someOrigin
		path := saved(t, marked)
		for range 2 { // the second time from the remembered index
			got, err := Verify(path)
			require.NoError(t, err)
			require.Equal(t, want, got)
		}
	})
}

func TestAnEditedVideoHasNoOrigin(t *testing.T) {
	marked := transcoded(t, fixture(t, "base.mp4"), TranscodeOptions{Origin: someOrigin})
	other := transcoded(t, fixture(t, "five.mp4"), TranscodeOptions{})
	edited := []string{saved(t, slices.Concat(other, marked[len(marked)-int(originSize):]))}

	slower := slices.Clone(marked) // by halving the track's ticks a second
	scale := slower[bytes.LastIndex(slower, []byte("mdhd"))+16:][:4]
	copy(scale, []byte{0, 0, 0xaf, 0xc8})
	edited = append(edited, saved(t, slower))

	for _, edit := range []string{"-t 1 -c copy", "-vf hflip"} {
		path := filepath.Join(t.TempDir(), "edited.mp4")
		ffmpeg(t, "-i %s -map_metadata 0 %s %s", saved(t, marked), edit, path)
		edited = append(edited, path)
	}
	for i, path := range edited {
		require.Zero(t, mustOpen(t, path).Info().Origin, i)
	}
}

func TestOriginVersion1(t *testing.T) {
	require.Equal(t, uint64(someOrigin), mustOpen(t, "testdata/origin-v1.mp4").Info().Origin)
}

// With MALLOC_PERTURB_, glibc fills the memory that it hands out, so an encoder that reads what it never wrote
// gives other bytes for each value.
func TestTranscodeIsRepeatable(t *testing.T) {
	const job = "CATE_TEST_TRANSCODE"
	if dir := os.Getenv(job); dir != "" {
		withEach(t, &seekableCodecs, func(t *testing.T) {
			for _, side := range []int{0, 38} {
				_, _ = os.Stdout.Write(transcoded(t, filepath.Join(dir, "in.mkv"), TranscodeOptions{ShortSide: side}))
			}
		})
		return
	}
	var outputs [][]byte
	for _, fill := range []string{"1", "170", "254"} {
		dir := t.TempDir()
		ffmpeg(t, "-f lavfi -i testsrc2=s=48x48:d=2,scroll=h=0.05 -c:v ffv1 %s/in.mkv", dir)
		child := exec.Command(os.Args[0], "-test.run=^TestTranscodeIsRepeatable$")
		child.Env = append(os.Environ(), job+"="+dir, "MALLOC_PERTURB_="+fill)
		output, err := child.Output()
		require.NoError(t, err)
		require.Equal(t, 2*len(seekableCodecs), bytes.Count(output, []byte("ftypisom")))
		outputs = append(outputs, output)
	}
	require.True(t, bytes.Equal(outputs[0], outputs[1]) && bytes.Equal(outputs[0], outputs[2]))
}
