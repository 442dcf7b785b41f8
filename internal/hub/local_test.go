package hub

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"cate/internal/hub/hubtest"
)

func TestAFolderOfTheCacheGivesItsSnapshot(t *testing.T) {
	s := newScene(t)
	s.asPython(needed...)
	c := s.snapshot.cache
	gives := func(dir string) {
		t.Helper()
		require.True(t, IsFolder(dir))
		found, err := Local(dir)
		require.NoError(t, err)
		require.Equal(t, s.snapshot.dir(), found)
	}
	gives(s.snapshot.dir())
	second := c.snapshot(strings.Repeat("0", 40))
	require.NoError(t, os.Mkdir(second.dir(), 0o777))
	gives(string(c))

	require.NoError(t, os.RemoveAll(c.path("refs")))
	_, err := Local(string(c))
	require.ErrorContains(t, err, "2 commits and no main branch")
	require.NoError(t, os.Remove(second.dir()))
	gives(string(c))

	blob := c.blob(s.hash(safetensorsFile))
	s.write(blob, []byte("altered"))
	_, err = Local(string(c))
	require.ErrorIs(t, err, ErrDamaged)
	require.NoError(t, os.Remove(blob))
	_, err = Local(s.snapshot.dir())
	require.ErrorContains(t, err, "a blob that is missing")

	require.False(t, IsFolder(s.Cache))
	require.Empty(t, s.Requests())
}

func TestACloneNeedsTheWeightsThatAreRead(t *testing.T) {
	pointer := []byte("version https://git-lfs.github.com/spec/v1\noid sha256:ae1e\nsize 88249960\n")
	files := hubtest.Files{ConfigFile: []byte("{}"), pickleFile: pointer}
	_, err := Local(files.Write(t))
	require.ErrorContains(t, err, "pytorch_model.bin is only a pointer of Git LFS: run `git lfs pull`")

	files[safetensorsFile] = []byte("pulled")
	_, err = Local(files.Write(t))
	require.NoError(t, err)
}
