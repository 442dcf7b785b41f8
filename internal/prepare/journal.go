// This file records which files are finished, so that a run can be taken up again.
// The journal is JSON Lines: a header, then an entry for each file as it lands.

package prepare

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"cate/internal/disk"

	"github.com/gofrs/flock"
)

const (
	journalName    = ".cate-prepare.jsonl"
	lockName       = ".cate-prepare.lock"
	journalVersion = 1
)

type header struct {
	Version   int    `json:"version"`
	Source    string `json:"source"`
	ShortSide int    `json:"short_side"`
}

// entry says that Output was made from the item Name, whose file then had this size and time.
type entry struct {
	Output   string `json:"output"`
	Name     string `json:"name"`
	Size     int64  `json:"size"`
	Modified int64  `json:"modified"`
}

func (e entry) stamp() stamp { return stamp{e.Size, e.Modified} }

// asInJSON is a name as it is read back from JSON, which replaces each byte that is not UTF-8.
func asInJSON(name string) string { return string([]rune(name)) }

type journal struct {
	lock    *flock.Flock
	file    *os.File
	earlier map[string]entry // by output
}

// openJournal claims dir, which must be empty or an earlier run with the same source and settings.
func openJournal(dir, source string, shortSide int) (*journal, error) {
	path := filepath.Join(dir, journalName)
	if _, err := os.Stat(path); err != nil && !isEmpty(dir) {
		return nil, fmt.Errorf("%s is not empty; choose another folder", dir)
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	j := &journal{lock: flock.New(filepath.Join(dir, lockName)), earlier: map[string]entry{}}
	locked, err := j.lock.TryLock()
	if err != nil {
		return nil, err
	}
	if !locked {
		return nil, fmt.Errorf("another process is preparing %s", dir)
	}
	want := header{Version: journalVersion, Source: asInJSON(realPath(source)), ShortSide: shortSide}
	if err := j.resume(path, want); err != nil {
		j.close()
		return nil, err
	}
	return j, nil
}

func (j *journal) resume(path string, want header) (err error) {
	if j.file, err = os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o666); err != nil {
		return err
	}
	data, err := io.ReadAll(j.file)
	if err != nil {
		return err
	}
	if len(data) == 0 {
		return j.record(want)
	}
	first, rest, _ := bytes.Cut(bytes.TrimSpace(data), []byte("\n"))
	var found header
	if err := disk.DecodeVersioned(path, first, journalVersion, &found); err != nil {
		return fmt.Errorf("%w; or choose another folder", err)
	}
	if found != want {
		const format = "%s was prepared from %s with short side %d; choose another folder"
		return fmt.Errorf(format, filepath.Dir(path), found.Source, found.ShortSide)
	}
	for line := range bytes.Lines(rest) {
		var e entry
		if err := json.Unmarshal(line, &e); err != nil {
			continue // a crash cut the line short, which only means that its file is made again
		}
		j.earlier[e.Output] = e
	}
	return nil
}

func (j *journal) has(e entry) bool { return j.earlier[e.Output] == e }

// record appends a line in one write, which is safe from many goroutines.
// The line break comes first, to end any line that a crash cut short.
func (j *journal) record(value any) error {
	line, err := json.Marshal(value)
	if err != nil {
		return err
	}
	_, err = j.file.Write(append([]byte("\n"), line...))
	return err
}

func (j *journal) close() {
	_ = j.file.Close()
	_ = j.lock.Unlock()
}
