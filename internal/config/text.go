// Settings as text: YAML files, and single values from flags.

package config

import (
	"errors"
	"fmt"
	"iter"
	"reflect"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"
)

// Field is one setting of a Settings.
type Field struct {
	Name, Help string
	value      reflect.Value
}

// Fields yields the settings in the order of their declaration.
func (s *Settings) Fields() iter.Seq[Field] {
	return func(yield func(Field) bool) {
		all := reflect.ValueOf(s).Elem()
		for _, f := range reflect.VisibleFields(all.Type()) {
			name, _, _ := strings.Cut(f.Tag.Get("yaml"), ",")
			if name != "" && !yield(Field{name, f.Tag.Get("help"), all.FieldByIndex(f.Index)}) {
				return
			}
		}
	}
}

// IsSwitch reports whether the setting is true or false.
func (f Field) IsSwitch() bool { return f.value.Kind() == reflect.Bool }

// Kind names what the setting holds, for help and errors.
func (f Field) Kind() string {
	return map[reflect.Kind]string{
		reflect.Int: "integer", reflect.Uint64: "integer", reflect.Float64: "number", reflect.Bool: "boolean",
		reflect.String: "name", reflect.Slice: "list", reflect.Map: "rates",
	}[f.value.Kind()]
}

// String is the value as a flag would give it.
func (f Field) String() string {
	var parts []string
	switch f.value.Kind() {
	case reflect.Slice:
		for _, v := range f.value.Seq2() {
			parts = append(parts, fmt.Sprint(v))
		}
	case reflect.Map:
		for name, v := range f.value.Seq2() {
			parts = append(parts, fmt.Sprint(name, "=", v))
		}
		slices.Sort(parts)
	default:
		return fmt.Sprint(f.value)
	}
	if len(parts) == 0 {
		return "none"
	}
	return strings.Join(parts, ",")
}

// Set changes one setting to a value as a flag gives it: "0.3", "crop,time", "crop=0.1,time=0.1" or "none".
func (s *Settings) Set(name, value string) error {
	return s.set(name, &yaml.Node{Kind: yaml.ScalarNode, Value: value})
}

func (s *Settings) set(name string, value *yaml.Node) error {
	fields := slices.Collect(s.Fields())
	f := slices.MinFunc(fields, func(a, b Field) int {
		return levenshtein.ComputeDistance(a.Name, name) - levenshtein.ComputeDistance(b.Name, name)
	})
	if f.Name != name {
		return fmt.Errorf("unknown setting %q: did you mean %q?", name, f.Name)
	}
	given, parsed, kind := value.Value, reflect.New(f.value.Type()), f.value.Kind()
	if value.Kind == yaml.ScalarNode && (kind == reflect.Slice || kind == reflect.Map) {
		value = splitList(given, kind == reflect.Map)
	}
	fraction := value.ShortTag() == "!!float" && f.Kind() == "integer" // which YAML would round
	if value.ShortTag() == "!!null" || fraction || value.Decode(parsed.Interface()) != nil {
		return fmt.Errorf("%s takes %s, not %q", name, map[string]string{
			"integer": "a whole number", "number": "a number such as 0.5", "boolean": "true or false", "name": "a name",
			"list": "a list with commas", "rates": "rates such as crop=0.1",
		}[f.Kind()], given)
	}
	f.value.Set(parsed.Elem())
	switch {
	case name == "encode" && slices.Equal(s.Encode, []string{"none"}):
		s.Encode = nil
	case name == "epochs" && s.Epochs > 0:
		s.Steps = 0 // or a preset's steps would win
	}
	return nil
}

func splitList(text string, pairs bool) *yaml.Node {
	list := &yaml.Node{Kind: yaml.SequenceNode}
	if pairs {
		list.Kind = yaml.MappingNode
	}
	for _, word := range strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ' ' || pairs && r == '=' }) {
		if text != "none" {
			list.Content = append(list.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: word})
		}
	}
	if pairs && len(list.Content)%2 == 1 {
		return &yaml.Node{Kind: yaml.ScalarNode, Value: text}
	}
	return list
}

// Apply changes the settings that a YAML document names. Errors start with source and the line.
func (s *Settings) Apply(source string, text []byte) error {
	var document yaml.Node
	if err := yaml.Unmarshal(text, &document); err != nil {
		return fmt.Errorf("%s: %s", source, strings.TrimPrefix(err.Error(), "yaml: "))
	}
	if len(document.Content) == 0 {
		return nil
	}
	entries := document.Content[0]
	if entries.Kind != yaml.MappingNode {
		return fmt.Errorf("%s:%d: expected lines such as `batch: 64`", source, entries.Line)
	}
	seen, steps := map[string]bool{}, 0
	for entry := range slices.Chunk(entries.Content, 2) {
		name := entry[0].Value
		err := s.set(name, entry[1])
		if seen[name] {
			err = errors.New(name + " is set twice")
		}
		if err != nil {
			return fmt.Errorf("%s:%d: %w", source, entry[0].Line, err)
		}
		if seen[name] = true; name == "steps" {
			steps = s.Steps
		}
	}
	if steps > 0 { // steps wins over epochs, in either order
		s.Steps = steps
	}
	return nil
}

// YAML is the document that Apply turns any settings into these with.
func (s Settings) YAML() []byte {
	text, _ := yaml.Marshal(s) // plain values always marshal
	return text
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

// Differences describes each setting that is not the same in both, as "name (old, not new)".
func Differences(was, is Settings) (found []string) {
	now := slices.Collect(is.Fields())
	for i, f := range slices.Collect(was.Fields()) {
		if f.String() != now[i].String() {
			found = append(found, fmt.Sprintf("%s (%s, not %s)", f.Name, f, now[i]))
		}
	}
	return found
}
