// The files that hold a study's table.

package ablate

import (
	"encoding/json"
	"io"
	"path/filepath"
	"regexp"

	"cate/internal/disk"
	"cate/internal/work"
)

// folderName keeps a study's scores within the training split apart from its others.
func folderName(study string, validated bool) string {
	if validated {
		return study + "-validate"
	}
	return study
}

func (t *Table) folder() string { return folderName(t.Study, t.Validated) }

var unsafeInName = regexp.MustCompile(`[^\w.,=+-]`)

// safeName gives a name that file systems and shells take as it is, with room for a suffix. Names stay distinct.
func safeName(name string) string {
	const most = 200 // bytes
	safe := disk.Shorten(unsafeInName.ReplaceAllString(name, "_"), most)
	if safe != name {
		safe += "-" + disk.Digest(name)
	}
	return safe
}

func tableFiles(folder, dir string, w work.Options) (asJSON, asText, asCSV disk.Output) {
	file := func(name string) disk.Output {
		return disk.Output{Path: filepath.Join(dir, folder, name), Kind: "ablate", Force: w.Force}
	}
	asJSON, asText, asCSV = file("table.json"), file("table.txt"), file("table.csv")
	var t Table
	agree := func(string) bool { // the JSON and the text vouch for each other
		t = Table{}
		return disk.ReadVersioned(asJSON.Path, tableVersion, &t) == nil && len(t.Rows) > 0 &&
			disk.Holds(asJSON.Path, t.encode) && disk.Holds(asText.Path, disk.Bytes([]byte(t.String())))
	}
	asJSON.Intact, asText.Intact = agree, agree
	asCSV.Intact = func(path string) bool { return agree(path) && disk.Holds(path, t.writeCSV) }
	return asJSON, asText, asCSV
}

func checkTables(folder, dir string, w work.Options) error {
	return disk.CheckTogether(tableFiles(folder, dir, w))
}

// save replaces all the files or none.
func (t *Table) save(dir string, w work.Options) error {
	asJSON, asText, asCSV := tableFiles(t.folder(), dir, w)
	text := disk.Bytes([]byte(t.String()))
	return disk.WriteTogether(asJSON.With(t.encode), asText.With(text), asCSV.With(t.writeCSV))
}

func (t *Table) encode(out io.Writer) error {
	e := json.NewEncoder(out)
	e.SetIndent("", "  ")
	return e.Encode(t)
}
