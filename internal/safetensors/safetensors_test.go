package safetensors

import (
	"bytes"
	"io"
	"testing"

	"cate/internal/tensor"

	"github.com/stretchr/testify/require"
)

func read(file []byte) (tensor.Named, map[string]string, error) {
	return Read(io.NewSectionReader(bytes.NewReader(file), 0, int64(len(file))))
}

func withHeader(header string, data ...byte) []byte {
	return append(append(le.AppendUint64(nil, uint64(len(header))), header...), data...)
}

func TestWhatIsWrittenIsReadAndAnyCutIsRefused(t *testing.T) {
	want := tensor.Named{
		"a":      {Dims: []int{2, 1}, Data: []float32{1, -2}},
		"scalar": {Dims: []int{}, Data: []float32{3}},
	}
	var file bytes.Buffer
	require.NoError(t, Write(&file, want, map[string]string{"k": "v"}))
	got, metadata, err := read(file.Bytes())
	require.NoError(t, err)
	require.Equal(t, want, got)
	require.Equal(t, map[string]string{"k": "v"}, metadata)
	for length := range file.Len() {
		_, _, err := read(file.Bytes()[:length])
		require.Error(t, err, length)
	}
}

func TestHalfPrecision(t *testing.T) {
	got, _, err := read(withHeader(
		`{"h":{"dtype":"F16","shape":[1],"data_offsets":[0,2]},"b":{"dtype":"BF16","shape":[1],"data_offsets":[2,4]}}`,
		0x00, 0x3e, 0x20, 0xc0))
	require.NoError(t, err)
	require.Equal(t, []float32{1.5}, got["h"].Data)
	require.Equal(t, []float32{-2.5}, got["b"].Data)
}

func TestHugeClaimsAreRefused(t *testing.T) {
	_, _, err := read(append(le.AppendUint64(nil, MaxHeader+1), make([]byte, MaxHeader+1)...))
	require.ErrorContains(t, err, "100 MB")
	_, _, err = read(withHeader(`{"a":{"dtype":"F32","shape":[1099511627776],"data_offsets":[0,4398046511104]}}`))
	require.EqualError(t, err, "a: the file is cut short")
}

func FuzzRead(f *testing.F) {
	const header = `{"__metadata__":{"k":"v"},"a":{"dtype":"F32","shape":[1,2],"data_offsets":[0,8]}}`
	f.Add(withHeader(header, make([]byte, 8)...))
	f.Fuzz(func(t *testing.T, file []byte) {
		tensors, _, _ := read(file)
		for _, tensor := range tensors {
			size := 1
			for _, dim := range tensor.Dims {
				size *= dim
			}
			require.Len(t, tensor.Data, size)
			require.LessOrEqual(t, 2*size, len(file))
		}
	})
}
