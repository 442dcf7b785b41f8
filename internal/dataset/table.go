// This file makes sense of a list as people save it: its separator, its header if any, and what each column holds.

package dataset

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// sniffLines is how far into a list its header or first path must come.
const sniffLines = 100

// Header names in order of preference, in lower case and without spaces or punctuation.
var (
	pathHeaders = []string{
		"path", "filepath", "videopath", "clippath", "imagepath", "relativepath", "filename", "videofile", "file",
		"framedir", "videoname", "clipname", "video", "clip", "image", "folder", "paths", "files", "videos",
	}
	labelHeaders = []string{
		"label", "labels", "labelname", "classname", "class", "classlabel", "category", "action", "activity",
		"gesture", "behaviour", "behavior", "tag", "target", "labelid", "classid",
	}
	splitHeaders = []string{"split", "subset", "set", "partition"}
	groupHeaders = []string{"group", "groupid"}
)

// table is the rows of a list, and which column holds what: -1 where there is none.
type table struct {
	text
	rows                      []row
	width                     int
	name, label, split, group int
	notes                     []string
}

// parseTable reads a list. namesVideo tells whether a cell with no known extension names a video or a folder of
// frames, which the text alone cannot show.
func parseTable(t text, namesVideo func(string) bool) (*table, error) {
	pathColumn := func(cells []string) int {
		if column := slices.IndexFunc(cells, isMedia); column >= 0 {
			return column
		}
		return slices.IndexFunc(cells, namesVideo)
	}
	rows, err := t.rows(pathColumn)
	if err != nil {
		return nil, err
	}
	tab := &table{text: t, label: -1, split: -1, group: -1}
	if len(rows) == 0 {
		return tab, nil
	}

	top := rows[:min(len(rows), sniffLines)]
	first := slices.IndexFunc(top, func(r row) bool { return !surelyHeader(r.cells) && pathColumn(r.cells) >= 0 })
	tab.name = -1
	if first >= 0 {
		tab.name = pathColumn(top[first].cells)
		top = top[:first]
	}
	header := -1
	for i, r := range top { // a title may sound like a header, but is narrower
		if maybeHeader(r.cells) && (header < 0 || len(r.cells) >= len(top[header].cells)) {
			header = i
		}
	}
	if header >= 0 {
		tab.rows = rows[header+1:]
		return tab, tab.nameColumns(top[header])
	}
	if first < 0 || !isMedia(rows[first].at(tab.name)) {
		first = 0 // the rows above may name folders that are missing
		tab.name = max(tab.name, 0)
	} else if first > 0 {
		tab.notes = append(tab.notes, t.errorf(rows[first-1].line, "taken as a heading").Error())
	}
	// With no header there are two columns, and the label is whichever is not the path.
	tab.rows = rows[first:]
	tab.width = 2
	tab.label = 1 - min(tab.name, 1)
	return tab, nil
}

// rows cuts the text into cells at the separator that best explains its first lines, or else at spaces.
func (t text) rows(pathColumn func([]string) int) ([]row, error) {
	top := t.lines[:min(len(t.lines), sniffLines)]
	evidence := []func([]string) bool{surelyHeader, func(cells []string) bool { return pathColumn(cells) >= 0 }}
	looksSpaced := func(line string) bool {
		return isMedia(spacedCells(line, isMedia)[0]) || endsInNumber.MatchString(line)
	}
	if !slices.ContainsFunc(top, looksSpaced) {
		evidence = append(evidence, maybeHeader, func([]string) bool { return true })
	}
	for _, fits := range evidence {
		for _, line := range top {
			for _, separator := range ",;\t|" {
				r, _ := text{lines: []string{line}}.records(separator)
				separated := len(r) == 1 && (len(r[0].cells) > 1 || strings.HasSuffix(line, string(separator)))
				if separated && fits(r[0].cells) {
					return t.records(separator)
				}
			}
		}
	}
	var rows []row
	for i, line := range t.filled() {
		cells := spacedCells(line, isMedia)
		if len(cells) == 1 && pathColumn(cells) < 0 { // only the files can tell where such a path ends
			cells = spacedCells(line, func(path string) bool { return pathColumn([]string{path}) == 0 })
		}
		rows = append(rows, row{i, cells})
	}
	return rows, nil
}

var (
	endsInNumber = regexp.MustCompile(` \d+\s*$`)
	framesRow    = regexp.MustCompile(`^(.+?)(?:\s+\d+)?\s+(-?\d+)$`)
)

