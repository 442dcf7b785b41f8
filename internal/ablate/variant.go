// From a study's rows to settings.

package ablate

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"cate/internal/augment"
	"cate/internal/config"
	"cate/internal/work"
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
		return Study{}, work.Usagef("unknown study %q: choose from %s", name, strings.Join(Names(), ", "))
	}
	return Studies[i], nil
}

// Variant is a row, applied to a recipe.
type Variant struct {
	Name     string
	Settings config.Settings
}

// Variants resolves the request once for each row, whose changes come after the request's own.
func (s Study) Variants(request config.Request) (all []Variant, err error) {
	own := request.Configure
	for _, row := range s.Rows {
		request.Configure = func(settings *config.Settings) error {
			if own != nil {
				if err := own(settings); err != nil {
					return err
				}
			}
			return row.apply(settings)
		}
		v := Variant{Name: row.Name}
		if v.Settings, err = config.Resolve(request); err != nil {
			return nil, err
		}
		if _, err := augment.New(v.Settings); err != nil {
			return nil, err
		}
		length, unit := lengthOf(&v.Settings)
		if row.Length > 0 {
			v.Name = fmt.Sprintf("%d-%s", *length, unit)
		}
		if len(all) > 0 && all[len(all)-1].Name == v.Name {
			return nil, fmt.Errorf("the study %s needs a run of at least 2 %s", s.Name, unit)
		}
		all = append(all, v)
	}
	return all, nil
}

// apply also clears settings that cannot affect a run, so that equal runs have equal settings in every study.
func (row Row) apply(s *config.Settings) error {
	if row.Set != "" {
		if err := s.Apply(row.Name, []byte(row.Set)); err != nil {
			return err
		}
	}
	if s.Steps > 0 {
		s.Epochs = 0
	}
	if length, _ := lengthOf(s); row.Length > 0 && *length > 0 {
		*length = max(1, int(math.Round(row.Length*float64(*length))))
	}
	maps.DeleteFunc(s.Dropout, func(name string, rate float64) bool {
		return rate == 0 || !slices.Contains(s.Encode, name)
	})
	return nil
}

// lengthOf points to the setting that decides how long a run is.
func lengthOf(s *config.Settings) (length *int, unit string) {
	if s.Steps > 0 {
		return &s.Steps, "steps"
	}
	return &s.Epochs, "epochs"
}
