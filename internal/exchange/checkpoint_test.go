// Reading what torch.save writes. testdata/pickles.py makes the files.

package exchange

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"cate/internal/safetensors"
	"cate/internal/tensor"
)

func fixture(t *testing.T, name string) []byte {
	data, err := os.ReadFile(filepath.Join("testdata", name))
	require.NoError(t, err)
	return data
}

func read(data []byte) (checkpoint, error) {
	return readCheckpoint(io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))))
}

func TestPicklesAreReadAsDataAlone(t *testing.T) {
	for _, name := range []string{"zip.pth", "legacy.pth"} {
		c, err := read(fixture(t, name))
		require.NoError(t, err, name)

		require.Equal(t, map[string]string{"cfg": "text"}, c.text)
		require.Len(t, c.tensors, 7)
		for layout, got := range c.tensors {
			require.Equal(t, tensor.Tensor{Dims: []int{2, 3}, Data: []float32{0, 1, 2, 3, 4, 5}}, got, layout)
		}
		require.NoFileExists(t, "ran")
	}
}

func TestOtherFilesAreRefused(t *testing.T) {
	for name, want := range map[string]string{
		"module.pth":   "save model.state_dict(), not the model",
		"expanded.pth": "the tensor huge: its size is impossible",
		"caffe2.pkl":   "Caffe2",
		"zip.pth":      "not a ResNet",
		"pickles.py":   "neither a safetensors file nor one from torch.save",
		"absent.pth":   "no such file",
	} {
		_, err := Import(filepath.Join("testdata", name), false)
		require.ErrorContains(t, err, want)
		require.ErrorContains(t, err, name)
	}
}

func TestAFileThatIsCutShortIsAnError(t *testing.T) {
	for _, name := range []string{"zip.pth", "legacy.pth"} {
		whole := fixture(t, name)
		for length := range whole {
			_, err := read(whole[:length])
			require.Error(t, err, "%s cut to %d bytes", name, length)
		}
	}
}

func TestAChangedWeightInAnArchiveIsAnError(t *testing.T) {
	data := fixture(t, "zip.pth")
	data[bytes.Index(data, safetensors.Bytes([]float32{3, 4, 5}))]++
	_, err := read(data)
	require.ErrorContains(t, err, "checksum")
}