// spacedCells reads a line of PySlowFast or MMAction2: "path", "path label" or "folder frames label".
// Paths may hold spaces, so a file's path is taken to end as soon as isFile accepts it.
func spacedCells(line string, isFile func(string) bool) []string {
	unquoted := func(cell string) string { return readCell(strings.Trim(strings.TrimSpace(cell), `"`)) }
	for end, r := range line + " " {
		if !unicode.IsSpace(r) || !isFile(unquoted(line[:end])) {
			continue
		}
		labels := strings.Fields(line[end:])
		if slices.ContainsFunc(labels, func(word string) bool { return !isInteger(word) }) {
			labels = []string{unquoted(line[end:])}
		}
		return append([]string{unquoted(line[:end])}, labels...)
	}
	if m := framesRow.FindStringSubmatch(line); m != nil {
		return []string{unquoted(m[1]), m[2]}
	}
	return []string{unquoted(line)}
}

func headerKey(cell string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, cell)
}

// knownHeaders counts the cells that are the usual names of columns. A row with a file in it has none.
func knownHeaders(cells []string) (n int) {
	if slices.ContainsFunc(cells, isMedia) {
		return 0
	}
	known := slices.Concat(pathHeaders, labelHeaders, splitHeaders, groupHeaders)
	for _, cell := range cells {
		if slices.Contains(known, headerKey(cell)) {
			n++
		}
	}
	return n
}

func maybeHeader(cells []string) bool  { return knownHeaders(cells) > 0 }
func surelyHeader(cells []string) bool { return knownHeaders(cells) > 1 }

// nameColumns assigns the columns by the header's names.
func (t *table) nameColumns(header row) error {
	keys := make([]string, len(header.cells))
	for i, cell := range header.cells {
		keys[i] = headerKey(cell)
	}
	var err error
	find := func(names []string) int {
		for _, name := range names {
			if column := slices.Index(keys, name); column >= 0 {
				if slices.Contains(keys[column+1:], name) {
					err = t.errorf(header.line, "two columns are called %q", header.cells[column])
				}
				return column
			}
		}
		return -1
	}
	t.width = len(keys)
	t.label, t.split, t.group = find(labelHeaders), find(splitHeaders), find(groupHeaders)
	if named := find(pathHeaders); t.name < 0 || named >= 0 && strings.HasSuffix(keys[named], "path") {
		t.name = named
	}
	if t.name < 0 {
		return t.errorf(header.line, `no column is called "path"`)
	}
	var spare []int
	for column, key := range keys {
		if key != "" && !slices.Contains([]int{t.name, t.split, t.group}, column) {
			spare = append(spare, column)
		}
	}
	switch {
	case t.label >= 0 || len(spare) == 0:
	case len(spare) == 1 && spare[0] > t.name:
		t.label = spare[0]
		t.notes = append(t.notes, fmt.Sprintf("%s: taking the column %q as the label", t.path, header.cells[t.label]))
	default:
		t.notes = append(t.notes, t.errorf(header.line, `no column is called "label", so the videos have none`).Error())
	}
	if ignored := t.ignoredColumns(header); len(ignored) == 1 {
		t.notes = append(t.notes, fmt.Sprintf("%s: ignoring the column %s", t.path, ignored[0]))
	} else if len(ignored) > 1 {
		t.notes = append(t.notes, fmt.Sprintf("%s: ignoring the columns %s", t.path, strings.Join(ignored, ", ")))
	}
	return err
}

// ignoredColumns names the columns that are not read. One with no name is given by its number, unless it is empty
// or the first, where pandas and R number the rows.
func (t *table) ignoredColumns(header row) (ignored []string) {
	for column, name := range header.cells {
		filled := func(r row) bool { return r.at(column) != "" }
		switch {
		case slices.Contains([]int{t.name, t.label, t.split, t.group}, column), t.isOwnColumn(header.cells, name):
		case name != "":
			ignored = append(ignored, strconv.Quote(name))
		case column > 0 && slices.ContainsFunc(t.rows, filled):
			ignored = append(ignored, strconv.Itoa(column+1))
		}
	}
	return ignored
}

var predictedColumn = regexp.MustCompile(`^(start|end|probability|(label|probability)_\d+)$`)

// isOwnColumn reports whether predict or embed wrote the column. A table from embed is known by the .npy beside it.
func (t *table) isOwnColumn(header []string, name string) bool {
	if slices.Contains(header, "probability") {
		return predictedColumn.MatchString(name)
	}
	return (name == "start" || name == "end") && exists(strings.TrimSuffix(t.path, ".csv")+".npy")
}
