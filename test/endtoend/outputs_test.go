// Outputs, where it takes a real process: a disk that fills, and a shell's redirections.

package endtoend

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAFullDiskLeavesTheEarlierEmbeddings(t *testing.T) {
	data, out := videos(t, 4), t.TempDir()
	embed := []string{"embed", finished(t, data, short), data, "-o", filepath.Join(out, "rows.npy")}
	start(t, embed...).ends(0)
	earlier := contents(t, out)
	require.Len(t, earlier, 2)
	limited(t, "-f 1", append(embed, "--hop", "0.2")...).fails("cannot write", "rows.npy")
	require.Equal(t, earlier, contents(t, out))

	// With long names, the rows fit in the limit and their names do not.
	long := filepath.Join(t.TempDir(), "long")
	writeVideo(t, filepath.Join(long, strings.Repeat(strings.Repeat("x", 200)+"/", 12), "0.mp4"), 0, 8)
	embed[2] = long
	limited(t, "-f 2", embed...).fails("cannot write", "rows.csv")
	require.Equal(t, earlier, contents(t, out))
}

func TestStandardOutputHoldsTheOutputAlone(t *testing.T) {
	const weights = "../../internal/exchange/testdata/export-v2.safetensors"
	dir := t.TempDir()
	start(t, "import", weights, "-o", filepath.Join(dir, "model.safetensors")).ends(0)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "log"), []byte("earlier\n"), 0o666))
	const script = `"$0" import "$1" -o /dev/stdout >>"$2/log" && "$0" import "$1" -o /dev/stdout | cat >"$2/piped"`
	launch(t, exec.CommandContext(t.Context(), "sh", "-c", script, program(t), weights, dir)).ends(0, "Read a ResNet")
	got := contents(t, dir)
	require.Equal(t, got["model.safetensors"], got["piped"])
	require.Equal(t, "earlier\n"+got["model.safetensors"], got["log"])
}
