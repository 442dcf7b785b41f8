// This file reads the text files that describe sets, so that every error can quote its line.

package dataset

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxTextBytes = 1 << 30 // ten million rows fit; a video given by mistake does not fill the memory

// text is a file's lines, without their endings.
type text struct {
	path  string
	lines []string
}

// row is the cells of one record, and the index of the line on which it starts.
type row struct {
	line  int
	cells []string
}

// readBytes returns a text file in UTF-8, without its byte order mark.
func readBytes(path string) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && info.Size() > maxTextBytes {
		return nil, fmt.Errorf("%s is not a known kind of video, and is over the 1 GiB limit for a list", path)
	}
	data, err := os.ReadFile(path)
	if err == nil {
		data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", path, cause(err))
	}
	return data, nil
}

// readText reads a file that must be UTF-8 throughout.
func readText(path string) (text, error) {
	t, err := readLines(path)
	if err != nil {
		return text{}, err
	}
	for i, line := range t.lines {
		if !utf8.ValidString(line) {
			return text{}, t.notUTF8(i)
		}
	}
	return t, nil
}

func (t text) notUTF8(line int) error {
	return t.errorf(line, "the text is not UTF-8; save the file as UTF-8")
}

// readLines reads a file whose lines may hold bytes that are not UTF-8, as the names of files may.
func readLines(path string) (text, error) {
	data, err := readBytes(path)
	if err != nil {
		return text{}, err
	}
	if slices.Contains(data, 0) {
		const advice = "save a spreadsheet as CSV UTF-8"
		return text{}, fmt.Errorf("%s is neither a known kind of video nor a list in UTF-8; %s", path, advice)
	}
	return text{path, strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data)), "\n")}, nil
}

// asUTF8 reads as Latin-1 each byte of a name that is not UTF-8.
func asUTF8(name string) string {
	if utf8.ValidString(name) {
		return name
	}
	var runes []rune
	for name != "" {
		r, size := utf8.DecodeRuneInString(name)
		if size == 1 {
			r = rune(name[0])
		}
		runes, name = append(runes, r), name[size:]
	}
	return string(runes)
}

// errorf names the file, the line and the cause, and quotes the line.
func (t text) errorf(line int, format string, args ...any) error {
	return fmt.Errorf("%s:%d: %s", t.path, line+1, t.quote(line, fmt.Sprintf(format, args...)))
}

func (t text) quote(line int, reason string) string {
	return fmt.Sprintf("%s: %.200q", reason, t.lines[line])
}

// filled yields the index and the trimmed text of each line that is not blank.
func (t text) filled() iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for i, line := range t.lines {
			line = strings.TrimSpace(line)
			if line != "" && !yield(i, line) {
				return
			}
		}
	}
}

// records parses the text as CSV, without blank rows and without the blank cells that end a row.
func (t text) records(separator rune) ([]row, error) {
	r := csv.NewReader(strings.NewReader(strings.Join(t.lines, "\n")))
	r.Comma = separator
	r.FieldsPerRecord = -1 // rows may differ in length
	r.TrimLeadingSpace = separator != '\t'
	rows := make([]row, 0, len(t.lines))
	for {
		cells, err := r.Read()
		if errors.Is(err, io.EOF) {
			return rows, nil
		}
		if e, ok := errors.AsType[*csv.ParseError](err); ok {
			return nil, t.errorf(e.StartLine-1, "a stray or unclosed quotation mark")
		}
		if err != nil {
			return nil, err
		}
		for i := range cells {
			cells[i] = readCell(cells[i])
		}
		for len(cells) > 0 && cells[len(cells)-1] == "" {
			cells = cells[:len(cells)-1]
		}
		if line, _ := r.FieldPos(0); len(cells) > 0 {
			rows = append(rows, row{line - 1, cells})
		}
	}
}

// at returns a cell, or nothing where the row has no such column.
func (r row) at(column int) string {
	if column < 0 || column >= len(r.cells) {
		return ""
	}
	return r.cells[column]
}
