package ablate

// This file turns a study's rows into settings.

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"cate/internal/config"
)

// Names lists the studies.
func Names() (names []string) {
	for _, s := range Studies {
		names = append(names, s.Name)
	}
	return names
}

// Find returns the named study.
func Find(name string) (Study, error) {
	i := slices.Index(Names(), name)
	if i < 0 {
		return Study{}, fmt.Errorf("unknown study %q: choose from %s", name, strings.Join(Names(), ", "))
	}
	return Studies[i], nil
}

// Variant is a row, applied to a recipe.
type Variant struct {
	Name     string
	Settings config.Settings
}

// Variants applies each row to base. Settings that cannot affect a run are cleared, so that equal runs have equal
// settings, whichever study they come from.
func (s Study) Variants(base config.Settings) (all []Variant, err error) {
	for _, row := range s.Rows {
		v := Variant{row.Name, base.Clone()}
		if row.Set != "" {
			if err := v.Settings.Apply(s.Name, []byte(row.Set)); err != nil {
				return nil, err
			}
		}
		length, unit := &v.Settings.Epochs, "epochs"
		if v.Settings.Steps > 0 {
			length, unit, v.Settings.Epochs = &v.Settings.Steps, "steps", 0
		}
		if row.Length > 0 && *length > 0 {
			*length = max(1, int(math.Round(row.Length*float64(*length))))
			v.Name = fmt.Sprintf("%d-%s", *length, unit)
		}
		maps.DeleteFunc(v.Settings.Dropout, func(name string, rate float64) bool {
			return rate == 0 || !slices.Contains(v.Settings.Encode, name)
		})
		if err := v.Settings.Check(); err != nil {
			return nil, err
		}
		if len(all) > 0 && all[len(all)-1].Name == v.Name {
			return nil, fmt.Errorf("the study %s needs a run of at least 2 %s", s.Name, unit)
		}
		all = append(all, v)
	}
	return all, nil
}
