// From a study's rows to settings.

package ablate

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"cate/internal/augment"
	"cate/internal/config"
	"cate/internal/pretrain"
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
			return nil, s.blame(row, err)
		}
		if slices.Contains(v.Settings.Encode, config.Auto) {
			return nil, errors.New("a study cannot leave encode to auto: name the encodings, or vary them")
		}
		if _, err := augment.New(v.Settings); err != nil {
			return nil, s.blame(row, err)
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

// blame names the row that is at fault. A control is not named, since its settings are those of some other row.
func (s Study) blame(row Row, err error) error {
	if s.Varied == nil || row.Untrained {
		return err
	}
	return fmt.Errorf("row %s: %w", row.Name, err)
}

// apply also clears settings that cannot affect a run, so that equal runs have equal settings in every study.
func (row Row) apply(s *config.Settings) error {
	if row.Set != "" {
		if err := s.Apply(row.Name, []byte(row.Set)); err != nil {
			return err
		}
	}
	for field := range s.Fields() { // in their order, since epochs clears steps, and batch clears norm-group
		if value := cmp.Or(row.Values[field.Name], row.Implied[field.Name]); value != "" {
			if err := s.Set(field.Name, value); err != nil {
				return err
			}
		}
	}
	if row.Untrained {
		*s = pretrain.Untrained(*s)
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
