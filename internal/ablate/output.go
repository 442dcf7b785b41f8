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
	file := func(name string) disk.Output {
		return disk.Output{Path: filepath.Join(dir, study, name), Kind: "ablate", Force: w.Force}
	}
	return file("table.json"), file("table.txt")
}

// CheckTables makes sure that Run could leave the study's table in dir.
func CheckTables(study, dir string, w work.Options) error {
	return disk.CheckTogether(tableFiles(study, dir, w))
}

// save replaces both files or neither.
func (t *Table) save(dir string, w work.Options) error {
	asJSON, asText := tableFiles(t.Study, dir, w)
	encode := func(out io.Writer) error {
		e := json.NewEncoder(out)
		e.SetIndent("", "  ")
		return e.Encode(t)
	}
	return disk.WriteTogether(asJSON.With(encode), asText.With(disk.Bytes([]byte(t.String()))))
}
