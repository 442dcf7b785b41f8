// This file streams an array out of a NumPy archive, since the one in dSprites is too large to read whole.

package dataset

import (
	"archive/zip"
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
)

const maxArrayRows = 1 << 22 // dSprites has 737,280

var arrayHeader = regexp.MustCompile(`'descr': '(.{3})', 'fortran_order': False, 'shape': \((\d+), ([\d, ]+)\)`)

// readArray passes each row of an array of shape [n, shape...] to use.
func readArray(path, name, dtype string, shape []int, use func(i, n int, row []byte) error) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("cannot read dSprites' %s from %s: %w", name, path, cause(err))
		}
	}()
	archive, err := zip.OpenReader(path)
	if err != nil {
		return err
	}
	defer func() { _ = archive.Close() }()
	file, err := archive.Open(name + ".npy")
	if err != nil {
		return err
	}
	return readRows(bufio.NewReaderSize(file, 1<<16), dtype, shape, use)
}

func readRows(stream io.Reader, dtype string, shape []int, use func(i, n int, row []byte) error) error {
	var start struct {
		Magic  [8]byte
		Length uint16
	}
	err := binary.Read(stream, binary.LittleEndian, &start)
	if err != nil || string(start.Magic[:]) != "\x93NUMPY\x01\x00" {
		return errors.New("it is not a NumPy array of version 1")
	}
	header := make([]byte, start.Length)
	if _, err := io.ReadFull(stream, header); err != nil {
		return err
	}
	size := int(dtype[2] - '0') // of a row, in bytes; a type such as "<i8" ends in the size of one value
	sides := make([]string, len(shape))
	for i, n := range shape {
		size *= n
		sides[i] = strconv.Itoa(n)
	}
	want := strings.Join(sides, ", ")
	rows := 0
	if m := arrayHeader.FindStringSubmatch(string(header)); m != nil && m[1] == dtype && m[3] == want {
		rows, _ = strconv.Atoi(m[2])
	}
	if rows < 1 || rows > maxArrayRows {
		found := strings.TrimSpace(string(header))
		return fmt.Errorf("expected %s of shape (1 to %d, %s), found %.200q", dtype, maxArrayRows, want, found)
	}
	row := make([]byte, size)
	for i := range rows {
		if _, err := io.ReadFull(stream, row); err != nil {
			return fmt.Errorf("its header gives %d rows, but only %d can be read: %w", rows, i, err)
		}
		if err := use(i, rows, row); err != nil {
			return err
		}
	}
	_, err = io.Copy(io.Discard, stream) // reaching the end checks the archive's checksum
	return err
}
