package disk

import (
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestFailedWriteKeepsTheOldFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "file")
	require.NoError(t, WriteBytes(path, []byte("old")))

	err := Write(path, func(w io.Writer) error {
		_, _ = w.Write(make([]byte, 3<<20))
		return syscall.ENOSPC
	})
	require.EqualError(t, err, "cannot write "+path+": no space left on device")

	require.NoError(t, CheckWritable(path))
	require.ErrorContains(t, CheckWritable(filepath.Dir(path)), "it is a folder")
	require.ErrorContains(t, CheckWritable(filepath.Join(path, "below")), "not a directory")

	kept, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, "old", string(kept))
	left, err := os.ReadDir(filepath.Dir(path))
	require.NoError(t, err)
	require.Len(t, left, 1)
}
