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

// Apply changes the settings that a YAML document names. Errors start with source and the line.
func (s *Settings) Apply(source string, text []byte) error {
	entries, err := readEntries(source, text)
	if err != nil {
		return err
	}
	given := map[string]entry{}
	for _, e := range entries {
		f, err := s.field(e.name)
		if first, twice := given[f.Name]; err == nil && twice {
			err = fmt.Errorf("%s is already set on line %d", f.Name, first.line)
		}
		if err != nil {
			return fmt.Errorf("%s:%d: %w", source, e.line, err)
		}
		given[f.Name] = e
	}
	for f := range s.Fields() { // in this order, steps wins over epochs, and norm-group outlasts batch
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
	for documents := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := documents.Decode(&document); errors.Is(err, io.EOF) {
			return entries, nil
		} else if err != nil {
			return nil, syntaxError(source, err)
		}
		root := document.Content[0]
		if root.Kind != yaml.MappingNode && root.ShortTag() != "!!null" {
			return nil, fmt.Errorf("%s:%d: expected lines such as `batch: 64`", source, root.Line)
		}
		for pair := range slices.Chunk(root.Content, 2) {
			entries = append(entries, entry{pair[0].Value, flagForm(pair[1]), pair[0].Line})
		}
	}
}

// syntaxError words an error like the others. The library names no line for the first, nor for a binary file.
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

// YAML is the document that Apply turns any settings into these with.
func (s Settings) YAML() []byte {
	text, _ := yaml.Marshal(s) // plain values always marshal
	return text
}

// Key is the text from which folders that depend on the settings get their names. It leaves out a setting that a later
// format added while that has its default, so that every release finds the same folders.
func (s Settings) Key() string {
	for value, usual := range map[*string]string{&s.Architecture: ResNet, &s.Objective: Contrastive, &s.Optimiser: Auto} {
		if *value == usual {
			*value = ""
		}
	}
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
