// This file recognises a public set by its annotation files, and finds the folder that holds its videos.

package dataset

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
)

// annotations maps the name of each file that may describe a set to its path.
type annotations map[string]string

// annotationFolder matches the folders that public sets keep their lists in, such as ucfTrainTestlist.
var annotationFolder = regexp.MustCompile(`(?i)label|annot|split|list|scenes|few.?shot|something.?else|^kinetics.?\d*$`)

// survey gathers the files in dir and in its annotation folders. Of files with one name, the first found is kept,
// and a folder's own files are found before those of its subfolders.
func (a annotations) survey(dir string, depth int) {
	files, folders, _ := children(dir) // what cannot be listed is reported when the folder is read
	for _, name := range files {
		if a[name] == "" && !isMedia(name) {
			a[name] = filepath.Join(dir, name)
		}
	}
	for _, name := range folders {
		if depth > 0 && annotationFolder.MatchString(name) {
			a.survey(filepath.Join(dir, name), depth-1)
		}
	}
}

// first returns the path of the first of the names that is there, or nothing.
func (a annotations) first(names ...string) string {
	for _, name := range names {
		if path := a[name]; path != "" {
			return path
		}
	}
	return ""
}

// publicReader returns the function that reads the public set in the folder, or nil if it holds none.
func (s *Set) publicReader() func() error {
	a := annotations{}
	a.survey(s.source, 3)
	for _, recognise := range []func(annotations) func() error{
		s.somethingElse, s.somethingV2, s.somethingV1, s.ucf101, s.hmdb51, s.kinetics, s.clevr, s.dSprites,
	} {
		if read := recognise(a); read != nil {
			return read
		}
	}
	return nil
}

// need returns the path of the first of the names that is there, or an error: the layout cannot do without it.
func (s *Set) need(a annotations, names ...string) (string, error) {
	if path := a.first(names...); path != "" {
		return path, nil
	}
	return "", fmt.Errorf("%s looks like %s, but has no %s", s.source, s.Layout, names[0])
}

// addKnown adds an item whose class must be one that the set has declared, or empty.
func (s *Set) addKnown(it Item, class string) error {
	if _, ok := s.labels[className(class)]; !ok && class != "" {
		return fmt.Errorf("the class %q is not among the set's labels", class)
	}
	s.add(it, class)
	return nil
}

// locate sets each item's Path from its Name. Archives unpack under many names, so it looks for the files
// in the set's folder and two levels below; if they are nowhere, errors will show the usual place.
func (s *Set) locate(usual string) {
	const crowd = 20 // a folder with more subfolders than this holds classes or videos, and is not searched further
	root := filepath.Join(s.source, usual)
	queue := []string{root, s.source}
	for i := 0; i < len(queue); i++ {
		dir := queue[i]
		if anySample(s.Items, func(it Item) bool { return exists(filepath.Join(dir, it.Name)) }) {
			root = dir
			break
		}
		below, _ := filepath.Rel(s.source, dir)
		if _, folders, _ := children(dir); len(folders) <= crowd && !strings.Contains(below, "/") {
			for _, name := range folders {
				queue = append(queue, filepath.Join(dir, name))
			}
		}
	}
	for i, it := range s.Items {
		s.Items[i].Path = filepath.Join(root, it.Name)
	}
}

// eachLine calls use on each filled line of a file, and quotes the line in any error.
func eachLine(path string, use func(line string) error) error {
	t, err := readText(path)
	if err != nil {
		return err
	}
	for i, line := range t.filled() {
		if err := use(line); err != nil {
			return t.errorf(i, "%v", err)
		}
	}
	return nil
}

func readJSON(path string, into any) error {
	data, err := readBytes(path)
	if err != nil {
		return err
	}
	err = json.Unmarshal(data, into)
	if e, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("%s: byte %d: %w", path, e.Offset, err)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}
