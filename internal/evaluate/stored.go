// How a run folder keeps results. docs/formats.md specifies the files.

package evaluate

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"cate/internal/disk"
)

const (
	// StoredDir is the folder of a run that has its results.
	StoredDir     = "evaluations"
	storedVersion = 1
)

type stored struct {
	Version int `json:"version"`
	Result
}

// Save keeps the result in a run folder, in place of any earlier one of the same kind on the same set.
func (r *Result) Save(run string) error {
	text, err := json.Marshal(stored{storedVersion, *r}) // indented, a confusion matrix would take a line for each cell
	if err != nil {
		return err
	}
	about := fmt.Appendln(nil, r.Protocol, r.Data, r.Name, r.Shots, r.Windows)
	if r.Readout == Grid {
		about = append(about, Grid...)
	}
	kind := sha256.Sum256(about)
	name := fmt.Sprintf("%s-%x.json", r.Task, kind[:4])
	return disk.WriteBytes(filepath.Join(run, StoredDir, name), append(text, '\n'))
}

// Read returns the results that were saved in a run folder, in the order of their tasks' names.
func Read(run string) (all []Result, err error) {
	entries, err := os.ReadDir(filepath.Join(run, StoredDir))
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") || filepath.Ext(entry.Name()) != ".json" {
			continue
		}
		var s stored
		if err := disk.ReadVersioned(filepath.Join(run, StoredDir, entry.Name()), storedVersion, &s); err != nil {
			return nil, err
		}
		all = append(all, s.Result)
	}
	return all, nil
}
