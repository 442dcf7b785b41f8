// Package tensorboard writes scalars in TensorBoard's event format. A file is a header followed by any number of
// events, each written whole in one call, so it can be appended to while TensorBoard reads it.
package tensorboard

import (
	"encoding/binary"
	"hash/crc32"
	"io"
	"maps"
	"math"
	"math/bits"
	"slices"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
)

// FileName is a name by which TensorBoard recognises an event file.
const FileName = "events.out.tfevents.cate"

// Field numbers of the messages Event, Summary and Summary.Value.
const (
	eventWallTime, eventStep, eventFileVersion, eventSummary = 1, 2, 3, 5
	summaryValue                                             = 1
	valueTag, valueSimple                                    = 1, 2
)

// WriteHeader writes the event that opens a file and gives the format's version.
func WriteHeader(w io.Writer, at time.Time) error {
	return writeRecord(w, appendBytes(newEvent(at, 0), eventFileVersion, []byte("brain.Event:2")))
}

// WriteScalars writes one step's values, by tag. TensorBoard groups tags by what comes before a slash.
func WriteScalars(w io.Writer, at time.Time, step int, scalars map[string]float64) error {
	var summary []byte
	for _, tag := range slices.Sorted(maps.Keys(scalars)) {
		value := protowire.AppendTag(appendBytes(nil, valueTag, []byte(tag)), valueSimple, protowire.Fixed32Type)
		value = protowire.AppendFixed32(value, math.Float32bits(float32(scalars[tag])))
		summary = appendBytes(summary, summaryValue, value)
	}
	return writeRecord(w, appendBytes(newEvent(at, step), eventSummary, summary))
}

func newEvent(at time.Time, step int) []byte {
	event := protowire.AppendTag(nil, eventWallTime, protowire.Fixed64Type)
	event = protowire.AppendFixed64(event, math.Float64bits(float64(at.UnixMicro())/1e6))
	if step == 0 { // protocol buffers leave out a default
		return event
	}
	return protowire.AppendVarint(protowire.AppendTag(event, eventStep, protowire.VarintType), uint64(step))
}

func appendBytes(message []byte, field protowire.Number, value []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(message, field, protowire.BytesType), value)
}

// writeRecord frames an event as a TFRecord: its length and its bytes, each followed by a checksum.
func writeRecord(w io.Writer, event []byte) error {
	length := binary.LittleEndian.AppendUint64(nil, uint64(len(event)))
	_, err := w.Write(slices.Concat(length, checksum(length), event, checksum(event)))
	return err
}

// checksum is TFRecord's masked CRC-32C.
func checksum(data []byte) []byte {
	crc := crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli))
	return binary.LittleEndian.AppendUint32(nil, bits.RotateLeft32(crc, -15)+0xa282ead8)
}
