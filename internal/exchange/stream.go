// Taking pickles and storages out of a file without trusting the lengths that it states. gopickle allocates whatever
// length a pickle gives, so each pickle is walked here before gopickle sees it.

package exchange

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// stream is a reader that knows how many bytes it has left.
type stream struct {
	r    *bufio.Reader
	left uint64
}

func newStream(section *io.SectionReader) *stream {
	return &stream{bufio.NewReader(section), uint64(section.Size())}
}

// take returns the next count values of size bytes each.
func (s *stream) take(count uint64, size int) ([]byte, error) {
	if count > s.left/uint64(size) {
		return nil, fmt.Errorf("it needs %.0f more bytes, and has %d", float64(count)*float64(size), s.left)
	}
	data := make([]byte, count*uint64(size))
	s.left -= uint64(len(data))
	_, err := io.ReadFull(s.r, data)
	return data, err
}

// counted returns a count of width bytes, and then that many values of size bytes each.
func (s *stream) counted(width, size int) (count, values []byte, err error) {
	count, err = s.take(1, width)
	if err != nil {
		return nil, nil, err
	}
	var padded [8]byte
	copy(padded[:], count)
	values, err = s.take(le.Uint64(padded[:]), size)
	return count, values, err
}

func (s *stream) lines(n int) (text []byte, err error) {
	for range n {
		line, err := s.r.ReadBytes('\n')
		if err != nil {
			return nil, io.ErrUnexpectedEOF
		}
		s.left -= uint64(len(line))
		text = append(text, line...)
	}
	return text, nil
}

// Opcodes, by what follows them. Python's module pickletools describes each.
var (
	bareOpcodes = "().012NQRabd}el]ost)u\x81\x85\x86\x87\x88\x89\x8f\x90\x91\x92\x93\x94\x97\x98"
	// by the number of bytes
	fixedOpcodes = []string{1: "Khq\x80\x82", 2: "M\x83", 4: "Jjr\x84", 8: "G\x95"}
	// by the width of the count of bytes
	countedOpcodes = []string{1: "CU\x8a\x8c", 4: "BTX\x8b", 8: "\x8d\x8e\x96"}
	// by the number of lines
	textOpcodes = []string{1: "FILPSVgp", 2: "ci"}
)

// instruction returns the next opcode of a pickle, with its argument.
func (s *stream) instruction() ([]byte, error) {
	opcode, err := s.take(1, 1)
	if err != nil || strings.IndexByte(bareOpcodes, opcode[0]) >= 0 {
		return opcode, err
	}
	among := func(opcodes string) bool { return strings.IndexByte(opcodes, opcode[0]) >= 0 }
	var count, argument []byte
	if size := slices.IndexFunc(fixedOpcodes, among); size > 0 {
		argument, err = s.take(1, size)
	} else if width := slices.IndexFunc(countedOpcodes, among); width > 0 {
		count, argument, err = s.counted(width, 1)
	} else if n := slices.IndexFunc(textOpcodes, among); n > 0 {
		argument, err = s.lines(n)
	} else {
		err = fmt.Errorf("%#x is no opcode of a pickle", opcode[0])
	}
	return slices.Concat(opcode, count, argument), err
}

// respelt replaces the instructions from Python 2 that gopickle cannot follow.
var respelt = map[string]string{
	"\x8a\x00":                    "K\x00",                             // a long zero, which has no bytes
	"ccollections\nOrderedDict\n": "c" + ownModule + "\nOrderedDict\n", // which is called with its items
}

// objectBytes is about the most that gopickle allocates for an opcode.
const objectBytes = 256

var errTooManyObjects = errors.New("it builds too many objects for its size")

// nextPickle returns a pickle that is safe to give to gopickle.
func (t *torchFile) nextPickle(s *stream) (*bytes.Buffer, error) {
	const stop, frame = '.', 0x95
	var pickled bytes.Buffer
	for {
		instruction, err := s.instruction()
		if err != nil {
			return nil, err
		}
		if t.spend(objectBytes) != nil {
			return nil, errTooManyObjects
		}
		if other, ok := respelt[string(instruction)]; ok {
			pickled.WriteString(other)
		} else if instruction[0] != frame { // which only says how much to read ahead
			pickled.Write(instruction)
		}
		if instruction[0] == stop {
			return &pickled, nil
		}
	}
}
