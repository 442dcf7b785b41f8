package disk

import (
	"io"
	"os"
	"path/filepath"
	"strings"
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

	require.NoError(t, Output{Path: path, Force: true}.Check())
	require.ErrorContains(t, Output{Path: filepath.Dir(path)}.Check(), "it is a folder")
	require.ErrorContains(t, Output{Path: filepath.Join(path, "below")}.Check(), "not a directory")

	kept, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, "old", string(kept))
	left, err := os.ReadDir(filepath.Dir(path))
	require.NoError(t, err)
	require.Len(t, left, 1)
}

func TestAnyNameThatFitsCanBeWritten(t *testing.T) {
	dir := t.TempDir()
	names := []string{strings.Repeat("x", MaxName), strings.Repeat("日", MaxName/3), strings.Repeat("\xa9", MaxName)}
	for _, name := range names {
		path := filepath.Join(dir, name)
		require.NoError(t, Output{Path: path, Force: true}.Check())
		require.NoError(t, WriteBytes(path, []byte(name)))
		written, err := os.ReadFile(path)
		require.NoError(t, err)
		require.Equal(t, name, string(written))
	}
	require.ErrorIs(t, Output{Path: filepath.Join(dir, names[0]+"x")}.Check(), syscall.ENAMETOOLONG)
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	require.Len(t, left, len(names))
}

func TestShortenKeepsCharactersWhole(t *testing.T) {
	for limit, want := range map[int]string{1: "a", 3: "a", 4: "a日", 7: "a日", 8: "a日🎬", 9: "a日🎬"} {
		require.Equal(t, want, Shorten("a日🎬", limit))
	}
}
