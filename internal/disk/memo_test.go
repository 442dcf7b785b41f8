package disk

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAFullMemoGivesWhatItHasAndTakesNoMore(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("CATE_CACHE", dir)
	OpenMemo("test").Put(MemoKey{1}, []byte("first"))
	sparse := filepath.Join(dir, "test", "00", "large")
	require.NoError(t, os.WriteFile(sparse, nil, 0o666))
	require.NoError(t, os.Truncate(sparse, mostKept))

	full := OpenMemo("test")
	full.Put(MemoKey{2}, []byte("second"))
	require.Equal(t, []byte("first"), full.Get(MemoKey{1}))
	require.Nil(t, full.Get(MemoKey{2}))
}
