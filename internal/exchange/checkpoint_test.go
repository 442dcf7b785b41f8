// Reading what torch.save writes. testdata/pickles.py makes the files.

package exchange

import (
	"archive/zip"
	"bytes"
	"errors"
	"hash/crc32"
	"io"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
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

func read(data []byte) (checkpoint, error) { return readWithin(data, 1<<30) }

func readWithin(data []byte, memory int64) (checkpoint, error) {
	return readCheckpoint(io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))), memory)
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

func TestEveryWayOfPicklingATensor(t *testing.T) {
	for name, want := range map[string][]string{
		"python2.pth":   {"called", "first", "part", "state", "variable"},
		"tar.pth":       {"parameter", "part", "transposed"},
		"subclass.pth":  {"attribute", "device", "negated", "parameter", "subclass"},
		"bigendian.pth": {"double", "float", "half"},
	} {
		c, err := read(fixture(t, name))
		require.NoError(t, err, name)
		delete(c.tensors, "fc.weight") // which is sparse, and so is only named
		require.Equal(t, want, slices.Sorted(maps.Keys(c.tensors)), name)
		for way, got := range c.tensors {
			require.Equal(t, tensor.Tensor{Dims: []int{2, 3}, Data: []float32{0, 1, 2, 3, 4, 5}}, got, way)
		}
	}
}

// allocated returns how many bytes a call asks for.
func allocated(call func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	call()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func zipped(t *testing.T, header zip.FileHeader, pickled string) string {
	var file strings.Builder
	archive := zip.NewWriter(&file)
	header.Name, header.CRC32 = "a/data.pkl", crc32.ChecksumIEEE([]byte(pickled))
	header.CompressedSize64 = uint64(len(pickled))
	header.UncompressedSize64 = max(header.UncompressedSize64, header.CompressedSize64)
	member, err := archive.CreateRaw(&header)
	require.NoError(t, err)
	_, err = io.WriteString(member, pickled)
	require.NoError(t, errors.Join(err, archive.Close()))
	return file.String()
}

func TestLengthsThatAFileCannotBackTakeNoMemory(t *testing.T) {
	const terabyte, gigabytes = "\x00\x00\x00\x00\x00\x01\x00\x00", "\xff\xff\xff\x7f"
	header := `{"w":{"dtype":"F32","shape":[274877906944],"data_offsets":[0,1099511627776]}}`
	files := map[string]string{
		"a member":             zipped(t, zip.FileHeader{UncompressedSize64: 1 << 40}, "\x80\x02}."),
		"a member, in budget":  zipped(t, zip.FileHeader{UncompressedSize64: 60 << 20}, "\x80\x02}."),
		"marks":                "\x80\x02" + strings.Repeat("(", 1<<20) + "}.",
		"a safetensors header": terabyte + "{}",
		"a safetensors shape":  string(le.AppendUint64(nil, uint64(len(header)))) + header,
	}
	for _, opcode := range []string{
		"\x8d" + terabyte, "\x8e" + terabyte, "\x95" + terabyte, "\x96" + terabyte,
		"B" + gigabytes, "T" + gigabytes, "X" + gigabytes, "\x8b" + gigabytes,
	} {
		files[opcode] = "\x80\x04" + opcode + "x"
		files["zipped "+opcode] = zipped(t, zip.FileHeader{}, files[opcode])
	}
	for name, file := range files {
		var err error
		require.Less(t, allocated(func() { _, err = read([]byte(file)) }), uint64(16<<20), "%q", name)
		require.Error(t, err, "%q", name)
	}
	_, err := read([]byte(files["\x8e"+terabyte]))
	require.ErrorContains(t, err, "it needs 1099511627776 more bytes, and has 1")
}

func TestAnArchiveMayNotInflateBeyondTheMemory(t *testing.T) {
	file := []byte(zipped(t, zip.FileHeader{UncompressedSize64: 2 << 20}, "\x80\x02}."))
	_, err := readWithin(file, 1<<20)
	require.ErrorIs(t, err, errImpossible)
	_, err = readWithin(file, 4<<20)
	require.NotErrorIs(t, err, errImpossible)
}

// These formats have no checksum, so a change may go unnoticed. It must not crash, or be believed about a length.
func TestAnyChangedByteTakesLittleMemory(t *testing.T) {
	for _, name := range []string{"legacy.pth", "python2.pth", "tar.pth"} {
		data := bytes.Clone(fixture(t, name))
		for i, was := range data[:len(bytes.TrimRight(data, "\x00"))] {
			data[i] = 0x7f
			require.Less(t, allocated(func() { _, _ = read(data) }), uint64(16<<20), "%s at %d", name, i)
			data[i] = was
		}
	}
}

func TestOtherFilesAreRefused(t *testing.T) {
	for name, want := range map[string]string{
		"module.pth":    "save model.state_dict(), not the model",
		"expanded.pth":  "the tensor huge: its size is impossible",
		"script.pt":     "a TorchScript program",
		"sparse.pth":    "the tensor conv1.weight: it is sparse",
		"quantised.pth": "the tensor conv1.weight: it is quantised",
		"meta.pth":      "the tensor conv1.weight: it is on the meta device",
		"float8.pth":    "the tensor conv1.weight: it is of the type float8_e4m3fn",
		"integer.pth":   "the tensor conv1.weight: its values are in a CharStorage",
		"elsewhere.pth": `it holds ["epoch" "net"]`,
		"caffe2.pkl":    "Caffe2",
		"zip.pth":       "is not supported",
		"pickles.py":    "neither a safetensors file nor one from torch.save",
		"absent.pth":    "no such file",
	} {
		_, err := Import(filepath.Join("testdata", name), false)
		require.ErrorContains(t, err, want)
		require.ErrorContains(t, err, name)
	}
}

func TestAFileThatIsCutShortIsAnError(t *testing.T) {
	for _, name := range []string{"zip.pth", "legacy.pth", "python2.pth", "tar.pth"} {
		whole := fixture(t, name)
		if name == "tar.pth" {
			whole = bytes.TrimRight(whole, "\x00") // an archive is whole without its padding
		}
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
