// Settings one at a time, by name, with their values as text.

package config

import (
	"cmp"
	"fmt"
	"iter"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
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

// HasFlag reports whether users give the setting themselves.
func (f Field) HasFlag() bool { return f.Name != backboneName }

// Kind names what the setting holds, for help and errors.
func (f Field) Kind() string {
	if f.value.Type() == reflect.TypeFor[Details]() {
		return "numbers"
	}
	return map[reflect.Kind]string{
		reflect.Int: "integer", reflect.Uint64: "integer", reflect.Float64: "number", reflect.Bool: "boolean",
		reflect.String: "name", reflect.Slice: "list", reflect.Map: "rates", reflect.Pointer: "network",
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
		return fmt.Sprint(f.value.Interface())
	}
	if len(parts) == 0 {
		return "none"
	}
	return strings.Join(parts, ",")
}

// Set changes one setting to a value as a flag gives it: "0.3", "crop,time", "crop=0.1,time=0.1" or "none".
func (s *Settings) Set(name, value string) error {
	f, err := s.Field(name)
	if err != nil {
		return err
	}
	parsed := reflect.New(f.value.Type()).Elem()
	if !parse(parsed, strings.TrimSpace(value)) {
		return fmt.Errorf("%s takes %s, not %q", f.Name, f.expected(), value)
	}
	batch := s.Batch
	f.value.Set(parsed)
	if f.Name == "epochs" && s.Epochs > 0 {
		s.Steps = 0 // or a preset's steps would win
	}
	if s.Batch != batch {
		s.NormGroup = 0 // it was chosen for the other batch
	}
	return nil
}

// expected describes the values that the setting takes.
func (f Field) expected() string {
	return map[string]string{
		"integer": "a whole number",
		"number":  "a number such as 0.5",
		"boolean": "true or false",
		"name":    "a name",
		"list":    "a list such as " + example(f.Name),
		"rates":   "rates such as crop=0.1",
		"numbers": "numbers such as patch=14",
		"network": "what --init wrote there",
	}[f.Kind()]
}

func example(name string) string {
	s := Small()
	f, _ := s.Field(name)
	return f.String()
}

// Field finds a setting, whatever the case of its name and whatever stands between the words.
func (s *Settings) Field(name string) (Field, error) {
	letters := strings.NewReplacer("-", "", "_", "", " ", "")
	wanted := letters.Replace(strings.ToLower(name))
	distance := func(f Field) int { return levenshtein.ComputeDistance(letters.Replace(f.Name), wanted) }
	f := slices.MinFunc(slices.Collect(s.Fields()), func(a, b Field) int { return distance(a) - distance(b) })
	if advice, ok := elsewhere[wanted]; ok {
		return f, fmt.Errorf("unknown setting %q: %s", name, advice)
	}
	if distance(f) > 0 {
		return f, fmt.Errorf("unknown setting %.80q: did you mean %q?", name, f.Name)
	}
	return f, nil
}

// elsewhere has advice for names that people often try, where the setting nearest in spelling would mislead.
var elsewhere = map[string]string{
	"learningrate": `did you mean "lr"?`, "batchsize": `did you mean "batch"?`,
	"preset": "give the flag --preset", "init": "give the flag --init", "device": "give the flag --device",
	"precision": "give the flag --precision", "workers": "give the flag --workers", "keep": "give the flag --keep",
	"microbatch": "give the flag --micro-batch", "checkpointevery": "give the flag --checkpoint-every",
}

// switchWords are the words for true and false that strconv does not know.
var switchWords = map[string]string{"yes": "true", "on": "true", "no": "false", "off": "false"}

// parse fills v from text. Numbers are decimal: YAML's own reading would take 064 for 52, and 2.5 for 2.
func parse(v reflect.Value, text string) bool {
	var err error
	switch to := v.Addr().Interface().(type) {
	case *int:
		*to, err = strconv.Atoi(text)
	case *uint64:
		*to, err = strconv.ParseUint(text, 10, 64)
	case *float64:
		*to, err = strconv.ParseFloat(text, 64)
	case *bool:
		text = strings.ToLower(text)
		*to, err = strconv.ParseBool(cmp.Or(switchWords[text], text))
	case *string:
		*to = text
	case *Resample:
		*to = parseResample(text)
	case *Aspect, *HeadKind:
		v.SetString(strings.ToLower(text))
	case *Rates:
		*to = Rates{}
		return text != "" && parseNumbers(*to, words(text, "="))
	case **Backbone:
		err = parseBackbone(to, text)
	case *Details:
		pairs := words(text, "=")
		if len(pairs) > 0 {
			*to = Details{}
		}
		return text != "" && parseNumbers(*to, pairs)
	default:
		for _, item := range words(text, "") {
			v.Set(reflect.Append(v, reflect.Zero(v.Type().Elem())))
			if !parse(v.Index(v.Len()-1), item) {
				return false
			}
		}
	}
	return err == nil && text != ""
}

func parseNumbers(to map[string]float64, words []string) bool {
	for pair := range slices.Chunk(words, 2) {
		number, err := strconv.ParseFloat(pair[len(pair)-1], 64)
		if len(pair) < 2 || err != nil {
			return false
		}
		to[pair[0]] = number
	}
	return true
}

// words splits a list at commas, spaces and any further separators. The list "none" is empty.
func words(text, separators string) []string {
	if strings.EqualFold(text, "none") {
		return nil
	}
	return strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(", "+separators, r) })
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
