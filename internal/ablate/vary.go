// A user's own study: a row for each combination of some settings' values, and untrained controls.

package ablate

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"cate/internal/config"
	"cate/internal/work"
)

const mostRows = 1000

// A Variation is a setting and the values to try, each as its flag takes it. In a list, + may stand for a comma.
type Variation struct {
	Setting string
	Values  []string
}

// ParseVariation reads KEY=A,B.
func ParseVariation(text string) (Variation, error) {
	setting, values, found := strings.Cut(text, "=")
	if !found {
		return Variation{}, work.Usagef("--vary takes a setting and its values, such as lr=0.1,0.3, not %q", text)
	}
	return Variation{setting, strings.Split(values, ",")}, nil
}

// ownStudy makes the study of every combination of the values. The first variation changes most slowly.
func ownStudy(given []Variation) (Study, error) {
	s := Study{Tasks: linear, BeyondPaper: true}
	var all []Variation
	rows := 1
	for _, v := range given {
		rows *= len(v.Values)
		if rows > mostRows {
			return s, fmt.Errorf("a study may have at most %d combinations of values", mostRows)
		}
		v, err := v.normal()
		if err != nil {
			return s, err
		}
		if slices.Contains(s.Varied, v.Setting) {
			return s, fmt.Errorf("%s is varied twice: give all its values at once", v.Setting)
		}
		all, s.Varied = append(all, v), append(s.Varied, v.Setting)
	}
	s.Name = safeName("vary-" + strings.Join(s.Varied, "+"))
	s.Rows = append(controls(all), combinations(all)...)
	return s, nil
}

// normal checks the variation, and gives the setting and its values in their one spelling.
func (v Variation) normal() (Variation, error) {
	s := config.Small()
	field, err := s.Field(v.Setting)
	switch {
	case err != nil:
		return v, err
	case field.Name == "seed":
		return v, errors.New("every row is run with several seeds already: choose them with --seed and --seeds")
	case len(v.Values) == 0:
		return v, fmt.Errorf("%s is given no values to try", field.Name)
	}
	usual := field.String()
	isList := field.Kind() == "list" || field.Kind() == "rates"
	fixedLength := field.Kind() == "list" && field.Name != "encode"
	normal := Variation{Setting: field.Name}
	for _, value := range v.Values {
		if isList {
			value = strings.ReplaceAll(value, "+", ",")
		}
		if err := s.Set(field.Name, value); err != nil {
			return v, err
		}
		value = field.String()
		if commas := strings.Count(usual, ","); fixedLength && strings.Count(value, ",") != commas {
			const format = "each value of %s is %d numbers joined by +, such as %s, and %s is not"
			return v, fmt.Errorf(format, field.Name, commas+1, joined(usual), joined(value))
		}
		if slices.Contains(normal.Values, value) {
			return v, fmt.Errorf("%s is given the value %s twice", field.Name, joined(value))
		}
		normal.Values = append(normal.Values, value)
	}
	return normal, nil
}

// joined spells a value as --vary takes it.
func joined(value string) string { return strings.ReplaceAll(value, ",", "+") }

// combinations has a row for each choice of one value from every variation. Of no variations it has one, unnamed.
func combinations(all []Variation) []Row {
	rows := []Row{{Values: map[string]string{}}}
	for _, v := range all {
		var longer []Row
		for _, row := range rows {
			for _, value := range v.Values {
				next := Row{Name: joinNames(row.Name, v.Setting+"="+joined(value)), Values: maps.Clone(row.Values)}
				next.Values[v.Setting] = value
				longer = append(longer, next)
			}
		}
		rows = longer
	}
	return rows
}

func joinNames(first, second string) string { return strings.Trim(first+","+second, ",") }

// controls has an untrained row for each encoder and clip among the combinations, since those decide what random
// weights can do. The other settings have their first values.
func controls(all []Variation) []Row {
	var shaping []Variation
	others := map[string]string{}
	for _, v := range all {
		if v.changesShape() {
			shaping = append(shaping, v)
		} else {
			others[v.Setting] = v.Values[0]
		}
	}
	if others["steps"] != "" { // a short first row must not leave the control with poor statistics
		others["steps"] = "0"
	}
	rows := combinations(shaping)
	for i, row := range rows {
		rows[i] = Row{Name: joinNames("untrained", row.Name), Values: row.Values, Implied: others, Untrained: true}
	}
	return rows
}

// changesShape reports whether the values give different encoders or clips.
func (v Variation) changesShape() bool {
	shapes := map[string]bool{}
	for _, value := range v.Values {
		var s config.Settings
		_ = s.Set(v.Setting, value) // normal has checked it
		shapes[config.Settings{Clip: s.Clip, Encoder: s.Encoder}.Key()] = true
	}
	return len(shapes) > 1
}
