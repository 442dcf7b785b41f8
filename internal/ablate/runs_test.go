package ablate

import (
	"io/fs"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOnlyLinksToRunsAreReplaced(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.Symlink("/my/best/run", "mine"))
	require.ErrorIs(t, relink("mine", "../runs/b"), fs.ErrExist)
	require.NoError(t, relink("row", "../runs/a"))
	require.NoError(t, relink("row", "../runs/b"))
	for link, want := range map[string]string{"mine": "/my/best/run", "row": "../runs/b"} {
		got, err := os.Readlink(link)
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
}
