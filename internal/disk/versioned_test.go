package disk

import (
	"io/fs"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

type stored struct {
	Version int `json:"version"`
	Count   int `json:"count"`
}

func TestANewerFileIsNotTakenForADamagedOne(t *testing.T) {
	for text, want := range map[string]error{
		`{"version": 1, "count": 4}`:  nil,
		`{"version": 2, "count": 4}`:  nil,
		`{"count": [], "version": 3}`: ErrNewer,
		`{"version": 2, "count": []}`: ErrDamaged,
		`{"version": 2, "cou`:         ErrDamaged,
		`{"count": 4}`:                ErrDamaged,
		``:                            ErrDamaged,
	} {
		err := DecodeVersioned("a.json", []byte(text), 2, &stored{})
		require.ErrorIs(t, err, want, text)
		if want != nil {
			require.ErrorContains(t, err, "a.json")
		}
	}
}

func TestWrittenJSONReadsBack(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.json")
	var got stored
	require.ErrorIs(t, ReadVersioned(path, 1, &got), fs.ErrNotExist)
	require.NoError(t, WriteJSON(path, stored{Version: 1, Count: 4}))
	require.NoError(t, ReadVersioned(path, 1, &got))
	require.Equal(t, stored{Version: 1, Count: 4}, got)
}
