// Files that version 1 of each format wrote. They are never made again: a later release must go on reading them.

package endtoend

import (
	"encoding/json"
	"image"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"cate"
	"cate/internal/disk"
	"cate/internal/safetensors"
)

const (
	v1Videos = "testdata/v1/videos"
	v1Model  = "testdata/v1/model.safetensors" // what testdata/v1/run, which stopped at step 3 of 4, went on to
)

func v1Run(t *testing.T) string {
	run := newRun(t)
	require.NoError(t, os.CopyFS(run, os.DirFS("testdata/v1/run")))
	return run
}

func TestAVersion1RunResumes(t *testing.T) {
	run, want := v1Run(t), weights(t, v1Model)
	start(t, "pretrain", v1Videos, "-o", run, "--device=cpu").ends(0, "resuming from step 3")
	require.Len(t, metrics(t, run), 4)
	// Another FFmpeg may scale a little differently, so the bar is a share of what the last step changed.
	for _, part := range []string{".weight", "running_"} {
		require.Less(t, distance(want, weights(t, run), part), distance(want, weights(t, checkpoint(run, 3)), part)/5, part)
	}
}

func TestAVersion1ModelGivesItsFeatures(t *testing.T) {
	m, err := cate.Open(v1Model, cate.Options{Device: "cpu"})
	require.NoError(t, err)
	defer m.Close()
	var frames []image.Image
	for i := range 2 {
		frame := image.NewGray(image.Rect(0, 0, 32, 32))
		for at := range frame.Pix {
			frame.Pix[at] = byte(4*(at/32) + 3*i*(at%32))
		}
		frames = append(frames, frame)
	}
	got, err := m.EmbedFrames(frames)
	require.NoError(t, err)
	text, err := os.ReadFile("testdata/v1/features.json")
	require.NoError(t, err)
	var want []float32
	require.NoError(t, json.Unmarshal(text, &want))
	require.InDeltaSlice(t, want, got, 0.01*float64(slices.Max(want)))
}

func TestNewerVersionsAreRefused(t *testing.T) {
	const refusal = "written by a newer cate"
	run := v1Run(t)
	manifest := strings.Replace(contents(t, run)["run.json"], `"version": 1`, `"version": 2`, 1)
	require.NoError(t, os.WriteFile(filepath.Join(run, "run.json"), []byte(manifest), 0o666))
	start(t, "pretrain", v1Videos, "-o", run).fails("run.json", refusal)

	run = v1Run(t)
	tensors, metadata, err := safetensors.ReadFile(checkpoint(run, 3))
	require.NoError(t, err)
	metadata["cate"] = "2"
	require.NoError(t, disk.Write(checkpoint(run, 4), func(w io.Writer) error { return safetensors.Write(w, tensors, metadata) }))
	start(t, "pretrain", v1Videos, "-o", run).fails(checkpoint(run, 4), refusal) // not taken for damage, and replaced
	start(t, "embed", checkpoint(run, 4), v1Videos, "-o", filepath.Join(run, "out.npy")).fails(refusal)
}
