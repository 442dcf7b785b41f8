// The files that hold a study's table.

package ablate

import (
	"encoding/json"
	"io"
	"path/filepath"

	"cate/internal/disk"
	"cate/internal/work"
)

func tableFiles(study, dir string, w work.Options) (asJSON, asText disk.Output) {
	asJSON = disk.Output{Path: filepath.Join(dir, study, "table.json"), Kind: "ablate", Force: w.Force}
	asText = disk.Output{Path: filepath.Join(dir, study, "table.txt"), Kind: "ablate", Force: w.Force}
	agree := func(string) bool { // each vouches for the other
		var t Table
		return disk.ReadVersioned(asJSON.Path, tableVersion, &t) == nil &&
			disk.Holds(asJSON.Path, t.encode) && disk.Holds(asText.Path, disk.Bytes([]byte(t.String())))
	}
	asJSON.Intact, asText.Intact = agree, agree
	return asJSON, asText
}

// CheckTables makes sure that Run could leave the study's table in dir.
func CheckTables(study, dir string, w work.Options) error {
	return disk.CheckTogether(tableFiles(study, dir, w))
}

// save replaces both files or neither.
func (t *Table) save(dir string, w work.Options) error {
	asJSON, asText := tableFiles(t.Study, dir, w)
	return disk.WriteTogether(asJSON.With(t.encode), asText.With(disk.Bytes([]byte(t.String()))))
}

func (t *Table) encode(out io.Writer) error {
	e := json.NewEncoder(out)
	e.SetIndent("", "  ")
	return e.Encode(t)
}
