// Package safetensors reads and writes the safetensors format: eight bytes that give the length of a JSON header,
// the header, and the tensors' bytes, little-endian.
package safetensors

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"slices"
	"strings"
	"unsafe"

	"cate/internal/tensor"

	"github.com/gomlx/compute/dtypes/bfloat16"
	"github.com/gomlx/compute/dtypes/float16"
)

// MaxHeader is the format's own limit on a header. The paper's model has one of 2 MB.
const MaxHeader = 100_000_000

const metadataKey = "__metadata__"

type entry struct {
	DType   string   `json:"dtype"`
	Shape   []int    `json:"shape"`
	Offsets [2]int64 `json:"data_offsets"`
}

// Bytes is data as the format stores it. Every platform that cate runs on is little-endian.
func Bytes(data []float32) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(data))), 4*len(data))
}

// Write writes tensors as float32, in the order of their names.
func Write(w io.Writer, tensors tensor.Named, metadata map[string]string) error {
	names := slices.Sorted(maps.Keys(tensors))
	header := map[string]any{}
	if len(metadata) > 0 {
		header[metadataKey] = metadata
	}
	var at int64
	for _, name := range names {
		end := at + 4*int64(len(tensors[name].Data))
		shape := append([]int{}, tensors[name].Dims...) // never nil, so that a scalar's is written as [], not null
		header[name] = entry{DType: "F32", Shape: shape, Offsets: [2]int64{at, end}}
		at = end
	}
	text, err := json.Marshal(header)
	if err != nil {
		return err
	}
	text = append(text, strings.Repeat(" ", -len(text)&7)...) // pads to a multiple of eight bytes
	if _, err := w.Write(append(le.AppendUint64(nil, uint64(len(text))), text...)); err != nil {
		return err
	}
	for _, name := range names {
		if _, err := w.Write(Bytes(tensors[name].Data)); err != nil {
			return err
		}
	}
	return nil
}

// ReadFile is Read for a file.
func ReadFile(path string) (tensor.Named, map[string]string, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return nil, nil, err
	}
	tensors, metadata, err := Read(io.NewSectionReader(file, 0, info.Size()))
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", path, err)
	}
	return tensors, metadata, nil
}

// Read returns every tensor as float32, and the metadata. It never takes much more memory than the file is long.
func Read(r *io.SectionReader) (tensor.Named, map[string]string, error) {
	header, data, err := readHeader(r)
	if err != nil {
		return nil, nil, err
	}
	tensors, metadata := tensor.Named{}, map[string]string{}
	left := data.Size()
	for _, name := range slices.Sorted(maps.Keys(header)) {
		var err error
		if name == metadataKey {
			err = json.Unmarshal(header[name], &metadata)
		} else {
			tensors[name], err = readTensor(data, header[name], &left)
		}
		if err != nil {
			return nil, nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	if left > 0 { // which the format forbids
		return nil, nil, fmt.Errorf("%d bytes belong to no tensor", left)
	}
	return tensors, metadata, nil
}

// ReadMetadata reads a file's metadata, and none of its tensors.
func ReadMetadata(path string) (metadata map[string]string, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	header, _, err := readHeader(io.NewSectionReader(file, 0, math.MaxInt64))
	if err == nil && header[metadataKey] != nil {
		err = json.Unmarshal(header[metadataKey], &metadata)
	}
	return metadata, err
}

func readHeader(r *io.SectionReader) (header map[string]json.RawMessage, data *io.SectionReader, err error) {
	var length uint64
	err = binary.Read(r, le, &length)
	if err != nil || length > MaxHeader || int64(length) > r.Size()-8 {
		return nil, nil, errors.New("not a safetensors file, or one that is cut short or has a header of over 100 MB")
	}
	if err := json.NewDecoder(io.LimitReader(r, int64(length))).Decode(&header); err != nil {
		return nil, nil, fmt.Errorf("not a safetensors file: %w", err)
	}
	return header, io.NewSectionReader(r, 8+int64(length), r.Size()-8-int64(length)), nil
}

var le = binary.LittleEndian

var decoders = map[string]struct {
	size   int64
	decode func([]byte) float32
}{
	"F64":  {8, func(b []byte) float32 { return float32(math.Float64frombits(le.Uint64(b))) }},
	"F32":  {4, func(b []byte) float32 { return math.Float32frombits(le.Uint32(b)) }},
	"F16":  {2, func(b []byte) float32 { return float16.FromBits(le.Uint16(b)).Float32() }},
	"BF16": {2, func(b []byte) float32 { return bfloat16.FromBits(le.Uint16(b)).Float32() }},
	"I64":  {8, func(b []byte) float32 { return float32(int64(le.Uint64(b))) }},
	"I32":  {4, func(b []byte) float32 { return float32(int32(le.Uint32(b))) }},
}

// readTensor reads one tensor, and subtracts its size from left, the bytes of data that no tensor has yet claimed.
// So tensors that overlap cannot add up to more than the file holds.
func readTensor(data *io.SectionReader, description []byte, left *int64) (tensor.Tensor, error) {
	var e entry
	if err := json.Unmarshal(description, &e); err != nil {
		return tensor.Tensor{}, err
	}
	d, ok := decoders[e.DType]
	if !ok {
		return tensor.Tensor{}, fmt.Errorf("the type %q is not supported", e.DType)
	}
	size := float64(d.size) // as a float, so that it cannot wrap round
	for _, dim := range e.Shape {
		size *= float64(dim)
	}
	from, to := e.Offsets[0], e.Offsets[1]
	negative := slices.ContainsFunc(e.Shape, func(dim int) bool { return dim < 0 })
	if negative || from < 0 || to < from || float64(to-from) != size {
		return tensor.Tensor{}, errors.New("the shape and the offsets disagree")
	}
	*left -= to - from
	if *left < 0 || to > data.Size() {
		return tensor.Tensor{}, errors.New("the file is cut short")
	}
	raw := make([]byte, to-from)
	if _, err := io.ReadFull(io.NewSectionReader(data, from, to-from), raw); err != nil {
		return tensor.Tensor{}, err
	}
	t := tensor.Tensor{Dims: e.Shape, Data: make([]float32, (to-from)/d.size)}
	for i := range t.Data {
		t.Data[i] = d.decode(raw[int64(i)*d.size:])
	}
	return t, nil
}

// Floats is the inverse of Bytes, for bytes that are aligned as an allocation is.
func Floats(bytes []byte) []float32 {
	if len(bytes) == 0 {
		return nil
	}
	return unsafe.Slice((*float32)(unsafe.Pointer(&bytes[0])), len(bytes)/4)
}
