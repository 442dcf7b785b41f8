// Counts and sizes that no machine has the memory for.

package endtoend

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"cate/internal/model"
)

func TestWhatCannotFitIsRefusedWithItsLimit(t *testing.T) {
	dir := t.TempDir()
	withClip := func(name string, frames, size int) string {
		f, err := model.Load("testdata/v3")
		require.NoError(t, err)
		f.Settings.Frames, f.Settings.Size = frames, size
		require.NoError(t, f.Save(filepath.Join(dir, name)))
		return filepath.Join(dir, name)
	}
	// The file is sparse, and holds all of the 6 GiB that its pickle states.
	sparse := filepath.Join(dir, "sparse.pth")
	require.NoError(t, os.WriteFile(sparse, []byte("\x80\x04\x8e\x00\x00\x00\x80\x01\x00\x00\x00"), 0o666))
	require.NoError(t, os.Truncate(sparse, 7<<30))
	start(t, "export", "testdata/v3", "-o", filepath.Join(dir, "trunk.safetensors")).ends(0)
	words := strings.NewReplacer(
		"MODEL", "testdata/v3", "DATA", storedVideos, "DIR", dir,
		"HUGE", withClip("huge.safetensors", 1024, 2048), "LARGE", withClip("large.safetensors", 128, 1024),
	)
	for _, c := range []struct {
		command string
		status  int
		cause   string
	}{
		{"embed MODEL absent -o DIR/a.npy --windows 2000000000", 2, "windows must be at most 100000"},
		{"pretrain absent -o DIR/run --workers 2000000000", 2, "workers must be from 0 to 4096"},
		{"import DIR/trunk.safetensors -o DIR/a.safetensors --frames 1024 --size 2048", 2, "the limit is 250"},
		{"import DIR/sparse.pth -o DIR/a.safetensors", 1, "would take about 21.0 GiB, and may take 2.9 GiB"},
		{"embed DIR/sparse.pth DATA -o DIR/a.npy", 1, "would take about 21.0 GiB, and may take 2.9 GiB"},
		{"embed HUGE DATA -o DIR/a.npy", 1, "the limit is 250"},
		{"embed LARGE DATA -o DIR/a.npy --device cpu", 1, "and may take 2.9 GiB"},
		{"bench embed --preset small --batch 65536 --device cpu", 1, "and may take 2.9 GiB"},
		{"bench step --preset small --batch 65536 --frames 2 --size 8 --device cpu", 1, "the loss over a batch"},
		{"pretrain DATA -o DIR/run --all --batch 2 --epochs 1000000000 --device cpu", 2, "the limit is 1000000000"},
		{"demo -o DIR/demo --videos 2000000000", 2, "at most 10000"},
		{"ablate encoding DATA -o DIR/study --seeds 2000000000", 2, "at most 1000"},
		{"embed MODEL DATA -o DIR/a.npy --windows 100000 --workers 4096 --device cpu", 0, "Wrote 4 rows"},
	} {
		args := strings.Fields(c.command)
		for i := range args {
			args[i] = words.Replace(args[i])
		}
		limited(t, "-v 6000000", args...).ends(c.status, c.cause)
	}
}
