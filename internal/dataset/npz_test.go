package dataset

import (
	"archive/zip"
	"bytes"
	"fmt"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"cate/internal/disk"
)

func TestRowsThatAnArchiveLacksTakeNoMemory(t *testing.T) {
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	member, err := archive.Create("latents_classes.npy")
	require.NoError(t, err)
	header := fmt.Sprintf("{'descr': '<i8', 'fortran_order': False, 'shape': (%d, 6), }\n", maxArrayRows)
	_, err = fmt.Fprintf(member, "\x93NUMPY\x01\x00%c\x00%s%s", len(header), header, make([]byte, 2*6*8))
	require.NoError(t, err)
	require.NoError(t, archive.Close())
	path := filepath.Join(t.TempDir(), "dsprites.npz")
	require.NoError(t, disk.WriteBytes(path, file.Bytes()))

	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err = Open(path, Options{})
	runtime.ReadMemStats(&after)
	require.ErrorContains(t, err, "its header gives 4194304 rows, but only 2 can be read")
	require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(16<<20))
}
