// Settings as YAML files, in whatever form an editor has saved them.

package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxFileBytes is a thousand times a file that gives every setting.
const maxFileBytes = 1 << 20

// laterSettings are those that the first file format lacks. A stored file may leave them out.
var laterSettings = []string{
	"centre", "resample", "architecture", "details", "motion", backboneName, "views", "objective", "optimiser",
	"decorrelate",
}

// Apply changes the settings that a YAML document names. One that names all but the laterSettings is a whole run's, and
// replaces those too, as in Parse. Errors start with source and the line.
func (s *Settings) Apply(source string, text []byte) error {
	entries, err := readEntries(source, text)
	if err != nil {
		return err
	}
	given := map[string]entry{}
	for _, e := range entries {
		f, err := s.Field(e.name)
		if err != nil {
			return fmt.Errorf("%s:%d: %w", source, e.line, err)
		}
		if first, twice := given[f.Name]; twice {
			return fmt.Errorf("%s:%d: %s is already set on line %d", source, e.line, f.Name, first.line)
		}
		given[f.Name] = e
	}
	if isWhole(given) {
		*s = paper()
	}
	// Setting epochs clears steps, and changing batch clears norm-group. In the order of declaration, a file's own
	// steps and norm-group come later, and so are kept.
	for f := range s.Fields() {
		e, ok := given[f.Name]
		if !ok {
			continue
		}
		if err = s.Set(f.Name, e.value); err == nil {
			err = s.outOfRange()[f.Name]
		}
		if err != nil {
			return fmt.Errorf("%s:%d: %w", source, e.line, err)
		}
	}
	return nil
}

func isWhole(given map[string]entry) bool {
	for f := range new(Settings).Fields() {
		if _, ok := given[f.Name]; !ok && !slices.Contains(laterSettings, f.Name) {
			return false
		}
	}
	return true
}

// entry is one setting of a file, with its value as a flag would give it.
type entry struct {
	name, value string
	line        int
}

func readEntries(source string, text []byte) (entries []entry, err error) {
	if len(text) > maxFileBytes {
		return nil, fmt.Errorf("%s is over the 1 MiB limit for settings", source)
	}
	text, _, _ = transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), text) // bad bytes are replaced
	text = []byte(strings.NewReplacer("\t", " ", "\u00a0", " ").Replace(string(text)))
	if len(bytes.TrimSpace(text)) == 0 {
		return nil, fmt.Errorf("%s is empty", source)
	}
	documents := yaml.NewDecoder(bytes.NewReader(text))
	for {
		var document yaml.Node
		err := documents.Decode(&document)
		if errors.Is(err, io.EOF) {
			return entries, nil
		}
		if err != nil {
			return nil, syntaxError(source, err)
		}
		root := document.Content[0]
		if root.Kind != yaml.MappingNode && root.ShortTag() != "!!null" {
			return nil, fmt.Errorf("%s:%d: expected lines such as `batch: 64`", source, root.Line)
		}
		for pair := range slices.Chunk(root.Content, 2) {
			form := flagForm
			if pair[0].Value == backboneName {
				form = oneLine
			}
			entries = append(entries, entry{pair[0].Value, form(pair[1]), pair[0].Line})
		}
	}
}

// syntaxError puts a YAML error in the form source:line: cause. The library gives no line number for an error on the
// first line or in a binary file, so those get a general message.
func syntaxError(source string, err error) error {
	cause := strings.TrimPrefix(err.Error(), "yaml: ")
	if rest, ok := strings.CutPrefix(cause, "line "); ok {
		return fmt.Errorf("%s:%s", source, rest)
	}
	return fmt.Errorf("%s does not start with lines such as `batch: 64`, or is not plain YAML: %s", source, cause)
}

// flagForm turns [a, b] into "a,b", and {a: b} into "a=b".
func flagForm(n *yaml.Node) string {
	if n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	if n.Kind == yaml.ScalarNode {
		return n.Value
	}
	if len(n.Content) == 0 {
		return "none"
	}
	var text strings.Builder
	for i, item := range n.Content {
		if n.Kind == yaml.MappingNode && i%2 == 1 {
			text.WriteByte('=')
		} else if i > 0 {
			text.WriteByte(',')
		}
		if item.Kind == yaml.AliasNode {
			item = item.Alias
		}
		if item.Kind != yaml.ScalarNode {
			return ""
		}
		text.WriteString(item.Value)
	}
	return text.String()
}

// YAML returns a document that gives every setting, in the form that Apply reads.
func (s Settings) YAML() []byte {
	text, _ := yaml.Marshal(s) // plain values always marshal
	return text
}

// Key is the text that names folders which depend on the settings. Settings that the first file format lacks are left
// out while they have their defaults, so that every release finds the same folders.
func (s Settings) Key() string {
	omit := func(value *string, usual string) {
		if *value == usual {
			*value = ""
		}
	}
	omit(&s.Architecture, ResNet)
	omit(&s.Objective, Contrastive)
	omit(&s.Optimiser, Auto)
	return string(s.YAML())
}

// Parse reads settings that a run or a model stored. A setting that is absent has the paper's value.
func Parse(source string, text []byte) (Settings, error) {
	s := paper()
	if err := s.Apply(source, text); err != nil {
		return s, err
	}
	if err := s.Check(); err != nil {
		return s, fmt.Errorf("%s: %w", source, err)
	}
	return s, nil
}
